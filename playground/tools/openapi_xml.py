"""Writing a value as XML, by the `xml` hints in its OpenAPI schema."""

import re
from xml.etree import ElementTree

from playground.core.values import Json, JsonObject, as_object, as_text
from playground.errors import InputError
from playground.tools.openapi_formats import alternatives
from playground.tools.openapi_styles import text_of

_NAME = re.compile(r"[\w.:-]+")


def xml_of(value: Json, schema: JsonObject) -> bytes:
    holder = ElementTree.Element("holder")
    _Writer(as_object(schema.get("$defs"))).add(holder, "", value, schema, in_wrapper=True)
    text = ElementTree.tostring(holder[0], encoding="unicode").encode()
    try:
        ElementTree.fromstring(text)  # ElementTree writes control characters and unknown prefixes without a word
    except ElementTree.ParseError as error:
        raise InputError(f"it cannot be written as XML: {error}") from None
    return text


class _Writer:
    def __init__(self, definitions: JsonObject) -> None:
        self._definitions = definitions

    def add(self, parent: ElementTree.Element, name: str, value: Json, schema: Json, in_wrapper: bool = False) -> None:
        """`in_wrapper` gives a list an element of its own, as the root and a list within a list need."""
        if value is None:
            return
        hints, properties, items = self._described(schema)
        if isinstance(value, list) and not (in_wrapper or hints.get("wrapped") or hints.get("nodeType") == "element"):
            for item in value:
                self.add(parent, name, item, items, in_wrapper=True)
            return
        name, prefix = as_text(hints.get("name")) or name, as_text(hints.get("prefix"))
        tag = f"{prefix}:{name}" if prefix else name
        if not _NAME.fullmatch(tag):
            raise InputError(f"{tag!r} cannot be a name in XML")
        is_attribute = (hints.get("attribute") or hints.get("nodeType") == "attribute") and not in_wrapper
        element = parent if is_attribute else ElementTree.SubElement(parent, tag)
        if (namespace := as_text(hints.get("namespace"))) and (prefix or not is_attribute):
            element.set(f"xmlns:{prefix}" if prefix else "xmlns", namespace)
        if is_attribute:
            element.set(tag, text_of(value))
        elif isinstance(value, list):
            for item in value:
                self.add(element, name, item, items, in_wrapper=True)
        elif isinstance(value, dict):
            for key in properties | value:  # in the schema's order, on which a server may insist
                self.add(element, key, value.get(key), properties.get(key))
        else:
            element.text = text_of(value)

    def _described(self, schema: Json) -> tuple[JsonObject, JsonObject, Json]:
        """Its hints, its properties and its items, from whichever alternative has them."""
        hints: JsonObject = {}
        properties: JsonObject = {}
        items = None
        for written in alternatives(schema):
            defined = self._definitions.get(as_text(written.get("$ref")).removeprefix("#/$defs/"))
            for part in (written, *alternatives(defined)):
                hints = as_object(part.get("xml")) | hints
                properties |= as_object(part.get("properties"))
                items = items or part.get("items")
        return hints, properties, items
