"""How exported code calls each tool: as a plain function, in its framework's way, or through an MCP server."""

import ast
import sys
from dataclasses import dataclass, field
from pathlib import Path

from playground.core.literals import Name, call_of, literal
from playground.core.sources import Source, SourceKind
from playground.core.steps import Tool
from playground.core.values import Json, JsonObject, as_list, as_object, as_text
from playground.export.definitions import Definition
from playground.export.hint_imports import find_hint_statements, has_deferred_names
from playground.export.imports import Imports, is_name
from playground.export.supplied import Unwritable, supplied_source
from playground.host.secrets import REMOVED
from playground.host.trust import Trust
from playground.tools.mcp_config import server_from_option
from playground.tools.mcp_secrets import VARIABLE_REFERENCE, hide_secrets

# Each has a `from_…` function in templates/tools.jinja.
_FRAMEWORKS = ("adk", "agents", "langchain", "llama_index", "pydantic_ai")
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_SERVERS = ("mcp", "fastmcp")
# With no other name in its hints, a function can take the model's JSON as it is.
_JSON_NAMES = {"str", "int", "float", "bool", "list", "dict", "object", "Any", "Literal", "Optional", "Union"}
_JSON_NAMES |= {"typing", "List", "Dict", "Annotated", "TypedDict", "Required", "NotRequired", "Sequence", "Mapping"}


@dataclass
class Binding:
    call: str  # source for something that takes the arguments as keywords
    definitions: list[Definition] = field(default_factory=list)  # its own first, and then those of its types


class Bindings:
    def __init__(self, imports: Imports) -> None:
        self.imports = imports
        self.uses: set[str] = set()  # the parts of templates/tools.jinja that are needed
        self.servers: dict[str, str] = {}  # the source of each MCP client, with its variable
        # Source for what a framework hands to its tools, by its name in a tool's record.
        self.handed = {"<deps>": "None", "<context>": "None", "<state>": "", "<config>": ""}

    def bind(self, tool: Tool, arguments: list[Json]) -> Binding | None:
        """Returns None if exported code cannot reach the tool. `arguments` are those that it was called with."""
        source = Source.parse(tool.source)
        if tool.function and source.kind is SourceKind.MCP:
            client = self._mcp_client(source)
            return client and self._through_server(client, tool) or None
        if not (tool.function and source.is_python) or as_object(tool.usage).get("unguarded"):
            return None
        usage = {"address": ["", tool.function]} if tool.usage is None else tool.usage
        target = self.imports.expression(source, as_list(usage.get("address")))
        if target is None:
            return None
        try:
            supplied = {
                slot: supplied_source(recipe, slot, source, self.imports).source
                for slot, recipe in as_object(usage.get("supplied")).items()
            }
        except Unwritable:
            return None
        binding = self._bind_object(target, tool, usage, arguments)
        self.handed |= {slot: text for slot, text in supplied.items() if slot in self.handed}
        if given := {name: Name(text) for name, text in supplied.items() if is_name(name)}:
            # Not a partial, whose keywords an argument from the model could replace.
            binding.call = f"lambda **args: ({binding.call})(**args | {literal(given)})"
        return binding

    def _bind_object(self, target: str, tool: Tool, usage: JsonObject, arguments: list[Json]) -> Binding:
        source = Source.parse(tool.source)
        definitions = self._definitions(source, usage)
        framework = as_text(usage.get("framework"))
        if framework in _SERVERS:
            self.uses.add(framework)
            return Binding(self._through_server(f"{framework}.Client({target})", tool).call, definitions)
        if any("TypedDict" in each.names or "typing.TypedDict" in each.names for each in definitions):
            self.uses.add("a_typed_dict")
        if framework == "smolagents":
            return Binding(target, definitions)
        if framework not in _FRAMEWORKS or self._adk_just_calls_it(framework, definitions):
            return Binding(self._plain_call(target, tool, definitions, arguments), definitions)
        self.uses |= {framework, "awaitables"}
        if deps := self.imports.expression(source, as_list(usage.get("deps"))):
            self.handed["<deps>"] = f"{deps}()"
        return Binding(f"from_{framework}({target})", definitions)

    def _definitions(self, source: Source, usage: dict[str, Json]) -> list[Definition]:
        """The function itself, and the variable that holds it, which may give it another description."""
        found: dict[tuple[Path, str], Definition] = {}
        for module_name, *names in filter(None, (as_list(usage.get("defined")), as_list(usage.get("address")))):
            module = self.imports.module(source, as_text(module_name))
            definition = module and module.find(".".join(map(str, names)))
            if definition and as_text(usage.get("framework")) not in _SERVERS or definition and not found:
                found |= {(each.module.file, each.name): each for each in definition.with_its_types()}
        return list(found.values())

    @staticmethod
    def _adk_just_calls_it(framework: str, definitions: list[Definition]) -> bool:
        node = definitions[0].node if definitions else None
        is_function = isinstance(node, _Function) and len(definitions) == 1
        return framework == "adk" and is_function and "context" not in ast.unparse(node.args).lower()  # type: ignore[union-attr]

    def _plain_call(self, target: str, tool: Tool, definitions: list[Definition], arguments: list[Json]) -> str:
        call = self._validated(target, tool, definitions, arguments)
        if definitions and isinstance(definitions[0].node, ast.AsyncFunctionDef):
            self.uses.add("loop")
            return f"lambda **args: wait({call}(**args))"
        if not definitions:
            self.uses.add("awaitables")
        return call

    def _validated(self, target: str, tool: Tool, definitions: list[Definition], arguments: list[Json]) -> str:
        own = {each.name for each in definitions if not isinstance(each.node, _Function)}
        names = {name.rpartition(".")[2] for each in definitions for name in _hinted_names(each)}
        is_json = names <= _JSON_NAMES | own and all(map(_holds_json, definitions))
        if definitions and is_json and not any(_has_other_number(tool.schema, each) for each in arguments):
            return target
        self.uses.add("validation")
        decorators = getattr(definitions[0].node, "decorator_list", ()) if definitions else ()
        if any("cache" in ast.unparse(decorator) for decorator in decorators):  # pydantic refuses a cache object
            target = f"functools.wraps({target})(lambda **args: {target}(**args))"
        if has_deferred_names(definitions):
            self.uses.add("hints")
            statements = {
                "" if module is definitions[0].module else self.imports.relative(module.file): sources
                for module, sources in find_hint_statements(definitions).items()
            }
            ignored = ["return", *filter(is_name, as_object(as_object(tool.usage).get("supplied")))]
            target = f"resolve_hints({target}, {literal(statements)}, {literal(ignored)})"
        takes_objects = "supplied" in as_object(tool.usage)
        has_variable = not all(isinstance(each.node, _Function | ast.ClassDef) for each in definitions)
        if definitions and not takes_objects and not has_variable:
            return f"validate_call({target})"
        return f'validate_call(config={{"arbitrary_types_allowed": True}})({target})'

    def _through_server(self, client: str, tool: Tool) -> Binding:
        self.uses |= {"server", "awaitables"}
        variable = self.servers.setdefault(client, f"SERVER_{len(self.servers) + 1}" if self.servers else "SERVER")
        method = "call_tool_mcp" if client.startswith("fastmcp") else "call_tool"
        return Binding(f"from_mcp({variable}.{method}, {literal(tool.function)})")

    def _mcp_client(self, source: Source) -> str | None:
        """A command from someone else's session must not end up in code that starts it, nor a secret in any code."""
        config = server_from_option(hide_secrets(source.location))  # an earlier release saved the secrets
        if not Trust().allows(str(source)) or REMOVED in source.location:
            return None
        if config.url:
            return f"mcp.Client({literal(_read_secrets_from_environment(config.url))})"
        command, *words = map(self._word, config.command or ("",))
        return f"mcp.Client({call_of('mcp.StdioServerParameters', {'command': command, 'args': words}).source})"

    def _word(self, word: str) -> str | Name:
        if VARIABLE_REFERENCE.search(word):
            return _read_secrets_from_environment(word)
        if word in ("python", "python3", sys.executable):
            return Name("sys.executable")
        file = self.imports.project.root / word
        is_path = ("/" in word or "." in word) and len(word) < 1000 and file.exists()
        return Name(f"str(HERE / {literal(self.imports.relative(file))})") if is_path else word


