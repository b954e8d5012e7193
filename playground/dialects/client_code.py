"""How an exported program talks to an API.

Each dialect's folder has a subclass in `client_code.py`, its tool loop in `loop.jinja`, and the request for a summary
in `summary.jinja`. The defaults suit a client that takes plain JSON.
"""

import importlib
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from playground.core.literals import Name, literal, prose
from playground.core.reading import Reading
from playground.core.values import Json, JsonObject, as_list


class Arguments(NamedTuple):
    """The keyword arguments of a request, apart from its model and its history."""

    named: dict[str, Any]
    extra_body: JsonObject  # the fields that the client has no argument for


class ClientCode(ABC):
    can_stream = False
    config_annotation, injected_annotation = ": dict[str, Any]", ": dict[int, list[Any]]"
    sdk_method = reply_type = ""  # for an API that the SDK has a client for
    request_error = ""  # what its client raises for an HTTP error, if that has a public name
    always: ClassVar[JsonObject] = {}  # arguments that every request gets

    def __init__(self, vertex: bool) -> None:
        self.vertex = vertex

    @abstractmethod
    def arguments(self, envelope: JsonObject) -> Arguments: ...

    @abstractmethod
    def recorded(self, reading: Reading) -> str:
        """The source of a response, with only what the loop reads."""

    def source_of(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.source_of(item) for key, item in value.items()}
        if isinstance(value, list):
            return [*map(self.source_of, value)]
        return prose(value) if isinstance(value, str) else value

    def history(self, items: list[Json]) -> list[Any]:
        return items

    def history_type(self, items: list[Any]) -> str:
        return "list[Any]"

    def injected(self, items: list[Json]) -> Any:
        return items

    def loses_fields(self, items: list[Json]) -> bool:
        """Whether the client drops a field of these replies when it reads them."""
        return False

    def declarations(self, arguments: Arguments) -> list[Json]:
        return as_list(arguments.named.get("tools"))

    def written(self, arguments: Arguments, declarations: list[Json]) -> dict[str, Any]:
        """The arguments as source, with the constant DECLARATIONS in place of these declarations."""
        written: dict[str, Any] = self.source_of(arguments.named)
        if declarations and self.declarations(arguments) == declarations:
            written["tools"] = Name("DECLARATIONS")
        return written | ({"extra_body": arguments.extra_body} if arguments.extra_body else {})

    def config(self, written: dict[str, Any]) -> Any:
        return written | self.always

    def changed_config(self, changes: dict[str, Any], whole: dict[str, Any]) -> str:
        """A later request's config, in terms of CONFIG if it only adds to that."""
        return f"CONFIG | {literal(changes)}" if changes.keys() <= whole.keys() else literal(self.config(whole))

    def config_data(self, envelope: JsonObject) -> JsonObject:
        """The config as JSON, which stores nothing at the server."""
        return self.arguments(envelope).named


def client_code(api: str, vertex: bool) -> ClientCode:
    """The API's subclass, which is imported only now because it may import the SDK."""
    code: ClientCode = importlib.import_module(f"playground.dialects.{api}.client_code").Code(vertex)
    return code


def one_on_each_line(values: list[Json] | tuple[Json, ...]) -> str:
    return "[" + "".join(f"\n        {literal(each)}," for each in values) + "\n    ]"
