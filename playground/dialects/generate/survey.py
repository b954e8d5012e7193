"""Finding the way around a generateContent request, however it is spelled or broken."""

from playground.core.kinds import Mode
from playground.core.schema import camel, snake
from playground.core.settings import BUILTINS
from playground.core.values import JsonObject, as_count, as_object
from playground.dialects.generate.fields import SERVER_TOOLS, strays
from playground.dialects.shared import FOREIGN_DECLARATION_FIELDS, FOREIGN_FIELDS, declaration_of
from playground.dialects.view import NOWHERE, PartView, RequestView, Setup, Spot, TurnView

_NOT_DATA = {"thought", "thoughtSignature", "partMetadata", "videoMetadata", "mediaResolution"}
# The older Google libraries send an enum as its number.
_NUMBERED_MODES = {2: Mode.ANY, 3: Mode.NONE, 4: Mode.VALIDATED, 5: Mode.VALIDATED}
_FOREIGN_TURN_FIELDS = {"content", "tool_calls", "tool_call_id"}


def view(body: JsonObject, model: str) -> RequestView:
    root = Spot(body)
    generation, tool_config = root.get("generationConfig"), root.get("toolConfig")
    calling, thinking = tool_config.get("functionCallingConfig"), generation.get("thinkingConfig")
    system, mime_type = root.get("systemInstruction"), generation.get("responseMimeType")
    declarations, builtins, builtin_names = [], [], []
    misplaced: list[Spot] = []
    foreign: list[Spot] = []
    holders = [("the request", root), ("generationConfig", generation), ("toolConfig", tool_config)]
    holders.append(("functionCallingConfig", calling))
    for entry in root.get("tools").each():
        keys = {camel(key) for key, _ in entry.members()}
        declarations += entry.get("functionDeclarations").each()
        if "functionDeclarations" in keys or not keys & {"type", "function", "name", "inputSchema"}:
            holders.append(("a tool", entry))
            others = sorted(keys.intersection(SERVER_TOOLS))
            builtins += [entry.get(key) if len(keys) > 1 else entry for key in others]
            builtin_names += [snake(key) for key in others if snake(key) in BUILTINS]
        else:
            (foreign if keys & {"type", "function", "inputSchema"} else misplaced).append(entry)
    for declaration in declarations:
        if declaration.get("function"):
            foreign.append(declaration)
        else:
            holders.append(("a declaration", declaration))
            foreign += [spot for key, spot in declaration.members() if key in (*FOREIGN_DECLARATION_FIELDS, "type")]
    for holder in (root, generation, tool_config, calling):
        foreign += [spot for key, spot in holder.members() if key in (*FOREIGN_FIELDS, "toolChoice")]
    for holder in (generation, root.get("config"), tool_config, system):
        misplaced += [spot for spot in (holder.get("tools"), holder.get("functionDeclarations")) if spot]
    misplaced += filter(None, [root.get("functionDeclarations"), root.get("tool")])
    turns = [_turn(content, index) for index, content in enumerate(root.get("contents").each())]
    for turn in (each for each in turns if not _FOREIGN_TURN_FIELDS.isdisjoint(as_object(each.spot.value))):
        borrowed = [spot for key, spot in turn.spot.members() if key in _FOREIGN_TURN_FIELDS]
        foreign += borrowed if turn.parts_spot else [turn.spot] if borrowed else []
    for part in (part for turn in turns for part in turn.parts):
        holders += [("a part", part.spot), ("functionCall" if part.kind == "call" else "functionResponse", part.holder)]
    named_already = {spot.where for spot in (*foreign, *misplaced)}
    mode, allowed = calling.get("mode"), calling.get("allowedFunctionNames")
    level, budget = thinking.get("thinkingLevel"), thinking.get("thinkingBudget")
    setup = Setup(
        model=model,
        system=system.text or "\n".join(part.get("text").text for part in system.get("parts").each()),
        declarations=tuple(map(declaration_of, declarations)),
        builtins=tuple(dict.fromkeys(builtin_names)),
        mode=_NUMBERED_MODES.get(as_count(mode.value)) or Mode.read(mode.text),
        allowed=tuple(name.text for name in allowed.each()),
        thinking=level.text.lower() or (str(budget.value) if budget else ""),
        thoughts=thinking.get("includeThoughts").value is True,
        max_output=as_count(generation.get("maxOutputTokens").value),
        stream_args=calling.get("streamFunctionCallArguments").value is True,
    )
    return RequestView(
        root=root,
        setup=setup,
        history=root.get("contents"),
        turns=turns,
        tools=root.get("tools"),
        declarations=declarations,
        builtins=builtins,
        calling_config=calling,
        mode=mode,
        allowed=allowed,
        system=system,
        max_output=generation.get("maxOutputTokens"),
        thinking_level=level,
        thinking_budget=budget,
        thoughts=thinking.get("includeThoughts"),
        sampling=generation,
        json_output=mime_type if mime_type.text == "application/json" else NOWHERE,
        enum_output=mime_type if mime_type.text == "text/x.enum" else NOWHERE,
        continuation_token=root.get("continuationToken"),
        output_schema=generation.get("responseJsonSchema") or generation.get("responseSchema"),
        cache=root.get("cachedContent"),
        continues=bool(root.get("cachedContent")),
        mixing_allowed=tool_config.get("includeServerSideToolInvocations").value is True,
        misplaced=misplaced,
        foreign=foreign,
        strays=[each for holder in holders for each in strays(*holder) if each.spot.where not in named_already],
    )


def _turn(content: Spot, index: int) -> TurnView:
    role, parts = content.get("role"), content.get("parts")
    spoken = "model" if role.text.lower() in ("model", "assistant") else "user"
    return TurnView(spoken, content, [*map(_part, parts.each())], role, parts, range(index, index + 1))


def _part(part: Spot) -> PartView:
    signature = part.get("thoughtSignature")
    for kind, key, payload in (("call", "functionCall", "args"), ("result", "functionResponse", "response")):
        if holder := part.get(key):
            return PartView(
                kind, part, "", holder, holder.get("name"), holder.get("id"), holder.get(payload), signature
            )
    if text := part.get("text"):
        return PartView("thought" if part.get("thought").value else "text", part, text.text, signature=signature)
    if part.get("inlineData") or part.get("fileData"):
        return PartView("media", part, signature=signature)
    has_data = signature or any(camel(key) not in _NOT_DATA for key, _ in part.members())
    return PartView("other" if has_data else "empty", part, signature=signature)
