"""Recognising requests, configs, tools, histories and responses among the values of a text."""

import re
from collections.abc import Callable
from typing import Any

from playground.doctor.evidence import SENDS, Pieces, ShownRequest
from playground.doctor.shown_values import Fields, Items, Unknown, as_many
from playground.doctor.source.agents import is_live_model, resolve_agent_model
from playground.inputs.pastes.live_tools import LiveTools
from playground.inputs.pastes.other_routes import take_other_routes
from playground.inputs.pastes.shapes import (
    from_another_api,
    has_name,
    is_an_object,
    is_part,
    is_turn,
    known_history,
    known_response,
    shows_its_call,
)
from playground.inputs.pastes.syntax import Named, Reader
from playground.inputs.pastes.values import Converter, filled, is_whole, unwrapped

_TOP_LEVEL = ("tools", "toolConfig", "systemInstruction", "cachedContent")
_GENERATION = ("thinkingConfig", "maxOutputTokens", "responseMimeType")
_CONFIG_KEYS = {"tools", "toolConfig", "tool_config", "generationConfig", "thinkingConfig", "thinking_config"}
_CANDIDATE_KEYS = {"finishReason", "finish_reason"}
_RESPONSE_KEYS = {"candidates", "promptFeedback", "prompt_feedback"}
_SCHEMA_KEYS = {"parameters", "parametersJsonSchema", "parameters_json_schema", "inputSchema", "input_schema"}
_DECLARATION_KEYS = {"name", "description", "type", "title", "behavior"}
_INTERESTING = re.compile(
    r"function_?(?:[cC]all|[dD]eclarations|[rR]esponse)|finish_?[rR]eason|\bcontents\b|\bcandidates\b|tool_?[cC]all"
)


def read_values(text: str, first_line: int) -> list[Fields | Items]:
    """Read the values of a text, and the JSON that stands inside its strings, to a depth of three."""
    reader = Reader(text, first_line)
    containers, strings = reader.containers, reader.strings
    for _ in range(3):
        inner = [Reader(each.replace("\n", " "), line) for each, line in strings if _INTERESTING.search(each)]
        containers += [container for each in inner for container in each.containers]
        strings = [string for each in inner for string in each.strings]
    return [*_headless(reader.named), *containers]


