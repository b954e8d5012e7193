"""The references and schemas of an OpenAPI document, as the JSON Schema of what a request may hold."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from playground.core.schema import SCHEMA_CHILDREN, SCHEMA_LISTS, SCHEMA_MAPS
from playground.core.values import Json, JsonObject, as_list, as_object, as_text
from playground.core.wording import function_name
from playground.dialects.view import pointer_keys
from playground.errors import InputError
from playground.host.files import about, read_data
from playground.tools.openapi_formats import Unsendable

_NOT_FOR_THE_MODEL = ("example", "xml", "externalDocs", "discriminator", "deprecated", "readOnly", "writeOnly")
_MOST_INLINED = 200  # references in one operation; any further ones go under $defs, so the size stays linear
_DEEPEST_INLINED = 12


class Spec:
    """A document, and the files beside it that its references name."""

    def __init__(self, document: JsonObject, file: Path) -> None:
        self.root, self.file = document, file.resolve()
        self._documents: dict[Path, Json] = {self.file: document}

    def target(self, reference: str, home: Path) -> tuple[Json, Path]:
        name, _, pointer = reference.partition("#")
        file = (home.parent / unquote(name)).resolve() if name else home
        if "://" in name or not file.is_relative_to(self.file.parent):
            raise InputError(f"the $ref {reference} is outside the document's folder, and is never fetched")
        if file not in self._documents:
            with about(name):
                self._documents[file] = read_data(file)
        value = self._documents[file]
        for key in pointer_keys(unquote(pointer)):
            try:
                value = value[int(key)] if isinstance(value, list) else value[key]
            except LookupError, TypeError, ValueError:
                raise InputError(f"the $ref {reference} points at nothing. Check its spelling") from None
        return value, file

    def follow(self, value: Json, home: Path) -> tuple[JsonObject, Path]:
        for _ in range(_DEEPEST_INLINED):
            if not (reference := as_text(as_object(value).get("$ref"))):
                return as_object(value), home
            value, home = self.target(reference, home)
        raise InputError(f"the $ref {reference} leads back to itself")

    def read_only_fields(self, schema: Json, home: Path) -> set[str]:
        """One part of an object may mark a field that another part requires."""
        return {
            name
            for part, file in self._parts(schema, home)
            for name, child in as_object(part.get("properties")).items()
            if any(each.get("readOnly") is True for each, _ in self._parts(child, file))
        }

    def _parts(self, schema: Json, home: Path) -> Iterator[tuple[JsonObject, Path]]:
        """The schema, and each that applies with it: through $ref or allOf, or as the one alternative to null."""
        waiting, seen = [(schema, home)], set()
        while waiting:
            part, file = waiting.pop()
            if not isinstance(part, dict) or id(part) in seen:
                continue
            seen.add(id(part))
            yield part, file
            alternatives = as_list(part.get("anyOf") or part.get("oneOf"))
            besides_null = [each for each in alternatives if as_object(each).get("type") != "null"]
            waiting += [(each, file) for each in as_list(part.get("allOf"))]
            if len(besides_null) == 1:
                waiting.append((besides_null[0], file))
            if reference := as_text(part.get("$ref")):
                waiting.append(self.target(reference, file))


class SchemaReader:
    """Converts the schemas of one operation, which share their $defs."""

    def __init__(self, spec: Spec, keeps_xml: bool = False) -> None:
        self._spec, self._keeps_xml = spec, keeps_xml
        self._inlined = 0
        self._names: dict[int, str] = {}  # under $defs, by the identity of the schema
        self._undefined: list[tuple[str, Json, Path]] = []

    def read(self, schema: Json, home: Path) -> JsonObject:
        return as_object(self._schema(schema, home, ()))

    def definitions(self) -> JsonObject:
        """The $defs that the schemas read so far refer to."""
        defined = {}
        while self._undefined:
            name, schema, home = self._undefined.pop()
            defined[name] = self._schema(schema, home, (id(schema),))
        return defined

    def _schema(self, schema: Json, home: Path, within: tuple[int, ...]) -> Json:
        """References are written out, unless a schema contains itself."""
        if not isinstance(schema, dict):
            return schema
        names_fields = schema.keys() & {"properties", "required", "allOf"}
        hidden = self._spec.read_only_fields(schema, home) if names_fields else set()
        converted: JsonObject = {}
        for key, value in _without(schema, hidden).items():
            if key in SCHEMA_MAPS:
                converted[key] = {name: self._schema(child, home, within) for name, child in as_object(value).items()}
            elif key in SCHEMA_LISTS:
                converted[key] = [self._schema(child, home, within) for child in as_list(value)]
            elif key in (*SCHEMA_CHILDREN, "not"):
                converted[key] = self._schema(value, home, within)
            elif key == "xml" and self._keeps_xml:
                if (node := as_object(value).get("nodeType", "element")) not in ("element", "attribute"):
                    raise Unsendable(f"XML with the nodeType {node} cannot be written")
                converted[key] = value
            elif key not in (*_NOT_FOR_THE_MODEL, "$ref") and not key.startswith("x-"):
                converted[key] = value
        if reference := as_text(schema.get("$ref")):
            converted = _without(self._referenced(reference, home, within), hidden) | converted
        if "allOf" in converted:
            converted["allOf"] = [_without(as_object(part), hidden) for part in converted["allOf"]]
        return _modernised(_merged(converted))

    def _referenced(self, reference: str, home: Path, within: tuple[int, ...]) -> JsonObject:
        target, home = self._spec.target(reference, home)
        self._inlined += 1
        if id(target) not in within and self._inlined <= _MOST_INLINED and len(within) < _DEEPEST_INLINED:
            return as_object(self._schema(target, home, (*within, id(target))))
        if id(target) not in self._names:
            name = function_name(reference.rpartition("/")[2])
            self._names[id(target)] = f"{name}_{len(self._names)}" if name in self._names.values() else name
            self._undefined.append((self._names[id(target)], target, home))
        return {"$ref": f"#/$defs/{self._names[id(target)]}"}


def _without(schema: JsonObject, fields: set[str]) -> JsonObject:
    kept = dict(schema)
    if fields and "properties" in schema:
        kept["properties"] = {
            name: each for name, each in as_object(schema["properties"]).items() if name not in fields
        }
    if fields and "required" in schema:
        kept["required"] = [name for name in as_list(schema["required"]) if str(name) not in fields]
    return kept


def _merged(schema: JsonObject) -> JsonObject:
    """allOf is how these documents extend an object, so its parts become one object."""
    parts = [*map(as_object, schema.get("allOf", ()))]
    if not parts or any("$ref" in part for part in parts):
        return schema
    merged: JsonObject = {}
    for part in (*parts, {key: value for key, value in schema.items() if key != "allOf"}):
        properties = as_object(merged.get("properties")) | as_object(part.get("properties"))
        required = list(dict.fromkeys(map(str, [*as_list(merged.get("required")), *as_list(part.get("required"))])))
        merged |= part | {key: value for key, value in (("properties", properties), ("required", required)) if value}
    return merged


def _modernised(schema: JsonObject) -> JsonObject:
    """Without the two keywords that OpenAPI 3.0 writes differently from JSON Schema."""
    if schema.pop("nullable", None) is True and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    return schema
