"""The fields that `--set` adds to a request. A path is kept in camelCase, and each dialect spells it its own way."""

import difflib
import re
from collections.abc import Iterator, Mapping
from numbers import Real

from playground.core.schema import camel
from playground.core.values import Json, JsonObject, parse_json
from playground.dialects import dialect_of
from playground.errors import InputError

_EXAMPLE = "Write it as --set generationConfig.topP=0.9."
_KINDS: dict[type, str] = {Real: "a number", list: 'a JSON list, such as ["END"]', dict: "a JSON object"}
_OWN_OPTIONS = {
    "contents": "the conversation is built from your prompts",
    "input": "the conversation is built from your prompts",
    "tools": "name tools, or use --builtin",
    "model": "use --model",
    "systemInstruction": "use --system or --system-file",
    "toolConfig.functionCallingConfig": "use --mode and --allow",
    "generationConfig.toolChoice": "use --mode and --allow",
    "stream": "use --stream or --no-stream",
    "previousInteractionId": "use --stateful",
}


def parse_assignment(text: str) -> tuple[str, Json]:
    """PATH=VALUE, where the value is JSON or else text."""
    path, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text}: it has no value. {_EXAMPLE}")
    try:
        return path.strip(), parse_json(value)
    except InputError:
        return path.strip(), value


def checked_fields(api: str, written: JsonObject) -> tuple[JsonObject, list[str]]:
    """The fields by their plain paths, and a warning for each that we do not know, as it may be a new one."""
    known, fields, warnings = dialect_of(api).fields, {}, []
    for path, value in _leaves(written, known, ""):
        if not _is_known(path, known):
            warnings.append(f"--set {path}: this field is not one that we know. It is sent as you wrote it.")
        holder, _, key = path.rpartition(".")
        kind = known.get(holder, {}).get(key, object)
        if value is not None and not isinstance(value, kind):
            raise InputError(f"--set {path}: its value must be {_KINDS[kind]}.")
        fields[path] = value
    return fields, warnings


def _leaves(written: JsonObject, known: Mapping[str, Mapping[str, type]], holder: str) -> Iterator[tuple[str, Json]]:
    """An object given for `generationConfig` is merged with it, rather than put in its place."""
    for key, value in written.items():
        path = holder
        for part in key.split("."):
            if not re.fullmatch(r"[^\W\d][\w-]*", part):
                advice = "Give a list whole, as JSON." if re.search(r"^\d|\[", part) else _EXAMPLE
                raise InputError(f"--set {key}: this is not a path of field names. {advice}")
            path = f"{path}.{camel(part) if path in known else part}".lstrip(".")
        if path in known and not isinstance(value, dict):
            raise InputError(f"--set {path}: it holds other fields, so name one of them. {_EXAMPLE}")
        yield from _leaves(value, known, path) if path in known else [(path, value)]


def _is_known(path: str, known: Mapping[str, Mapping[str, type]]) -> bool:
    """Raises InputError where the path is plainly a mistake."""
    for owned, advice in _OWN_OPTIONS.items():
        if f"{path}.".startswith(f"{owned}."):
            raise InputError(f"--set {path}: playground writes this field itself: {advice}.")
    holder = max((each for each in known if not each or path.startswith(f"{each}.")), key=len)
    key, _, below = path.removeprefix(holder).lstrip(".").partition(".")
    if key in known[holder]:
        if below and known[holder][key] is not dict:
            raise InputError(f"--set {path}: {key} has no fields of its own. Give it a value.")
        return True
    everywhere = {name.lower(): f"{place}.{name}".lstrip(".") for place in known for name in known[place]}
    everywhere |= {name.lower(): f"{holder}.{name}".lstrip(".") for name in known[holder]}
    if close := difflib.get_close_matches(key.lower(), everywhere, n=1, cutoff=0.75 if len(key) < 6 else 0.85):
        meant = f"{everywhere[close[0]]}.{below}".rstrip(".")
        raise InputError(f"--set {path}: the request has no such field. Did you mean {meant}?")
    if not holder:
        raise InputError(f"--set {path}: the request has no field {key}. It has: {', '.join(known[''])}.")
    return False
