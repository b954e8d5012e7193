"""What a program does to its values, as far as it can be known without running it. When in doubt, it is unknown."""

from collections.abc import Iterable
from typing import Any

from playground.doctor.program import OWN_OBJECT, options_of, path_of, within
from playground.doctor.shown_values import Fields, Items, Unknown

UNKNOWN = Unknown()
_MOST_OPTIONS = 8
_LONGEST_PATH = 300


def either(values: Iterable[Any]) -> Any:
    """Past a few options, the rest are kept only as what an unknown value was made from."""
    options = {
        (type(each), each.name if isinstance(each, Unknown) else each) if _is_plain(each) else id(each): each
        for value in values
        for each in options_of(value)
    }
    kept = [*options.values()]
    if len(kept) > _MOST_OPTIONS:
        rest = Fields()
        rest.arguments, rest.is_partial = kept[_MOST_OPTIONS - 1 :], True
        kept[_MOST_OPTIONS - 1 :] = [Unknown("(another)", origin=rest)]
    return kept[0] if len(kept) == 1 else Unknown(options=tuple(kept))


def _is_plain(value: Any) -> bool:
    """Two that look alike are the same."""
    if isinstance(value, Unknown):
        return not (value.origin or value.definition)
    return not isinstance(value, Fields | Items)


def beyond(value: Any, step: str) -> Unknown:
    """What lies one step further along an unknown value's path."""
    origin = value.origin if isinstance(value, Unknown) else value if isinstance(value, Fields | Items) else None
    return Unknown((path_of(value) + step)[-_LONGEST_PATH:], origin=origin)


def member(value: Any, key: str) -> Any:
    def of_one(each: Any) -> Any:
        return each[key] if isinstance(each, Fields) and key in each else beyond(each, f".{key}")

    if isinstance(value, Unknown) and value.options:
        return either(of_one(each) for each in value.options if each is not None)
    return of_one(value)


def item(value: Any, index: int | None = None) -> Any:
    """With no index, any of its items."""

    def of_one(each: Any) -> Iterable[Any]:
        if not isinstance(each, Items):
            return [beyond(each, "[*]" if index is None else f"[{index}]")]
        is_certain = index is not None and not each.is_partial and -len(each) <= index < len(each)
        return [each[index or 0]] if is_certain else each[-_MOST_OPTIONS * 4 :]

    return either(found for each in options_of(value) if each is not None for found in of_one(each))


def is_declaration_table(value: Any) -> bool:
    """Return whether `value` is a list of declarations, in Gemini's form or in another API's."""
    keys = {"description", "parameters", "function", "inputSchema"}
    return isinstance(value, Items) and all(isinstance(row, Fields) and row.keys() & keys for row in value)


def holds_declaration(container: Items | Fields) -> bool:
    members = container.values() if isinstance(container, Fields) else container
    return any(is_declaration_table(Items(members=[member])) for member in members)


def extend(items: Items, more: Any) -> None:
    options = [each for each in options_of(more) if each is not None]
    if len(options) == 1 and isinstance(options[0], Items) and len(items) + len(options[0]) < 2000:
        items += options[0]
        items.is_partial = items.is_partial or options[0].is_partial
    else:
        items += options_of(item(more))
        items.is_partial = True


def merge(fields: Fields, more: Any) -> None:
    if isinstance(more, Fields) and more.callee in ("", "dict", "frozendict"):
        for key, value in more.items():
            fields.put(key, value, more.lines[key])
        fields.is_partial = fields.is_partial or more.is_partial
    else:
        fields.arguments.append(beyond(more, ""))
        fields.is_partial = True


def change(target: Fields, key: str, value: Any, line: int) -> None:
    """The object may be used both before and after, so either value may be the one that counts."""
    is_first = target.callee.startswith(OWN_OBJECT) and target.get(key) is None
    target.put(key, value if is_first else either([target.get(key, UNKNOWN), value]), line)


def forget(value: Any) -> None:
    """Something is taken out of it that we cannot follow, perhaps at every depth, as when a schema is cleaned."""
    for each in [*within(value, stops_at=path_of)]:
        if isinstance(each, Fields) and not each.callee:
            each.arguments += each.values()
            each.clear()
            each.is_partial = True
