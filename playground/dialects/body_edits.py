"""Changed copies of a request body. The original is never touched, and what is unchanged is shared."""

from collections.abc import Callable

from playground.core.schema import snake
from playground.core.values import Json, JsonObject, as_object
from playground.dialects.view import pointer_keys


def put(body: Json, path: str, value: Json) -> JsonObject:
    """Set a dotted camelCase path, in the spelling that the body already uses. None removes it."""
    key, _, rest = path.partition(".")
    changed = dict(as_object(body))
    if snake(key) in changed and key not in changed:
        key = snake(key)
    if rest:
        value = put(changed.get(key), rest, value) or None
    if value is None:
        changed.pop(key, None)
    else:
        changed[key] = value
    return changed


def change_at(body: Json, where: str, change: Callable[[Json], Json]) -> Json:
    return _change(body, pointer_keys(where), change)


def _change(value: Json, keys: list[str], change: Callable[[Json], Json]) -> Json:
    if not keys:
        return change(value)
    copy = value.copy()
    key = int(keys[0]) if isinstance(value, list) else keys[0]
    copy[key] = _change(value[key], keys[1:], change)
    return copy


def set_at(body: Json, where: str, value: Json) -> Json:
    return change_at(body, where, lambda _: value)


def merge_at(body: Json, where: str, members: JsonObject) -> Json:
    return change_at(body, where, lambda old: as_object(old) | members)


def remove_at(body: Json, where: str) -> Json:
    key = pointer_keys(where)[-1]

    def without(parent: Json) -> Json:
        copy = parent.copy()
        del copy[int(key) if isinstance(parent, list) else key]
        return copy

    return change_at(body, where.rpartition("/")[0], without)
