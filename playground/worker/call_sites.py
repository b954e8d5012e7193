"""The places in a module that give tools to a model, and what they pass, as far as that is certain."""

from __future__ import annotations

import ast
import enum
import linecache
import re
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from .found import is_a
from .mappings import DICT_TYPES
from .static_values import FUNCTIONS, UNREAD, Scope

MORE = "**"  # among a site's fields, it stands for those whose very names are unknown
_SDK_REQUESTS = re.compile(r"\.(generate_content(_stream)?|chats\.create|send_message(_stream)?)$")
_OTHER_APIS = {"completions.create": "openai", "completion": "openai", "interactions.create": "interactions"}
_TAKES_TOOLS = re.compile(r"agent|llm|model|chat|assistant", re.IGNORECASE)
_REQUEST_KEYS = {"contents", "messages", "system_instruction", "systemInstruction"}


class Kind(enum.Enum):
    SDK = "a request or a config of google-genai"
    OTHER_API = "a request to chat completions or Interactions"
    BINDING = "LangChain's bind_tools"
    OTHER = "an agent, or a request that is written by hand"


class Site(NamedTuple):
    kind: Kind
    line: int
    owner: str  # the top-level function or class that it stands in, if any
    fields: dict[str, Any]  # each may be UNREAD
    whole: Any = None  # the config that it passes, or the model that it binds, if that could be had
    api: str = ""


class _Placed(NamedTuple):
    node: ast.AST
    scope: Scope
    owner: str


class CallSites:
    def __init__(self, module: types.ModuleType) -> None:
        self.tree = ast.parse("".join(linecache.getlines(getattr(module, "__file__", None) or "")))
        self._module = module
        self._configs_of_requests: set[ast.AST] = set()
        self._nodes = list(_calls_and_literals(self.tree, Scope(self.tree, module=module), ""))
        requests = [site for each in self._nodes if (site := self._sdk_request(each))]
        others = [site for each in self._nodes if each.node not in self._configs_of_requests if (site := _other(each))]
        self.requests = [site for site in requests if "model" in site.fields]
        self.with_tools = sorted(
            (site for site in (*requests, *others) if "tools" in site.fields), key=lambda s: s.line
        )

    def system_messages(self) -> list[tuple[Any, int, str]]:
        """The text, line and owner of each message that is written with the role `system`."""
        written = [(_system_text(each), each) for each in self._nodes]
        found = [(text, getattr(each.node, "lineno", 0), each.owner) for text, each in written if text is not None]
        held = [each for each in vars(self._module).values() if is_a(each, "langchain_core", "SystemMessage")]
        return found or [(str(each.text), 0, "") for each in held]

    def _sdk_request(self, placed: _Placed) -> Site | None:
        node, scope, owner = placed
        if not isinstance(node, ast.Call) or not _SDK_REQUESTS.search(_dotted(node.func)):
            return None
        given = _written(node)
        fields, config = {}, None
        if "config" in given:
            written, its_scope = scope.follow(given["config"])
            self._configs_of_requests.add(written)
            config = scope.value(given["config"])
            fields = _config_fields(written, its_scope, config)
        for name in given.keys() & {"model", "tools", "tool_config"}:  # the older SDK takes the last two here
            fields[name] = scope.value(given[name])
        return Site(Kind.SDK, node.lineno, owner, fields, config)


def _calls_and_literals(node: ast.AST, scope: Scope, owner: str) -> Iterator[_Placed]:
    waiting = [_Placed(node, scope, owner)]
    while waiting:
        node, scope, owner = placed = waiting.pop()
        if isinstance(node, (ast.Call, ast.Dict, ast.Tuple)):
            yield placed
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            owner = owner or node.name
        if isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)):
            scope = Scope(node, scope)
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call) and _is_dict_display(node) and node.args and isinstance(node.args[0], ast.Dict):
            children = [*ast.iter_child_nodes(node.args[0]), *node.keywords]  # the call stands for its literal
        waiting += [_Placed(child, scope, owner) for child in reversed(children)]


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _is_dict_display(node: ast.AST) -> bool:
    return isinstance(node, ast.Dict) or (isinstance(node, ast.Call) and _dotted(node.func) in ("dict", "frozendict"))


