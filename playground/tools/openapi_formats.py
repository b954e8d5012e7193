"""How an OpenAPI document says that a value is to be written. What cannot be written so is refused here."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from playground.core.values import Json, JsonObject, as_list, as_object, as_text
from playground.errors import InputError

BYTES = "application/octet-stream"
FORM = "application/x-www-form-urlencoded"
STYLES = {  # the first of each place is its default
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form", "cookie"),
}


class Unsendable(InputError):
    """The document describes a value that we cannot write as it asks."""


class Syntax(Enum):
    """In the order in which we prefer them, where a body may be sent in several."""

    JSON = auto()
    FORM = auto()
    MULTIPART = auto()
    JSON_LINES = auto()
    XML = auto()
    TEXT_OR_JSON = auto()  # a string goes as it is, and anything else as JSON
    TEXT = auto()  # we cannot write it, so the value must be a string


@dataclass(frozen=True)
class Format:
    """A value is written in a style, or else as a media type. With neither, it is text or JSON."""

    style: str = ""
    explode: bool = False
    keeps_reserved: bool = False
    media_type: str = ""
    is_file: bool = False


@dataclass
class Body:
    media_type: str
    fields: dict[str, Format] = field(default_factory=dict)  # of a form
    xml_schema: JsonObject = field(default_factory=dict)  # with the hints that the model does not see


def syntax_of(media_type: str) -> Syntax:
    name = media_type.partition(";")[0].strip().lower()
    if name.endswith(("ndjson", "jsonl", "jsonlines")):
        return Syntax.JSON_LINES
    if "json" in name and not name.endswith("json-seq"):
        return Syntax.JSON
    if name == FORM:
        return Syntax.FORM
    if name == "multipart/form-data":
        return Syntax.MULTIPART
    if name.endswith(("/xml", "+xml")):
        return Syntax.XML
    return Syntax.TEXT_OR_JSON if name in ("", "text/plain") or name.endswith("yaml") else Syntax.TEXT


def alternatives(schema: Json) -> Iterator[JsonObject]:
    """The schema, and those under its anyOf, oneOf and allOf."""
    yield (schema := as_object(schema))
    for key in ("anyOf", "oneOf", "allOf"):
        for each in as_list(schema.get(key)):
            yield from alternatives(each)


def is_structured(schema: Json) -> bool:
    """Whether it takes only objects or lists."""
    kinds = set()
    for each in alternatives(schema):
        written = each.get("type") or ("object" if "properties" in each else [])
        kinds |= {*map(str, as_list(written) or ([written] if written else []))}
    return bool(kinds & {"object", "array"}) and kinds <= {"object", "array", "null"}


def parameter_format(parameter: JsonObject, place: str, schema: JsonObject) -> Format:
    if media_type := next(iter(as_object(parameter.get("content"))), ""):
        return _as_media_type(media_type, schema)
    style = parameter.get("style", STYLES[place][0])
    if style not in STYLES[place]:
        raise Unsendable(f"the style {style} cannot be used there. Use one of {', '.join(STYLES[place])}")
    explode = parameter.get("explode", style in ("form", "cookie")) is True
    can_nest = style == "deepObject" or (explode and place == "query")
    if is_structured(schema.get("items")) and not can_nest:
        raise Unsendable(f"it nests too deeply for the style {style}")
    return Format(style, explode, parameter.get("allowReserved") is True and place == "query")


def field_format(schema: JsonObject, encoding: JsonObject, is_multipart: bool, untyped_is_file: bool) -> Format:
    """That of one field of a form. In a list, the media type applies to each item."""
    items = [each for one in alternatives(schema) for each in alternatives(one.get("items", one))]
    contents = [as_text(each["contentMediaType"]) for each in items if "contentMediaType" in each]
    media_type = as_text(encoding.get("contentType")).partition(",")[0].strip()
    is_file = is_multipart and (
        any(each.get("format") == "binary" or each.get("type") == "file" for each in items)
        or any(syntax_of(each) is Syntax.TEXT for each in (media_type, *contents) if not is_structured(items[0]))
        or (untyped_is_file and all(each.keys() <= {"title", "description"} for each in items))
    )
    if is_file:
        named = next((each for each in (media_type, *contents) if each and "*" not in each), BYTES)
        return Format(media_type=named, is_file=True)
    if encoding.keys() & {"style", "explode", "allowReserved"}:
        return parameter_format(encoding, "query", schema)
    return _as_media_type("" if "*" in media_type else media_type, as_object(schema.get("items", schema)))


def _as_media_type(media_type: str, schema: JsonObject) -> Format:
    if is_structured(schema) and syntax_of(media_type) not in (Syntax.JSON, Syntax.JSON_LINES, Syntax.TEXT_OR_JSON):
        raise Unsendable(f"an object or a list cannot be written there as {media_type}")
    return Format(media_type=media_type)


def chosen_media_type(content: JsonObject) -> str:
    def rank(offered: str) -> tuple[int, bool, bool]:
        return syntax_of(exact_media_type(offered, {})).value, "*" in offered, offered != "application/json"

    return min(content, key=rank)


def exact_media_type(offered: str, schema: JsonObject) -> str:
    """A request cannot be sent as a range, such as */*."""
    if offered == "application/form-data":  # no such type exists, but documents write it for a form
        return FORM
    if "*" not in offered:
        return offered
    if offered.startswith("text/"):
        return "text/plain"
    if offered.endswith("+xml"):
        return "application/xml"
    takes_json = offered.startswith(("*/*", "application/")) and schema.get("format") != "binary"
    return "application/json" if takes_json else BYTES
