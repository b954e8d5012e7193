"""The offline stand-in. It is no model: it plays the scenarios, or drafts a call from the words of the prompt."""

import shlex
from collections.abc import Collection

from playground.core.kinds import Mode
from playground.core.reading import Call
from playground.core.schema import Pick, example, schema_of
from playground.core.values import JsonObject, as_object, as_text, compact, preview
from playground.core.wording import clip
from playground.dialects.agents import ADK_TOOLS
from playground.dialects.auxiliary import SCHEMA_TOOL
from playground.dialects.dialect import Draft
from playground.dialects.view import RequestView
from playground.doctor.causes.modes import is_finishing
from playground.doctor.expectations import likeliest
from playground.emulator.generic import build_structured_text, get_output_schema
from playground.emulator.progress import progress_of
from playground.emulator.prompt_values import PromptValues
from playground.emulator.scenarios import SCENARIOS
from playground.emulator.source import Asked, ReplySource

# With these, pydantic-ai, smolagents, ADK and Qwen Code receive the model's answer. They run none of the user's tools.
_OUTPUT_TOOLS = ("final_result", "final_answer", "set_model_response", SCHEMA_TOOL)


class StandIn(ReplySource):
    name, label = "the stand-in", "simulated"
    caution = (
        "The stand-in is no model. It makes up calls from the words of the prompt. "
        "Your program receives only those that you approve, or whose tool you name with --execute-tool."
    )

    def __init__(self, executable_tools: Collection[str] = ()) -> None:
        self._executable_tools = {*executable_tools, *ADK_TOOLS, *_OUTPUT_TOOLS}

    def needs_approval(self, tool_name: str) -> bool:
        return tool_name not in self._executable_tools  # a request does not say whether a tool writes

    async def reply_to(self, asked: Asked) -> Draft:
        draft = stand_in_draft(asked.whole.view, advice="Give playground a script of replies.")
        withheld = [] if self.has_approver else [call for call in draft.calls if self.needs_approval(call.name)]
        if not withheld:
            return draft
        messages = [describe_withheld_call(call) for call in withheld]
        for message in messages:
            asked.warn(message)
        allowed = tuple(call for call in draft.calls if call not in withheld)
        return draft._replace(calls=allowed) if allowed else Draft("\n".join(messages))


def describe_withheld_call(call: Call, option: str = "") -> str:
    """Name the call and the `option` that would let it run, by default that of the command line."""
    return (
        f"A simulated call was withheld, because {call.name} may write. Its arguments were {preview(call.args, 200)}. "
        f"To let it run, pass {option or shlex.join(['--execute-tool', call.name])}."
    )


def stand_in_draft(view: RequestView, advice: str) -> Draft:
    """`advice` says how to get a better answer, where it has none."""
    progress = progress_of(view)
    prompt, turn = progress.prompt, progress.own_replies
    scenario = next((each for each in SCENARIOS if each.prompt == prompt.strip()), None)
    declared = {as_text(each.get("name")): each for each in view.setup.declarations}
    usable = {name: each for name, each in declared.items() if name in (view.setup.allowed or declared)}
    if progress.replies > turn:  # another agent has handed over, and handing back would never end
        usable.pop("transfer_to_agent", None)
    scripted = scenario.turns[turn] if scenario and turn < len(scenario.turns) else ()
    calls = tuple(call for call in scripted if call.name in usable)
    thought = scenario.thought if scenario and turn == 0 else ""
    fitting = likeliest(prompt, usable.values())
    if not calls and usable and (view.setup.mode == Mode.ANY or (turn == 0 and (fitting or not scenario))):
        thought = "The stand-in drafted this call from the words of the prompt. Edit it as you like."
        finishing = next(filter(is_finishing, usable), "") if turn else ""
        name = finishing or fitting or next(iter(usable))
        schema = schema_of(usable[name])
        calls = (Call(name, example(schema, _build_picker(schema, view, prompt))),)
    if calls and view.setup.mode != Mode.NONE:
        return Draft(calls=calls, thought=thought if view.setup.thoughts else "")
    if view.json_output or view.enum_output:
        return Draft(build_structured_text(view, _build_picker(get_output_schema(view), view, prompt)))
    nothing = f"The offline stand-in has nothing to say to this. {advice}"
    return Draft(_read_back(view) or (scenario and scenario.answer) or nothing)


def _build_picker(schema: JsonObject, view: RequestView, prompt: str) -> Pick:
    results = [part.payload.value for turn in view.turns for part in turn.of_kind("result")]
    return PromptValues(prompt, results, as_object(schema.get("properties"))).pick


def _read_back(view: RequestView) -> str:
    results = [part for turn in view.current for part in turn.of_kind("result")]
    lines = dict.fromkeys(f"{part.name.text} gave {clip(compact(part.payload.value), 120)}" for part in results)
    return "\n".join(["A model would now answer from these results:", *list(lines)[-4:]]) if lines else ""
