"""Evaluating the expression from which a program builds the path of a JSON or YAML file."""

import posixpath
import re
from typing import Any

from playground.core.sources import DATA_ENDINGS
from playground.doctor.program import options_of, path_of
from playground.doctor.shown_values import Fields, Items, Unknown

WILDCARD = "*"  # stands for a part of a path that is known only at run time
JOINED, CONCATENATED = "(joined)", "(concatenated)"  # the names of `a / b` and of an f-string
PARSES_DATA = re.compile(
    r"(?i)(?:or|u|simple|py)?json5?\.(?:loads?|parse)|(?:js-|ruamel\.)?yaml(?:\.yaml)?(?:\(\))?\.(?:\w*load|parse)"
    r"|.*\.model_validate_json"
)
ACCEPTS_EXTENDED_JSON = re.compile(r"(?i)json5|yaml")  # of those parsers: it accepts a trailing comma
_JOINS = ("Path", "PurePath", "join", "joinpath", "resolve")
_KEEPS_RECEIVER = ("read", "read_text", "read_bytes", "decode", "toString", "absolute", "expanduser", "as_posix")
_KEEPS_ARGUMENT = (
    *("open", "str", "fspath", "abspath", "realpath", "normpath", "URL", "fileURLToPath"),
    *("readFile", "readFileSync", "readTextFile", "readTextFileSync"),
)
PATH_METHODS = frozenset((*_JOINS, *_KEEPS_RECEIVER, "open", "with_name"))
_MAX_DEPTH = 12

type Receivers = dict[int, tuple[Fields, Any]]  # each call of a path's method and its receiver, by the call's id


def build_path_value(operation: str, operands: list[Any]) -> Unknown:
    return Unknown(operation, origin=Items(members=operands))


def evaluate_data_path(value: Any, receivers: Receivers) -> str:
    """Return the path of the data file whose text or handle `value` is, or an empty string."""
    path = _evaluate_path(value, receivers, 0)
    return path if path.lower().endswith(DATA_ENDINGS) else ""


def _evaluate_path(value: Any, receivers: Receivers, depth: int) -> str:
    def evaluate(operand: Any) -> str:
        return _evaluate_path(operand, receivers, depth + 1)

    if isinstance(value, str):
        return value.replace("\\", "/")
    if depth > _MAX_DEPTH:
        return WILDCARD
    if isinstance(value, Unknown) and value.options:  # such as a default for an environment variable
        known = (path for option in options_of(value) if (path := evaluate(option)).lower().endswith(DATA_ENDINGS))
        return next(known, WILDCARD)
    if isinstance(value, Unknown) and value.origin is not None:
        if isinstance(value.origin, Items):
            operation, _, attributes = value.name.partition(")")
            paths = [*map(evaluate, value.origin)] or [WILDCARD]
            base = {JOINED: posixpath.join(*paths), CONCATENATED: "".join(paths)}.get(f"{operation})", WILDCARD)
        else:
            base, attributes = evaluate(value.origin), value.name.removeprefix(path_of(value.origin))
        return _apply_parents(base, attributes)
    if not isinstance(value, Fields):
        return WILDCARD
    name, arguments = value.callee.rpartition(".")[2], [*map(evaluate, value.arguments)]
    receiver = evaluate(receivers[id(value)][1]) if id(value) in receivers else WILDCARD
    is_path_method = receiver != WILDCARD or name == "joinpath"
    if name in _JOINS:
        return posixpath.join(*([receiver] if is_path_method else []), *arguments or [""]).rstrip("/") or WILDCARD
    if name in _KEEPS_RECEIVER or (name == "open" and is_path_method):
        return receiver
    if name == "with_name" and arguments:
        return posixpath.join(_apply_parents(receiver, ".parent"), arguments[0])
    if name == "dirname" and arguments:
        return _apply_parents(arguments[0], ".parent")
    if name in _KEEPS_ARGUMENT:
        return arguments[0] if arguments else evaluate(value.get("file"))
    return WILDCARD


def _apply_parents(path: str, attributes: str) -> str:
    """Apply `.parent` and `.parents[N]` to `path`. Any other attribute gives an unknown path."""
    if not re.fullmatch(r"(?:\.parents\[\d\]|\.parent)*", attributes):
        return WILDCARD
    for index in re.findall(r"\.parent(?:s\[(\d)\])?", attributes):
        for _ in range(int(index or 0) + 1):
            path = posixpath.dirname(path) or WILDCARD
    return path
