"""Finding the way around a chat completions request."""

from itertools import takewhile

from playground.core.kinds import Mode
from playground.core.values import Json, JsonObject, as_count, as_list, as_object
from playground.dialects.openai.reply import decoded, signature_of
from playground.dialects.shared import from_function
from playground.dialects.view import NOWHERE, PartView, RequestView, Setup, Spot, TurnView

CHOICES = {"auto": Mode.AUTO, "none": Mode.NONE, "required": Mode.ANY, "validated": Mode.VALIDATED}
_UNSUPPORTED = ("store", "metadata", "reasoning", "topK", "frequencyPenalty")
_INSTRUCTING = ("system", "developer")


def preamble(body: JsonObject) -> list[Json]:
    """The messages that open the list and hold the system instruction. They are settings, and not history."""
    return [*takewhile(lambda each: as_object(each).get("role") in _INSTRUCTING, as_list(body.get("messages")))]


def view(body: JsonObject, model: str) -> RequestView:
    root, start = Spot(body), len(preamble(body))
    messages, choice = root.get("messages").each(), root.get("toolChoice")
    named = choice.get("function").get("name")
    entries = root.get("tools").each()
    declarations = [entry.get("function") for entry in entries if entry.get("function")]
    thinking = root.get("extraBody").get("google").get("thinkingConfig")
    effort, level, budget = root.get("reasoningEffort"), thinking.get("thinkingLevel"), thinking.get("thinkingBudget")
    amount = effort.text or level.text.lower() or (str(budget.value) if budget else "")
    limit = root.get("maxCompletionTokens") or root.get("maxTokens")
    form = root.get("responseFormat").get("type")
    setup = Setup(
        model=root.get("model").text or model,
        system="\n".join(_text_of(each) for each in messages[:start]),
        declarations=tuple(from_function(each, "strict") for each in declarations),
        mode=Mode.ANY if named else CHOICES.get(choice.text, Mode.AUTO),
        allowed=(named.text,) if named else (),
        thinking="0" if effort.text == "none" else amount,
        max_output=as_count(limit.value),
        stream=root.get("stream").value is True,
    )
    return RequestView(
        root=root,
        setup=setup,
        history=root.get("messages"),
        history_start=start,
        turns=_turns(messages[start:]),
        tools=root.get("tools"),
        declarations=declarations,
        builtins=[],
        calling_config=choice,
        mode=Spot(setup.mode if choice.text in CHOICES or named else choice.text or None, choice.where),
        allowed=choice.get("function") if named else NOWHERE,
        system=messages[0] if start else NOWHERE,
        max_output=limit,
        thinking_level=level,
        thinking_budget=budget,
        effort=effort,
        sampling=root,
        json_output=form if form.text.startswith("json") else NOWHERE,
        output_schema=root.get("responseFormat").get("jsonSchema").get("schema"),
        unsupported=list(filter(None, [*map(root.get, _UNSUPPORTED), root.get("extraBody").get("extraBody")])),
        misplaced=[entry for entry in entries if not entry.get("function")],
    )


def _text_of(message: Spot) -> str:
    content = message.get("content")
    return content.text or "".join(each.get("text").text for each in content.each())


def _turns(messages: list[Spot]) -> list[TurnView]:
    """A run of results makes one turn."""
    turns: list[TurnView] = []
    names: dict[str, Spot] = {}  # of the calls, by their ids
    for index, message in enumerate(messages):
        role, content = message.get("role").text, message.get("content")
        if role != "tool":
            parts = [*_contents(message), *(_call(each, message) for each in message.get("toolCalls").each())]
            names |= {part.id.text: part.name for part in parts if part.kind == "call"}
            speaker = "model" if role == "assistant" else "user"
            turns.append(TurnView(speaker, message, parts, message.get("role"), content, range(index, index + 1)))
            continue
        id = message.get("toolCallId")
        name = message.get("name") or Spot(names.get(id.text, NOWHERE).value, id.where)
        result = PartView("result", message, "", message, name, id, decoded(Spot(_text_of(message), content.where)))
        if turns and turns[-1].role_spot.text == "tool":
            turns[-1].parts.append(result)
            turns[-1] = turns[-1]._replace(span=range(turns[-1].span.start, index + 1))
        else:
            turns.append(TurnView("user", message, [result], message.get("role"), content, range(index, index + 1)))
    return turns


def _contents(message: Spot) -> list[PartView]:
    content = message.get("content")
    if isinstance(content.value, str):
        is_filler = not content.value and message.get("toolCalls")
        return [] if is_filler else [PartView("text", content, content.text, signature=signature_of(message))]
    return [PartView("text" if each.get("text") else "media", each, each.get("text").text) for each in content.each()]


def _call(call: Spot, message: Spot) -> PartView:
    function = call.get("function")
    arguments = decoded(function.get("arguments"))
    signature = signature_of(call, message)
    return PartView("call", call, "", call, function.get("name"), call.get("id"), arguments, signature)
