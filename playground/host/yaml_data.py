"""YAML, read as the JSON that it stands for."""

import re
from contextlib import suppress
from typing import Any

import yaml

from playground.core.values import MAX_NESTING, Json, check_size
from playground.core.wording import size
from playground.errors import InputError, TooLargeError

MAX_YAML = 8_000_000
MAX_ALIAS_VALUES = 200_000
MAX_ALIAS_BYTES = 16_000_000
_UNSEEN = {"\t": "Indent with spaces, not tabs", "\xa0": "A no-break space stands there: use a plain one"}


class _Loader(yaml.SafeLoader):
    """YAML 1.2's plain values: `no`, `on`, `12:30` and dates stay text."""

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        # A merged key is counted twice: in its source, and in the mapping that gains it.
        self._remaining_key_count = 2 * (MAX_ALIAS_VALUES + len(stream))

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                problem = (
                    f"the key {key.value} stands twice" if isinstance(key, yaml.ScalarNode) else "a key must be text"
                )
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
            if key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        self._remaining_key_count -= len(node.value)
        if self._remaining_key_count < 0:  # merging copies keys, so this cannot wait until the document is loaded
            raise TooLargeError(f"its merge keys (<<) expand to more than {MAX_ALIAS_VALUES:,} values")
        # Merges of merges would otherwise double at every level.
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())


class _Dumper(yaml.SafeDumper):
    """It quotes whatever text either YAML 1.1 or our loader would take for something else."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        # Only double quotes escape these line ends, which would otherwise be read back as spaces.
        return super().represent_scalar(tag, value, '"' if re.search("[\x85\u2028\u2029]", value) else style)


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern, _first in (
    ("bool", "true|True|TRUE|false|False|FALSE", "tTfF"),
    ("int", "[-+]?(0|[1-9][0-9]{0,30})", "-+0123456789"),
    ("float", r"[-+]?[0-9]*\.[0-9]+([eE][-+]?[0-9]{1,2})?|[-+]?[0-9]+[eE][-+]?[0-9]{1,2}", "-+.0123456789"),
    ("null", "~|null|Null|NULL|", ["~", "n", "N", ""]),
    ("merge", "<<", "<"),
):
    for _kind in (_Loader, _Dumper):
        _kind.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), list(_first))
# Cassettes hold bodies as !!binary, and older ones tag their text. Both are read as text.
for _tag in ("binary", "timestamp", "python/unicode", "python/str"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: str(node.value))
for _tag in ("set", "omap", "pairs"):
    del _Loader.yaml_constructors[f"tag:yaml.org,2002:{_tag}"]


def parse_yaml(text: str) -> Json:
    if len(text) > MAX_YAML:
        raise InputError(f"it is larger than the limit for YAML, {size(MAX_YAML)}")
    try:
        documents = [each for each in yaml.load_all(text, _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        near = "".join(text.split("\n")[max(mark.line - 1, 0) : mark.line + 1]) if mark else ""
        unseen = "".join(f". {advice}" for character, advice in _UNSEEN.items() if character in near)
        raise InputError(f"not valid YAML{place}: {error.problem}{unseen}") from None
    except RecursionError:
        raise InputError(f"it nests more than {MAX_NESTING} levels deep") from None
    except (yaml.YAMLError, ValueError, KeyError) as error:
        raise InputError(f"not valid YAML: {str(error).splitlines()[0]}") from None
    value = documents[0] if len(documents) == 1 else documents
    check_size(value, max_values=MAX_ALIAS_VALUES + len(text))  # aliases can stand for far more than the text
    _check_alias_bytes(value)
    return value


def _check_alias_bytes(document: Json) -> None:
    """Bound the total size of repeated keys and scalars. An alias loads as the same object as its anchor."""
    byte_counts: dict[int, int] = {}
    repeated_bytes, stack = 0, [document]
    while stack:
        value = stack.pop()
        if isinstance(value, dict):
            stack += (*value, *value.values())
        elif isinstance(value, list):
            stack += value
        elif id(value) not in byte_counts:
            byte_counts[id(value)] = len(str(value).encode(errors="surrogatepass"))
        elif (repeated_bytes := repeated_bytes + byte_counts[id(value)]) > MAX_ALIAS_BYTES:
            raise TooLargeError(f"its aliases expand to more than {size(MAX_ALIAS_BYTES)}")


def lines_of(text: str) -> dict[tuple[str | int, ...], int]:
    """The line of each value, by the keys that lead to it. An alias counts only where it first stands."""
    lines: dict[tuple[str | int, ...], int] = {}
    seen: set[int] = set()

    def visit(node: yaml.Node, keys: tuple[str | int, ...], start: yaml.Node) -> None:
        lines[keys] = start.start_mark.line + 1
        if id(node) in seen:
            return
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            for key, member in node.value:
                visit(member, (*keys, str(key.value)), key)
        elif isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                visit(item, (*keys, index), item)

    with suppress(yaml.YAMLError):  # some JSON is not YAML, such as a key of more than 1,024 characters
        if root := yaml.compose(text, yaml.BaseLoader):
            visit(root, (), root)
    return lines


def dump_yaml(value: Json, inline_plain: bool = False) -> str:
    """With `inline_plain`, a list or a mapping that holds no other goes on one line, as in `[a, b]`."""
    flow_style = None if inline_plain else False
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=flow_style)