def _read_secrets_from_environment(text: str) -> Name:
    """Return an expression for `text` that reads each referenced variable when the exported code runs."""
    pieces = VARIABLE_REFERENCE.split(text)  # text and variable names alternate
    terms = (
        f"os.environ[{literal(piece)}]" if index % 2 else literal(piece) for index, piece in enumerate(pieces) if piece
    )
    return Name(" + ".join(terms))


def _hinted_names(definition: Definition) -> set[str]:
    """Decorators say nothing of what a function takes."""
    decorators = [node for each in getattr(definition.node, "decorator_list", ()) for node in ast.walk(each)]
    ignored = {ast.unparse(node) for node in decorators if isinstance(node, ast.Name | ast.Attribute)}
    fields = {each.target.id for each in ast.walk(definition.node) if _is_field(each)}  # type: ignore[attr-defined]
    return definition.names - ignored - fields


def _is_field(node: ast.AST) -> bool:
    return isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)


def _holds_json(definition: Definition) -> bool:
    node = definition.node
    return not isinstance(node, ast.ClassDef) or bool(node.bases) and not node.decorator_list


def _has_other_number(schema: Json, value: Json) -> bool:
    """JSON does not tell 3 from 3.0, so the session went by the function's hint."""
    schema = as_object(schema)
    if options := as_list(schema.get("anyOf")):
        return any(_has_other_number(each, value) for each in options)
    if isinstance(value, dict):
        properties, other = as_object(schema.get("properties")), schema.get("additionalProperties")
        return any(_has_other_number(properties.get(key, other), item) for key, item in value.items())
    if isinstance(value, list):
        return any(_has_other_number(schema.get("items"), item) for item in value)
    return (str(schema.get("type")).lower(), type(value)) in (("number", int), ("integer", float))
