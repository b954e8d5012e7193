"""The calls that a drill makes. A program really runs them, so each is one that the user has named.

Where a drill needs a bad call, it keeps every value that was named. Leaving an argument out could widen what a tool
does, as when a missing filter matches every row.
"""

from collections.abc import Iterable, Sequence

from playground.core.reading import Call
from playground.core.schema import example, schema_of
from playground.core.values import Json, JsonObject, as_text, compact, parse_json
from playground.core.wording import clip
from playground.drill.records import Named
from playground.errors import InputError

UNKNOWN_TOOL = "playground_no_such_tool"


def parse_named(texts: Iterable[str]) -> list[Call]:
    named = []
    for text in texts:
        name, is_assigned, arguments = (each.strip() for each in text.partition("="))
        try:
            args = parse_json(arguments) if is_assigned else None
        except InputError as error:
            raise InputError(f"the arguments of {clip(name, 60)} are {error}") from None
        if not name or not isinstance(args, dict):
            raise InputError(
                f"""write a call as NAME=JSON, as in check_stock={{"title": "Dune"}}, and not as {clip(text, 80)}"""
            )
        named.append(Call(name, args))
    return named


def written(call: Call) -> str:
    return f"{call.name}={compact(call.args)}"


def value_texts(call: Call) -> list[str]:
    """Its arguments as they would stand in other text, if they are long enough to be known there."""
    return [text for value in call.args.values() if len(text := compact(value).strip('"')) > 2]


def example_call(declaration: JsonObject) -> Call:
    return Call(as_text(declaration.get("name")), example(schema_of(declaration)) or {})


def first(named: Named) -> Sequence[Call]:
    return named[:1]


def second(named: Named) -> Sequence[Call]:
    return named[1:2] or named[:1]


def several(named: Named) -> Sequence[Call]:
    return named if len(named) > 1 else [*named, *named]


def without_arguments(named: Named) -> Sequence[Call]:
    return [call for call in named if not call.args][:1]


def unknown(named: Named) -> Sequence[Call]:
    """A program that ignores the name then runs a call that was named, and not its tool with no arguments."""
    return [Call(UNKNOWN_TOOL, named[0].args)]


def known_and_unknown(named: Named) -> Sequence[Call]:
    return [*first(named), *unknown(named)]


def with_an_extra_argument(named: Named) -> Sequence[Call]:
    return [named[0]._replace(args=named[0].args | {"playground_note": "not declared"})]


def with_a_wrong_type(named: Named) -> Sequence[Call]:
    call = next(each for each in named if each.args)
    # The text "false" is true to most languages, so a boolean is changed only if there is nothing else.
    key = min(call.args, key=lambda each: isinstance(call.args[each], bool))
    return [call._replace(args=call.args | {key: _retyped(call.args[key])})]


def _retyped(value: Json) -> Json:
    if isinstance(value, bool):
        return int(value)
    return [value] if isinstance(value, str) else compact(value)