class Finder:
    def __init__(
        self, containers: list[Fields | Items], is_source: bool, takes_openai_tools: bool, is_live: bool
    ) -> None:
        """Each container stands before those inside it."""
        self.pieces, self._is_source = Pieces(), is_source
        self._converter = Converter(is_source, len(containers))
        self._takes_openai_tools, self._stand_ins = takes_openai_tools, 0
        objects = [each for each in containers if isinstance(each, Fields)]
        self._shows_native = any("functionDeclarations" in each for each in objects)  # so any other form came before
        lists = [each for each in containers if isinstance(each, Items)]
        self._live_tools = LiveTools(objects if is_source else [])
        self._parent_agents = [value for value in objects if "sub_agents" in value]
        take_other_routes(objects, self.pieces, self._converter, is_live)
        # The larger kinds come first, and take what is inside them.
        passes: tuple[tuple[list[Any], Callable[[Any], None]], ...] = (
            (objects, self._response),
            (objects, self._request),
            (objects, self._config),
            (objects, self._candidate),
            (lists, self._history),
            (objects, self._turn_or_part),
            ([*objects, *lists], self._tools),
            (objects, self._declaration),
            (objects, self._schema),
        )
        for kinds, take in passes:
            for value in kinds:
                # A sub-agent is inside its parent, but sends a request of its own.
                if id(value) not in self._converter.used or (take == self._config and _is_agent(value)):
                    take(value)
        self.is_complete = not self._converter.is_spent
        for found in vars(self.pieces).values() if is_source else ():
            found.sort(key=lambda each: each.line)

    def _response(self, value: Fields) -> None:
        if value.keys() & _RESPONSE_KEYS and not self._is_source:
            response = self._converter.wire(value)
            if history := response.pop("automaticFunctionCallingHistory", None):
                self._add_history(history)
            shown = [each for each in as_many(response.get("candidates")) if isinstance(each, Fields)]
            if shown or isinstance(response.get("promptFeedback"), Fields):
                self.pieces.responses.append(known_response(response, shown[:1]))

    def _candidate(self, value: Fields) -> None:
        content = value.get("content")
        is_models = isinstance(content, Fields) and content.get("role") == "model" and "parts" in content
        has_content = isinstance(content, Fields) or "index" in value or "finishMessage" in value
        if not self._is_source and (
            is_models or (value.keys() & _CANDIDATE_KEYS and has_content and "message" not in value)
        ):
            candidate = self._converter.wire(value)
            response = Fields(value.line)
            response |= {key: candidate[key] for key in ("usageMetadata", "modelVersion") if key in candidate}
            self.pieces.responses.append(known_response(response, [candidate]))

    def _request(self, value: Fields) -> None:
        is_call = bool(SENDS.search(value.callee))
        if not is_call and ("contents" not in value or value.callee.endswith(("count_tokens", "embed_content"))):
            return
        # JavaScript passes one object, and Python keywords.
        given = unwrapped(value.arguments[0]) if is_call and value.arguments else None
        takes_object = isinstance(given, Fields) and given.keys() & {"model", "contents", "config", "tools", "history"}
        fields = self._converter.wire(given if takes_object else value)
        self._converter.used.add(id(value))
        request = self._add_request(fields, fields.get("config", Fields()))
        request.is_sent, request.callee = True, value.callee
        is_new_sdk = re.search(r"models\.generate|chats\.create", value.callee) or (
            "config" in fields and not self._is_source
        )
        if is_new_sdk and "tools" in fields:
            request.tools_beside_config = fields.lines["tools"]
        if isinstance(given, Unknown) and "generateContent" in value.callee and "models." in value.callee:
            request.shows_config = False
        if isinstance(given, str) and given.startswith("gemini"):
            request.model = given
        history = fields.get("contents") or fields.get("history")
        if isinstance(history, Items) and not self._is_source:
            request.body.put("contents", known_history(history), history.line)
        elif isinstance(history, Items):
            self._add_history(history)

    def _config(self, value: Fields) -> None:
        name = value.callee.rpartition(".")[2]
        is_agent = _is_agent(value)
        is_sdks = not name or name.endswith("Config") or name == "dict" or is_agent
        if value.keys() & _CONFIG_KEYS and is_sdks and not (value.keys() & {"messages", "input", "prompt"}):
            fields = self._converter.wire(value)
            request = self._add_request(fields, fields)
            request.is_live = value.get("tools") in self._live_tools
            if is_agent:  # the framework sees to the flag that built-in tools need
                request.model = resolve_agent_model(value, self._parent_agents)
                request.is_live = request.is_live or is_live_model(request.model)
                request.body["toolConfig"] = {"includeServerSideToolInvocations": True}
                request.calls_by_itself = False

    def _add_request(self, fields: Fields, config: Any) -> ShownRequest:
        body, generation = Fields(fields.line), Fields(fields.line)
        shows_config = is_whole(config) and is_whole(fields)
        for holder in (fields, config if isinstance(config, Fields) else Fields()):
            for key, member in holder.items():
                if key in (*_TOP_LEVEL, *_GENERATION):
                    (body if key in _TOP_LEVEL else generation).put(key, member, holder.lines[key])
                elif key == "generationConfig" and isinstance(member, Fields):
                    generation |= member
                    generation.lines |= member.lines
        body.put("generationConfig", generation, 0)
        cache = body.get("cachedContent")
        if isinstance(cache, Unknown) and cache.name.endswith(".name"):  # any other value may be None
            body["cachedContent"] = "a cache"
        model = fields.get("model") or fields.get("modelName")
        request = ShownRequest(
            fields.line, body, shows_config=shows_config, model=model if isinstance(model, str) else ""
        )
        if "tools" in body:
            request.callables = [each for each in as_many(body["tools"]) if isinstance(each, Unknown)]
            body["tools"], request.shows_tools = self._known_tools(
                body["tools"], bool(fields.callee or fields is not config)
            )
            automatic = config.get("automaticFunctionCalling") if isinstance(config, Fields) else None
            is_off = isinstance(automatic, Fields) and automatic.get("disable")
            request.calls_by_itself = bool(request.callables) and not is_off
        else:
            request.shows_tools = shows_config
        request.body = filled(body)
        self.pieces.requests.append(request)
        return request

    def _known_tools(self, tools: Any, is_given_to_sdk: bool = False) -> tuple[Items, bool]:
        """The tools in Gemini's form, and whether the text shows them all. One that is not shown gets a stand-in."""
        known, is_all = Items(getattr(tools, "line", 0)), is_whole(tools)
        for tool in as_many(tools):
            if isinstance(tool, Fields) and "functionDeclarations" in tool:
                listed = as_many(tool["functionDeclarations"])
                if self._is_source and not is_whole(tool["functionDeclarations"]):  # two may be added in two branches
                    listed = [*{each["name"] if has_name(each) else id(each): each for each in listed}.values()]
                is_all = is_all and is_whole(tool["functionDeclarations"]) and all(map(has_name, listed))
                tool["functionDeclarations"] = [self._named(each) for each in listed] or [self._named(Unknown())]
            elif isinstance(tool, Fields) and self._is_translated(tool, is_given_to_sdk):
                tool = {"functionDeclarations": [self._named(from_another_api(tool))]}
            elif (
                isinstance(tool, Fields)
                and tool.callee.endswith(("GoogleSearch", "UrlContext"))
                or isinstance(tool, Unknown)
                and tool.name.rpartition(".")[2] in ("google_search", "url_context")
                and not tool.definition
            ):
                tool = {"googleSearch": {}}
            elif not isinstance(tool, Fields) or not tool or is_an_object(tool):
                tool, is_all = {"functionDeclarations": [self._named(Unknown())]}, False
            else:
                tool |= {key: {} for key, member in tool.items() if isinstance(member, Unknown)}
            # What a program adds to a list under one condition need not be sent with what it adds under another.
            if is_whole(tools) or not self._is_source or tool.keys() & {"functionDeclarations", "function"}:
                known.append(tool)
        return known, is_all

    def _is_translated(self, tool: Fields, is_given_to_sdk: bool) -> bool:
        """A tool in another API's form is right if a library or an endpoint for that API gets it."""
        is_mcps_object = bool(tool.callee) and "inputSchema" in tool  # which the SDK converts
        may_go_elsewhere = self._takes_openai_tools or (not is_given_to_sdk and (self._is_source or self._shows_native))
        is_foreign = bool(tool.keys() & {"function", "inputSchema"}) or tool.get("type") == "function"
        return is_mcps_object or (may_go_elsewhere and is_foreign)

    def _named(self, declaration: Any) -> Any:
        if has_name(declaration) or (isinstance(declaration, Fields) and "function" in declaration):
            return declaration
        self._stand_ins += 1
        declaration = declaration if isinstance(declaration, Fields) and "from_" not in declaration.callee else Fields()
        declaration.setdefault("description", Unknown())
        declaration["name"] = f"function_{self._stand_ins}"
        return declaration

    def _history(self, value: Items) -> None:
        if any(isinstance(each, Fields) and is_turn(each) for each in value):
            self._add_history(self._converter.wire(value))

    def _add_history(self, history: Any) -> None:
        if self._is_source:  # a program goes on adding to it
            self.pieces.turns += [each for each in as_many(history) if isinstance(each, Fields)]
        elif known := known_history(history):
            self.pieces.histories.append(known)

    def _turn_or_part(self, value: Fields) -> None:
        if is_turn(value) and not (self._is_source and value.get("role") == "system"):  # it may be the instruction
            self.pieces.turns.append(self._converter.wire(value))
        elif is_part(value) and (self._is_source or value.callee or shows_its_call(value)):
            self.pieces.parts.append(self._converter.wire(value))

    def _tools(self, value: Fields | Items) -> None:
        def is_tool(each: Any) -> bool:
            keys = each.keys() & {"functionDeclarations", "function_declarations"} if isinstance(each, Fields) else ()
            has_list = any(not (self._is_source and isinstance(each[key], str)) for key in keys)  # or it renames keys
            function = each.get("function") if isinstance(each, Fields) else None
            is_openais = isinstance(function, Fields) and "name" in function and "arguments" not in function
            return has_list or is_openais

        if isinstance(value, Items) and any(map(is_tool, value)) or is_tool(value):
            self.pieces.tool_lists.append(filled(self._known_tools(self._converter.wire(value))[0]))
            if value in self._live_tools:
                self.pieces.live_tool_lists.append(self.pieces.tool_lists[-1])

    def _declaration(self, value: Fields) -> None:
        is_sdks = value.callee.endswith("FunctionDeclaration")
        # Other formats have a name and parameters too, such as a method's description with an `api_mode`.
        other_keys = value.keys() - _SCHEMA_KEYS - _DECLARATION_KEYS if self._is_source else ()
        is_other_format = any(isinstance(value[key], str) for key in other_keys)
        if "name" in value and (is_sdks or (not (value.callee or is_other_format) and value.keys() & _SCHEMA_KEYS)):
            declaration = self._converter.wire(value)
            is_foreign = "inputSchema" in declaration or "type" in declaration
            declaration = self._named(from_another_api(declaration) if is_foreign else declaration)
            tools = Items(value.line)
            tools.is_partial = not is_sdks  # nothing shows that it is for Gemini, or how it is sent
            tools.append(filled({"functionDeclarations": [declaration]}))
            self.pieces.tool_lists.append(tools)

    def _schema(self, value: Fields) -> None:
        is_schema = isinstance(value.get("properties"), Fields | Items) and value.keys() & {"type", "type_", "$schema"}
        if is_schema and not self._is_source:
            self.pieces.schemas.append(filled(self._converter.wire(value)))


def _is_agent(value: Fields) -> bool:
    return value.callee.rpartition(".")[2] in ("Agent", "LlmAgent")


def _headless(named: list[Named]) -> list[Fields]:
    """The members that stand outside any object, gathered into objects. A key that comes again starts the next."""
    objects = [Fields(named[0].line if named else 0)]
    for each in named:
        if each.name in objects[-1]:
            objects.append(Fields(each.line))
        objects[-1].put(each.name, each.value, each.line)
    for each_object in objects:
        each_object.is_partial = True
        for key in each_object.keys() & {"contents", "tools"}:
            if not isinstance(each_object[key], Fields | Items):
                del each_object[key]  # a word of prose, or a count in a log
    return objects
