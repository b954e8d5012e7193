"""Finding the way around an Interactions request."""

from playground.core.kinds import Mode
from playground.core.settings import BUILTINS
from playground.core.values import JsonObject, as_count, as_object
from playground.dialects.shared import FOREIGN_DECLARATION_FIELDS, FOREIGN_FIELDS, from_function
from playground.dialects.view import NOWHERE, PartView, RequestView, Setup, Spot, TurnView

_MEDIA = ("image", "document", "audio", "video")
_USER_STEPS = ("user_input", "system_input", "function_result", "text", *_MEDIA)


def view(body: JsonObject, model: str) -> RequestView:
    root = Spot(body)
    generation, system = root.get("generationConfig"), root.get("systemInstruction")
    choice = generation.get("toolChoice")
    narrowed = choice.get("allowedTools")
    mode, allowed = narrowed.get("mode") if narrowed else choice, narrowed.get("tools")
    declarations: list[Spot] = []
    builtins: list[Spot] = []
    misplaced = list(filter(None, [generation.get("tools")]))
    foreign = [spot for key, spot in root.members() if key in FOREIGN_FIELDS]
    tool_changes = find_tool_changes(root)
    for entry in _apply_tool_changes(root.get("tools").each(), tool_changes):
        if entry.get("function") or entry.get("inputSchema"):
            foreign.append(entry)
        elif entry.get("type").text == "function":
            declarations.append(entry)
            foreign += [spot for key, spot in entry.members() if key in FOREIGN_DECLARATION_FIELDS]
        else:
            (builtins if entry.get("type") else misplaced).append(entry)
    formats = root.get("responseFormat").each()  # one for each modality, or a bare JSON Schema
    text_format = next((entry for entry in formats if entry.get("type").text not in _MEDIA), NOWHERE)
    mime_type = text_format.get("mimeType") or root.get("responseMimeType")
    is_bare_schema = text_format.get("type").text != "text" and not text_format.get("mimeType")
    background = root.get("background")
    setup = Setup(
        model=root.get("model").text or model,
        system=system.text,
        declarations=tuple(from_function(each, "type") for each in declarations),
        builtins=tuple(name for name in BUILTINS if any(each.get("type").text == name for each in builtins)),
        mode=Mode.read(mode.text),
        allowed=tuple(name.text for name in allowed.each()),
        thinking=generation.get("thinkingLevel").text.lower(),
        thoughts=generation.get("thinkingSummaries").text == "auto",
        max_output=as_count(generation.get("maxOutputTokens").value),
        stream=root.get("stream").value is True,
        stream_args=generation.get("streamFunctionCallArguments").value is True,
        stateful=root.get("store").value is not False,
    )
    return RequestView(
        root=root,
        setup=setup,
        history=root.get("input"),
        turns=_turns(root.get("input")),
        tools=root.get("tools"),
        declarations=declarations,
        builtins=builtins,
        calling_config=choice,
        mode=mode,
        allowed=allowed,
        system=system,
        max_output=generation.get("maxOutputTokens"),
        thinking_level=generation.get("thinkingLevel"),
        thinking_budget=NOWHERE,
        thoughts=generation.get("thinkingSummaries"),
        sampling=generation,
        json_output=mime_type if mime_type.text == "application/json" else NOWHERE,
        enum_output=mime_type if mime_type.text == "text/x.enum" else NOWHERE,
        output_schema=text_format.get("schema") or (text_format if is_bare_schema else NOWHERE),
        continuation_token=root.get("continuationToken"),
        background=background if background.value is True else NOWHERE,
        history_changes_tools=bool(tool_changes),
        cache=root.get("cachedContent"),
        continues=bool(root.get("previousInteractionId")),
        misplaced=misplaced,
        foreign=foreign,
    )


def find_tool_changes(root: Spot) -> list[Spot]:
    """Return the `system_input` steps that add or remove tools."""
    steps = (step for step in root.get("input").each() if as_object(step.value).get("type") == "system_input")
    return [step for step in steps if step.get("addedTools") or step.get("removedTools")]


def _apply_tool_changes(tools: list[Spot], steps: list[Spot]) -> list[Spot]:
    """Return the tools in effect after `steps`. An added tool replaces an earlier one of the same type and name."""

    def get_key(tool: Spot) -> tuple[str, str]:
        return tool.get("type").text, tool.get("name").text

    for step in steps:
        added = step.get("addedTools").each()
        dropped_keys = set(map(get_key, (*step.get("removedTools").each(), *added)))
        tools = [*(tool for tool in tools if get_key(tool) not in dropped_keys), *added]
    return tools


def _turns(history: Spot) -> list[TurnView]:
    """A run of the model's steps, or of results, makes one turn."""
    if isinstance(history.value, str):
        return [TurnView("user", history, [PartView("text", history, history.text)], span=range(1))]
    turns: list[TurnView] = []
    previous = ""
    for index, step in enumerate(history.each()):
        kind, role = step.get("type").text, step.get("role")
        group = kind if kind in _USER_STEPS else "model"
        if not kind:  # the older form, a role with its content
            group = "model" if role.text in ("model", "assistant") else "user_input"
        content = step.get("content")
        if kind not in ("user_input", "system_input", "model_output", ""):
            parts = [_part(step)]
        else:
            parts = [PartView("text", content, content.text)] if content.text else [*map(_part, content.each())]
        if kind == "system_input" and not parts:
            parts = [PartView("other", step)]
        if group == previous and group != "user_input":
            turns[-1].parts.extend(parts)
            turns[-1] = turns[-1]._replace(span=range(turns[-1].span.start, index + 1))
        else:
            speaker = "model" if group == "model" else "user"
            turns.append(TurnView(speaker, step, parts, role, content, range(index, index + 1), kind == "system_input"))
        previous = group
    return turns


def _part(step: Spot) -> PartView:
    kind, signature = step.get("type").text, step.get("signature")
    if kind == "function_call":
        return PartView("call", step, "", step, step.get("name"), step.get("id"), step.get("arguments"), signature)
    if kind == "function_result":
        return PartView("result", step, "", step, step.get("name"), step.get("callId"), step.get("result"))
    if kind in ("text", "thought"):
        return PartView(kind, step, step.get("text").text, signature=signature)
    return PartView("media" if kind in _MEDIA else "other" if kind else "empty", step, signature=signature)
