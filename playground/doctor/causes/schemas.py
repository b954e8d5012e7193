"""Causes in the schemas of declarations."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from playground.core.schema import SCHEMA_LISTS, camel, to_json_schema
from playground.core.values import JsonObject, as_list, as_object, compact
from playground.core.wording import clip, names, suggestion
from playground.dialects.body_edits import change_at
from playground.dialects.view import NOWHERE, Spot
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, FindingCode, Repair, at, cause

_KEYWORDS = {
    *("type", "format", "title", "description", "nullable", "enum", "items", "minItems", "maxItems"),
    *("properties", "required", "minProperties", "maxProperties", "minimum", "maximum", "minLength"),
    *("maxLength", "pattern", "example", "anyOf", "propertyOrdering", "default"),
}
_VERTEX_KEYWORDS = {"ref", "defs", "additionalProperties"}
_OTHER_TYPES = ("string", "number", "integer", "boolean", "array", "null", "type_unspecified")
_DEEP = 6  # the server's limit is not published, so depth is only ever blamed for a refusal


class Node(NamedTuple):
    """One schema, at any depth of a declaration."""

    tool: str
    spot: Spot
    is_subset: bool  # it is in the OpenAPI subset, not in JSON Schema
    move: Repair | None  # moves the whole schema to where JSON Schema is taken

    @property
    def label(self) -> str:
        """The function, and the parameter if it is within one."""
        within = re.findall(r"/properties/([^/]+)", self.spot.where)
        return f"`{self.tool}`" + (f", at `{clip('.'.join(within), 80)}`" if within else "")

    @property
    def type(self) -> str:
        return self.spot.get("type").text.lower()


def children_of(schema: Spot) -> list[Spot]:
    children = [child for key in ("properties", "$defs", "defs") for _, child in schema.get(key).members()]
    children += [child for key in SCHEMA_LISTS for child in schema.get(key).each()]
    return children + ([schema.get("items")] if isinstance(schema.get("items").value, dict) else [])


def _walk(schema: Spot) -> Iterator[Spot]:
    yield schema
    for child in children_of(schema):
        yield from _walk(child)


def _json_schema_of(case: Case, declaration: Spot) -> Spot:
    return declaration.get("parameters" if case.rules.takes_json_schema else "parametersJsonSchema")


def _nodes(case: Case) -> Iterator[Node]:
    for declaration in case.view.declarations:
        name, full = declaration.get("name").text, _json_schema_of(case, declaration)
        if full:
            yield from (Node(name, spot, False, None) for spot in _walk(full))
        for key in () if case.rules.takes_json_schema else ("parameters", "response"):
            if schema := declaration.get(key):
                move = None if full else partial(_move_to_json_schema, declaration, key)
                yield from (Node(name, spot, True, move) for spot in _walk(schema))


def _move_to_json_schema(declaration: Spot, key: str, body: JsonObject) -> JsonObject:
    def move(old: JsonObject) -> JsonObject:
        rest = {name: value for name, value in old.items() if name != key}
        return rest | {f"{key}JsonSchema": to_json_schema(old[key])}

    return as_object(change_at(body, declaration.where, move))


@cause(
    "schema-unsupported",
    "A schema uses what `parameters` does not know",
    "Declare the schema under `parametersJsonSchema` (`parameters_json_schema`), or keep to the subset "
    "that `parameters` knows.",
    says=(
        r"unknown name [\w$-]{1,80}? at tools\[\d+\]\.function_?declarations\[\d+\]\.(?:parameters|response)",
        "specify the schema type field",
        "should be of type object",
        "alongside any_of",
        "only allowed for (?:object|array) type",
        "json_schema must not be set",
        "only enum and date-time are supported",
        r"invalid value at tools\[\d+\]\.function_?declarations\[\d+\]\.parameters[\w.\[\]]{0,300}?\.type\(",
    ),
    reads_history=False,
)
def schema_unsupported(case: Case) -> Iterator[Finding]:
    for declaration in case.view.declarations:
        name, subset = declaration.get("name").text, declaration.get("parameters")
        full = _json_schema_of(case, declaration)
        if subset and full and subset != full:
            message = f"`{name}` has both `parameters` and `parametersJsonSchema`."
            yield Finding(ERROR, at(subset), message, "Keep one of them.").refused(refusals.BOTH_SCHEMAS)
        no_object = f"The parameters of `{name}` are not an object.", "Wrap them in one."
        if full and (not isinstance(full.value, dict) or full.get("type").text.lower() not in ("", "object")):
            yield Finding(ERROR, at(full.get("type")), *no_object).refused(refusals.ROOT_NOT_OBJECT, case.vertex)
        elif subset.get("type").text.lower() in _OTHER_TYPES:
            finding = Finding(ERROR if case.vertex else WARNING, at(subset.get("type")), *no_object)
            yield finding.refused(refusals.ROOT_NOT_OBJECT)
    known = _KEYWORDS | _VERTEX_KEYWORDS if case.vertex else _KEYWORDS
    nodes, strange = [node for node in _nodes(case) if node.is_subset], defaultdict[str, dict[str, None]](dict)
    for node in nodes:
        if len(strange[node.tool]) < 12:
            unknown = [camel(key) for key, _ in node.spot.members() if camel(key) not in known]
            strange[node.tool] |= dict.fromkeys(unknown[:12])
    for node in nodes:
        yield from _beyond_the_subset(case, node, known, strange)


def _beyond_the_subset(
    case: Case, node: Node, known: set[str], strange: dict[str, dict[str, None]]
) -> Iterator[Finding]:
    def unsupported(spot: Spot, what: str, refusal: refusals.Refusal, movable: bool = True) -> Finding:
        finding = Finding(ERROR, at(spot), f"In {node.label}, {what}.", repair=node.move if movable else None)
        return finding.refused(refusal.of(spot))

    schema = node.spot
    if not isinstance(schema.value, dict):
        what = f"a schema is {clip(compact(schema.value), 30)}, not an object"
        yield unsupported(schema, what, refusals.NOT_A_SCHEMA, movable=False)
        return
    keys = {camel(key): spot for key, spot in schema.members()}
    for key, spot in keys.items():
        if key not in known:
            others = [f"`{each}`" for each in strange[node.tool] if each != key]
            also = f" (nor is {names(others)})" if others else ""
            problem = f"`{key}` is not a keyword that `parameters` knows{also}"
            yield unsupported(spot, problem, refusals.UNKNOWN_NAME)._replace(code=FindingCode.UNKNOWN_KEYWORD)
        elif key == "required" and isinstance(spot.value, bool):
            what = "`required` must be a list of names, in the object around it"
            yield unsupported(spot, what, refusals.NOT_A_STRING, movable=False)
        elif key in ("type", "items") and isinstance(spot.value, list):
            yield unsupported(spot, f"`{key}` is a list, which `parameters` does not take", refusals.NOT_A_LIST)
    if node.type not in ("", "object", *_OTHER_TYPES):
        message = f"In {node.label}, `{clip(node.type, 30)}` is not a type."
        fix = "Use string, number, integer, boolean, array or object."
        yield Finding(ERROR, at(schema.get("type")), message, fix).refused(refusals.NOT_A_TYPE.of(schema.get("type")))
    if keys.get("properties", NOWHERE).value and node.type in _OTHER_TYPES:
        message = f"In {node.label}, `properties` stands on the type {node.type}, and only an object may have it."
        fix = "Make the type an object, or take `properties` out. For an array, it belongs in `items`."
        yield Finding(ERROR, at(keys["properties"]), message, fix).refused(refusals.PROPERTIES_ON_OTHER_TYPE)
    elif keys.get("properties", NOWHERE).value and "type" not in keys and not case.vertex:
        message = f"In {node.label}, a schema has `properties` and no type, which the server is reported to refuse."
        yield Finding(WARNING, at(keys["properties"]), message, "Give it the type object.")
    if case.vertex and keys and keys.keys() <= _KEYWORDS and not keys.keys() & {"type", "anyOf"}:
        yield unsupported(schema, "a schema has no type, which Vertex requires", refusals.TYPE_MISSING)
    if case.vertex and "anyOf" in keys and len(keys) > 1:
        yield unsupported(schema, "`anyOf` has other fields beside it, which Vertex refuses", refusals.BESIDE_ANY_OF)


@cause(
    "enum-invalid",
    "An enum holds something other than non-empty strings",
    "Use non-empty strings on a string type, or declare the schema under `parametersJsonSchema`.",
    says=(
        r"\.enum(?:\[\d+\])?(?:\(type_string\)|:only al|:cannot be)",
        "enum:only allowed for string",
        "schema type should not be.{0,40}?enum",
        "for schema with enum values",
    ),
    reads_history=False,
)
def enum_invalid(case: Case) -> Iterator[Finding]:
    for node in (each for each in _nodes(case) if each.is_subset):
        enum = node.spot.get("enum")
        members = as_list(enum.value)
        if wrong := [index for index, member in enumerate(members) if not isinstance(member, str) or not member]:
            where = at(enum) if len(wrong) == len(members) else f"{at(enum)}/{wrong[0]}"
            message = f"In {node.label}, an enum holds {clip(compact(members[wrong[0]]), 30)}, not a non-empty string."
            yield Finding(ERROR, where, message, repair=node.move).refused(_enum_refusal(enum))
        elif members and node.type in ("integer", "number"):
            message = f"In {node.label}, an enum stands on the type {node.type}, which some endpoints refuse."
            yield Finding(WARNING, at(enum), message, repair=node.move)
        elif members and node.type not in ("string", ""):
            message = f"In {node.label}, an enum stands on the type {node.type}."
            yield Finding(ERROR, at(enum), message, repair=node.move).refused(refusals.ENUM_ON_OTHER_TYPE)


def _enum_refusal(enum: Spot) -> refusals.Refusal:
    if others := [member for member in enum.each() if not isinstance(member.value, str)]:
        return refusals.NOT_A_STRING.of(*others)
    return refusals.ENUM_MEMBER_EMPTY.of(*(member for member in enum.each() if not member.text))


@cause(
    "array-without-items",
    "An array does not say what it holds",
    "Give every array `items`, at every depth. In Python, write `list[str]` in place of a bare `list`.",
    says=("items:missing field", "schema with items.{0,40}?type array", "array schema.{0,40}?missing items"),
    reads_history=False,
)
def array_without_items(case: Case) -> Iterator[Finding]:
    for node in _nodes(case):
        has_items = node.spot.get("items") or (node.spot.get("prefixItems") and not node.is_subset)
        if node.type == "array" and not has_items:
            message = f"In {node.label}, an array does not say what it holds."
            yield Finding(ERROR if node.is_subset else HINT, at(node.spot), message).refused(refusals.ITEMS_MISSING)


@cause(
    "required-not-in-properties",
    "`required` names a property that is not there",
    "List under `required` only names that are among the `properties` of the same object.",
    says=("property is not defined", "not defined in the schema properties", "requires unspecified property"),
    reads_history=False,
)
def required_not_in_properties(case: Case) -> Iterator[Finding]:
    for node in _nodes(case):
        schema = node.spot
        if not node.is_subset and (not schema.get("properties") or any(map(schema.get, ("$ref", *SCHEMA_LISTS)))):
            continue  # in JSON Schema the properties may stand elsewhere
        properties = as_object(schema.get("properties").value)
        for required in (each for each in schema.get("required").each() if each.text not in properties):
            message = f"`{node.tool}` requires `{clip(required.text, 60)}`, which is not a property of that object."
            fix = f"Make `required` and `properties` agree.{suggestion(required.text, list(properties)[:50])}"
            finding = Finding(ERROR if node.is_subset else WARNING, at(required), message, fix)
            yield finding.refused(refusals.PROPERTY_UNDEFINED.of(required))


@cause(
    "schema-empty",
    "An object in a schema has no properties",
    "Leave `parameters` out of a function that takes none, and give any other object at least one property.",
    says=("should be non-empty for object",),
    reads_history=False,
)
def schema_empty(case: Case) -> Iterator[Finding]:
    """Later recordings accept this, so it is a fault only beside its error."""
    for node in _nodes(case):
        if node.is_subset and node.type == "object" and not node.spot.get("properties").value:
            yield Finding(SUSPECT, at(node.spot.get("properties")), f"In {node.label}, an object has no properties.")


@cause(
    "schema-too-deep",
    "A schema nests too deeply, or requires itself",
    "Flatten the schema. If it refers to itself, make one link of that loop optional.",
    says=("exceeds the maximum allowed nesting depth", "ref loops are only supported"),
    reads_history=False,
)
def schema_too_deep(case: Case) -> Iterator[Finding]:
    roots = _roots(case)
    for name, root in roots:
        if link := _required_loop(root):
            message = f"In `{name}`, a required property leads back to its own object, so no value could end."
            yield Finding(ERROR, at(link), message).refused(refusals.REFERENCE_LOOP)
    if roots and case.reply and case.reply.reading.error:
        name, root = max(roots, key=lambda each: _depth(each[1]))
        yield Finding(SUSPECT, at(root), f"The schema of `{name}` nests {_depth(root)} levels deep.")


def _roots(case: Case) -> list[tuple[str, Spot]]:
    schemas = ((each, each.get("parametersJsonSchema") or each.get("parameters")) for each in case.view.declarations)
    return [(each.get("name").text, schema) for each, schema in schemas if schema]


def _depth(schema: Spot) -> int:
    return 1 + max(map(_depth, children_of(schema)), default=0)


def is_deep(case: Case) -> bool:
    return any(_depth(root) > _DEEP for _, root in _roots(case))


def _required_loop(root: Spot) -> Spot | None:
    """The `$ref` that closes a loop of required properties, if there is one."""
    defined = {"#": root} | {
        f"#/{key}/{name}": spot for key in ("$defs", "defs", "definitions") for name, spot in root.get(key).members()
    }
    links = {name: list(_required_references(spot)) for name, spot in defined.items()}
    done: set[str] = set()
    on_path, waiting = {"#"}, [("#", iter(links["#"]))]
    while waiting:
        name, rest = waiting[-1]
        link = next(rest, None)
        target = (link.get("$ref") or link.get("ref")).text if link else ""
        if target in on_path:
            return link
        if link is None:
            done.add(name)
            on_path.remove(waiting.pop()[0])
        elif target in links and target not in done:
            on_path.add(target)
            waiting.append((target, iter(links[target])))
    return None


def _required_references(schema: Spot) -> Iterator[Spot]:
    if schema.get("nullable").value:
        return
    if schema.get("$ref") or schema.get("ref"):
        yield schema
    required = {each.text for each in schema.get("required").each()}
    for name, child in schema.get("properties").members():
        yield from _required_references(child) if name in required else ()
    if schema.get("minItems").value:
        yield from _required_references(schema.get("items"))


def suggests_json_schema(finding: Finding) -> bool:
    """Return whether the finding's fix is to declare the schema under `parametersJsonSchema`."""
    return any((finding.cause, finding.fix) == (rule.id, rule.fix) for rule in (schema_unsupported, enum_invalid))
