"""Adding what happened in a session to a probe suite."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from playground.core.kinds import Outcome
from playground.core.settings import Settings
from playground.core.state import CallState, State, Turn
from playground.core.steps import Prompt
from playground.core.values import Json, JsonObject, as_object, compact, parse_json, pretty
from playground.core.wording import names
from playground.dialects.requests import build_request
from playground.errors import InputError
from playground.host.atomic_files import replace_files
from playground.host.files import about, is_json, read_bytes, read_data
from playground.host.secrets import scrub
from playground.host.yaml_data import dump_yaml
from playground.probe.cases import read_case
from playground.probe.suite import SETTINGS
from playground.probe.suite_text import append_case
from playground.tools.declarations import from_data


def why_no_whole_run(turns: list[Turn]) -> str:
    """Why the turns of one cell cannot be a case with steps, if they cannot."""
    if not turns or turns[-1].calls:
        return "this cell has not ended in an answer"
    if any(turn.choice or turn.waiting or not turn.calls for turn in turns[:-1]):
        return "the loop was stopped or nudged on the way"
    if any(call.result and call.result.origin is Outcome.INVALID for turn in turns for call in turn.calls):
        return "one of its calls was invalid, which no run should repeat"
    if len({(turn.asked.agent, frozenset(turn.asked.enabled_tools)) for turn in turns}) > 1:
        return "the tools or the agent changed on the way"
    return ""


def whole_run(turns: list[Turn], with_arguments: bool) -> JsonObject:
    """The `fake` and `steps` of a case that expects these turns, with the results that they had."""
    results = defaultdict[str, list[JsonObject]](list)
    for call in (call for turn in turns for call in turn.calls if call.result):
        results[call.call.name].append(_response_of(call))
    shared = {name: each[0] for name, each in results.items() if all(other == each[0] for other in each)}
    steps, learned = [], set[str]()
    for turn in turns:
        times = Counter(call.call.name for call in turn.calls)
        step: list[Json] = []
        for call in turn.calls:
            name, args = call.call.name, as_object(call.call.args)
            # An id from an earlier result is what a run can lose, and twin calls are told apart by their arguments.
            if not with_arguments and times[name] == 1:
                args = {key: value for key, value in args.items() if _was_learned(value, learned)}
            written = ({"args": args} if args else {}) | ({} if name in shared else {"fake": _response_of(call)})
            step.append({"name": name} | written if written else name)
        steps.append(step)
        learned.update(leaf for call in turn.calls for leaf in _leaves(_response_of(call)))
    return {"fake": shared, "steps": steps} if shared else {"steps": steps}


def _was_learned(value: Json, learned: set[str]) -> bool:
    """Each of its values was one in an earlier result, or a word with a digit in a text of one."""
    own = set(_leaves(value))
    words = {word for text in learned for word in re.findall(r"\w+(?:[-.@]\w+)*", text) if re.search(r"\d", word)}
    return bool(own) and own <= learned | words


def _response_of(call: CallState) -> JsonObject:
    result = call.sent_result
    return result.response if result else {}


def _leaves(value: Json) -> Iterator[str]:
    """The strings and numbers in a value, as text, since a model may pass the id 7 as "7"."""
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif not isinstance(value, bool | None):
        yield str(value)


def add_case(path: Path, state: State, expectations: JsonObject) -> None:
    """Add the request that `state` stands for to a suite, which is made if it is not there."""
    request = build_request(state.with_settings(stateful=False))
    case = {"prompt": request.view.prompt, **expectations}
    # A case that cannot be read would spoil the whole suite.
    expected = {call.name for call in read_case(case, state.enabled_tools, {}).expected_calls}
    if request.history != request.dialect.prompt_items(Prompt(request.view.prompt)):
        case["history"] = request.history
    with about(path):
        if path.exists():
            _check_suite(path, expected)
            content = append_case(read_bytes(path), path, _redact_value(case))
        else:
            defaults = Settings()
            changed = [key for key in SETTINGS if getattr(state.settings, key, None) != getattr(defaults, key, None)]
            suite = {"runs": 20, **{key: getattr(state.settings, key) for key in changed}}
            suite |= {"declarations": request.view.setup.declarations, "cases": [case]}
            suite = _redact_value(suite)
            text = pretty(suite) + "\n" if is_json(path) else dump_yaml(suite, inline_plain=True)
            content = text.encode(errors="backslashreplace")
    replace_files({path: content})


def _redact_value(value: JsonObject) -> JsonObject:
    """Only what comes from the session is redacted, never the text that the user's suite already has."""
    return as_object(parse_json(scrub(compact(value))))


def _check_suite(path: Path, expected: set[str]) -> None:
    suite = read_data(path)
    if "cases" not in as_object(suite):
        raise InputError("it is not a probe suite")
    is_known = suite.get("declarations") and not suite.get("tools")  # what its files hold shows only by importing them
    if is_known and (unknown := expected - {tool.name for tool in from_data(suite["declarations"]).tools}):
        raise InputError(f"it does not declare {names(sorted(unknown))}. Add that there, or name another suite.")