def _written(node: ast.AST) -> dict[str, ast.expr]:
    """A call's keywords, or a dict's entries."""
    if isinstance(node, ast.Call):
        keywords = {each.arg or MORE: each.value for each in node.keywords}
        if not (_is_dict_display(node) and node.args):
            return keywords
        return {**(_written(node.args[0]) if _is_dict_display(node.args[0]) else {MORE: node.args[0]}), **keywords}
    pairs = zip(node.keys, node.values) if isinstance(node, ast.Dict) else ()
    return {str(key.value) if isinstance(key, ast.Constant) else MORE: value for key, value in pairs}


def _fields(node: ast.AST, scope: Scope) -> dict[str, Any]:
    """Each by itself, so that one that cannot be read does not cost the others."""
    fields = {name: scope.value(value) for name, value in _written(node).items()}
    if type(fields.get(MORE)) in DICT_TYPES:
        fields.update(fields.pop(MORE))
    return {**fields, MORE: UNREAD} if scope.is_changed_later(node) else fields


def _config_fields(node: ast.expr, scope: Scope, config: Any) -> dict[str, Any]:
    if is_a(config, "google.genai", "GenerateContentConfig"):
        # Those of a config that is written in place are taken as written, so that a list of tools is still that list.
        held = {name: getattr(config, name) for name in config.model_fields_set}
        return {**held, **_fields(node, scope)} if isinstance(node, ast.Call) else held
    if type(config) in DICT_TYPES:
        return dict(config)
    is_config = isinstance(node, ast.Call) and _dotted(node.func).endswith(("GenerateContentConfig", "dict"))
    return _fields(node, scope) if is_config or isinstance(node, ast.Dict) else {MORE: UNREAD}


def _other(placed: _Placed) -> Site | None:
    node, scope, owner = placed
    written = _written(node)
    if _is_dict_display(node) and "tools" in written and written.keys() & _REQUEST_KEYS:
        return Site(Kind.OTHER, getattr(node, "lineno", 0), owner, {"tools": scope.value(written["tools"])})
    if not isinstance(node, ast.Call):
        return None
    name = _dotted(node.func)
    position = 0 if name.endswith(".bind_tools") else 1 if re.search(r"create_\w*agent$", name) else None
    given = written.get("tools") or (node.args[position] if position is not None and node.args[position:] else None)
    if given is None:
        return None
    tools = scope.value(given)
    if name.endswith(".bind_tools"):
        return Site(Kind.BINDING, node.lineno, owner, {"tools": tools}, scope.value(node))
    if name.endswith("GenerateContentConfig"):
        return Site(Kind.SDK, node.lineno, owner, _fields(node, scope))
    if api := next((api for ending, api in _OTHER_APIS.items() if name.endswith(ending)), ""):
        return Site(Kind.OTHER_API, node.lineno, owner, _fields(node, scope), api=api)
    holds_code = type(tools) is list and any(type(each) not in (str, int, float) for each in tools)
    return Site(Kind.OTHER, node.lineno, owner, {"tools": tools}) if holds_code or _TAKES_TOOLS.search(name) else None


def _system_text(placed: _Placed) -> Any:
    """None if it is no system message."""
    node, scope, _ = placed
    written = _written(node)
    if isinstance(node, ast.Call) and _dotted(node.func).endswith("SystemMessage"):
        text = written.get("content") or next(iter(node.args), None)
    elif isinstance(node, ast.Tuple) and len(node.elts) == 2 and _is_system(node.elts[0]):
        text = node.elts[1]
    else:
        text = written.get("content") if _is_system(written.get("role")) else None
    value = text and scope.value(text)
    return value if value is None or type(value) is str else UNREAD


def _is_system(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value == "system"
