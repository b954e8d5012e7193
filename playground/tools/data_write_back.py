"""Putting a description into the JSON or YAML text that it came from, and leaving every other byte alone."""

import json
import re
from collections.abc import Iterator

import yaml

from playground.core.wording import visible
from playground.errors import InputError
from playground.host.files import json_as_yaml


def with_description(text: str, name: str, old: str, new: str, is_json: bool) -> str:
    readable = json_as_yaml(text) if is_json else text
    try:
        found = [each for each in _mappings(yaml.compose(readable, yaml.BaseLoader), set()) if _is_named(each, name)]
    except yaml.YAMLError as error:
        raise InputError(f"it cannot be rewritten: {error}") from None
    quoted = visible(json.dumps(new, ensure_ascii=False))
    described = [
        (key, value)
        for each in found
        for key, value in each.value
        if key.value in ("description", "summary") and str(value.value).split() == old.split()
    ]
    if len(described) == 1:
        key, value = described[0]
        start, end = value.start_mark.index, value.end_mark.index
        if start >= key.end_mark.index and not re.match(r"[&!]", text[start:end]):  # others may share an anchor
            end = start + len(text[start:end].rstrip())  # a block of text takes in the line ends after it
            return text[:start] + (quoted if end > start else f" {quoted}") + text[end:]
    elif len(found) == 1 and not old and all(key.value != "description" for key, _ in found[0].value):
        key = next(key for key, value in found[0].value if value.value == name)
        newline = "\r\n" if "\r\n" in text else "\n"
        member = (
            f'"description": {quoted}, '
            if found[0].flow_style
            else f"description: {quoted}{newline}{' ' * key.start_mark.column}"
        )
        return text[: key.start_mark.index] + member + text[key.start_mark.index :]
    raise InputError("this description is not one piece of text in the file. Edit it there.")


def _mappings(node: yaml.Node | None, seen: set[int]) -> Iterator[yaml.MappingNode]:
    if isinstance(node, yaml.CollectionNode) and id(node) not in seen:
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            yield node
        for child in node.value:
            yield from _mappings(child[1] if isinstance(child, tuple) else child, seen)


def _is_named(mapping: yaml.MappingNode, name: str) -> bool:
    return any(key.value in ("name", "operationId") and value.value == name for key, value in mapping.value)
