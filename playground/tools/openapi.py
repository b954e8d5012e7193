"""The operations of an OpenAPI 3 document, as declarations."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from playground.core.values import Json, JsonObject, as_list, as_object, as_text
from playground.core.wording import function_name
from playground.errors import InputError
from playground.tools import openapi_formats as formats
from playground.tools.openapi_formats import Body, Format, Syntax, Unsendable
from playground.tools.openapi_schemas import SchemaReader, Spec

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options")
_TRANSPORT_HEADERS = ("accept", "content-type", "authorization")
_FILE = "The content of the file as text, not its path."


@dataclass
class Argument:
    name: str  # at the server
    place: str  # path, query, header, cookie, field (of the body) or body
    format: Format = field(default_factory=Format)  # that of a field is in the body


@dataclass
class Operation:
    method: str
    path: str
    server: str
    declaration: JsonObject = field(default_factory=dict)
    arguments: dict[str, Argument] = field(default_factory=dict)  # by the name that the model sees
    body: Body | None = None
    security: list[JsonObject] = field(default_factory=list)  # alternatives, each of schemes by name

    @property
    def only_reads(self) -> bool:
        return self.method in ("get", "head")


def is_spec(document: Json) -> bool:
    return bool(as_object(document).keys() & {"openapi", "swagger"})


def read_operations(document: JsonObject, file: Path, notes: list[str]) -> dict[str, Operation]:
    version = str(document.get("openapi") or document.get("swagger"))
    if not version.startswith("3"):
        raise InputError(f"this is OpenAPI {version}, and only version 3 is read. Convert it first.")
    spec, operations = Spec(document, file), dict[str, Operation]()
    for path, item in as_object(document.get("paths")).items():
        item, home = spec.follow(item, spec.file)
        for method in (key for key in item if key in _METHODS):
            try:
                reader = _OperationReader(spec, home)
                operation = reader.read(method, path, item)
            except InputError as error:
                notes.append(f"{method.upper()} {path} is left out: {error}")
                continue
            notes += [f"{method.upper()} {path} is declared without {each}" for each in reader.left_out]
            while operation.declaration["name"] in operations:
                operation.declaration["name"] += "_"
            operations[operation.declaration["name"]] = operation
    if not operations:
        raise InputError(" ".join(notes[:3]) or 'this OpenAPI document has no operations under "paths"')
    return operations


class _OperationReader:
    def __init__(self, spec: Spec, home: Path) -> None:
        self._spec, self._home = spec, home
        self._schemas = SchemaReader(spec)
        self.left_out: list[str] = []  # each optional value that cannot be sent, with the reason

    def read(self, method: str, path: str, item: JsonObject) -> Operation:
        written, root = as_object(item[method]), self._spec.root
        operation = Operation(
            method, path, _server_url(written.get("servers") or item.get("servers") or root.get("servers"))
        )
        properties, required = {}, []
        for argument, schema, is_required in (*self._parameters(path, item, written), *self._body(written, operation)):
            name = re.sub(r"\W", "_", argument.name, flags=re.ASCII)
            while name in properties:
                name = f"{argument.place.replace('field', 'body')}_{name}"
            properties[name], operation.arguments[name] = schema, argument
            if is_required:
                required.append(name)
        parameters: JsonObject = {"type": "object", "properties": properties}
        if required:
            parameters["required"] = required
        if definitions := self._schemas.definitions():
            parameters["$defs"] = definitions
        texts = dict.fromkeys(as_text(written.get(key)).strip() for key in ("summary", "description"))
        operation.declaration = {
            "name": function_name(as_text(written.get("operationId")) or "_".join([method, *re.findall(r"\w+", path)])),
            "description": "\n\n".join(filter(None, texts)) or f"{method.upper()} {path}",
            "parametersJsonSchema": parameters,
        }
        schemes = as_object(as_object(root.get("components")).get("securitySchemes"))
        operation.security = [
            {name: self._spec.follow(schemes.get(name), self._home)[0] for name in as_object(alternative)}
            for alternative in as_list(written.get("security", root.get("security")))
        ]
        return operation

    def _parameters(self, path: str, item: JsonObject, written: JsonObject) -> Iterator[tuple[Argument, Json, bool]]:
        listed = [*as_list(item.get("parameters")), *as_list(written.get("parameters"))]
        followed = [self._spec.follow(each, self._home) for each in listed]
        # An operation's own parameter replaces its path's.
        distinct = {(as_text(each.get("name")), as_text(each.get("in"))): (each, home) for each, home in followed}
        in_path = re.findall(r"\{([^{}]+)\}", path.partition("#")[0])
        for name in in_path:  # one that the document forgot would be sent as {name}
            distinct.setdefault((name, "path"), ({}, self._home))
        for (name, place), (parameter, home) in distinct.items():
            if not name or place not in formats.STYLES:
                raise InputError('a parameter needs a "name", and an "in" of path, query, header or cookie')
            if place == "header" and name.lower() in _TRANSPORT_HEADERS:
                continue
            if place == "path" and name not in in_path:
                self.left_out.append(f"{name}: the path has no place for it")
                continue
            holder = next(iter(as_object(parameter.get("content")).values()), parameter)
            schema = self._schemas.read(as_object(holder).get("schema", {"type": "string"}), home)
            if description := as_text(parameter.get("description")):
                schema["description"] = description
            is_required = place == "path" or parameter.get("required") is True
            with self._sendable(name, is_required):
                yield Argument(name, place, formats.parameter_format(parameter, place, schema)), schema, is_required

    @contextmanager
    def _sendable(self, name: str, is_required: bool) -> Iterator[None]:
        """A value that cannot be sent is left out. If it is required, so is the whole operation."""
        try:
            yield
        except Unsendable as error:
            if is_required:
                raise Unsendable(f"{name}: {error}") from None
            self.left_out.append(f"{name}: {error}")

    def _body(self, written: JsonObject, operation: Operation) -> Iterator[tuple[Argument, Json, bool]]:
        """An object's fields stand beside the other parameters. Any other body is one parameter."""
        request_body, home = self._spec.follow(written.get("requestBody"), self._home)
        content = as_object(request_body.get("content"))
        if not content:
            return
        is_required = request_body.get("required") is True
        with self._sendable("the body", is_required):
            operation.body, schema = self._chosen_body(content, home)
            if not as_object(schema.get("properties")) or schema.keys() & {"oneOf", "anyOf"}:
                yield Argument("body", "body"), schema, is_required
                return
            for name, child in schema["properties"].items():
                yield Argument(name, "field"), child, name in as_list(schema.get("required"))

    def _chosen_body(self, content: JsonObject, home: Path) -> tuple[Body, JsonObject]:
        offered = formats.chosen_media_type(content)
        media, home = self._spec.follow(content[offered], home)
        schema = self._schemas.read(media.get("schema", {}), home)
        body = Body(formats.exact_media_type(offered, schema))
        syntax = formats.syntax_of(body.media_type)
        if syntax is Syntax.MULTIPART and schema.get("type") in ("string", "array"):
            raise Unsendable("it is a multipart form, but has no fields. Describe it as an object")
        if syntax in (Syntax.FORM, Syntax.MULTIPART):
            self._read_fields(body, schema, as_object(media.get("encoding")))
        elif syntax is Syntax.XML and formats.is_structured(schema):
            body.xml_schema = self._xml_schema(as_object(media["schema"]), home)
        elif syntax in (Syntax.XML, Syntax.TEXT):
            if formats.is_structured(schema) or body.media_type.startswith("multipart/"):
                raise Unsendable(f"it cannot be written as {offered}")
            schema.setdefault("type", "string")
            _describe(schema, f"The body itself, as text. It is sent as {body.media_type}.")
        return body, schema

    def _read_fields(self, body: Body, schema: JsonObject, encodings: JsonObject) -> None:
        is_multipart = formats.syntax_of(body.media_type) is Syntax.MULTIPART
        untyped_is_file = not str(self._spec.root.get("openapi")).startswith("3.0")
        for part in formats.alternatives(schema):
            properties = as_object(part.get("properties"))
            for name, child in list(properties.items()):
                with self._sendable(name, name in as_list(part.get("required"))):
                    encoding = as_object(encodings.get(name))
                    body.fields[name] = formats.field_format(as_object(child), encoding, is_multipart, untyped_is_file)
                if name not in body.fields:
                    del properties[name]
                elif body.fields[name].is_file:
                    _describe(as_object(child), _FILE)

    def _xml_schema(self, written: JsonObject, home: Path) -> JsonObject:
        reader = SchemaReader(self._spec, keeps_xml=True)
        schema = reader.read(written, home)
        component = as_text(written.get("$ref")).partition("#")[2].rpartition("/")[2]
        hints = {"name": component} | as_object(schema.get("xml"))
        if not hints["name"]:
            raise Unsendable("its XML has no name for the root element. Give the schema one, under xml")
        return schema | {"xml": hints, "$defs": reader.definitions()}


def _describe(schema: JsonObject, remark: str) -> None:
    schema["description"] = "\n\n".join(filter(None, (as_text(schema.get("description")).strip(), remark)))


def _server_url(servers: Json) -> str:
    server = as_object(next(iter(as_list(servers)), None))
    url = as_text(server.get("url"))
    for name, variable in as_object(server.get("variables")).items():
        url = url.replace(f"{{{name}}}", str(as_object(variable).get("default", "")))
    return url
