"""Choosing which of a program's values are examined as requests, tools and turns."""

import re
from typing import Any

from playground.doctor.evidence import LINES_PER_FILE, SENDS
from playground.doctor.program import ONLY_LOOKS, OWN_OBJECT, Program, options_of, path_of, within
from playground.doctor.shown_values import Fields, Items, as_many
from playground.doctor.source.coverage import find_tools_arguments
from playground.doctor.source.tracing import role_of
from playground.inputs.pastes.shapes import is_turn

_KEEPS_OR_SENDS_TURN = re.compile(rf"{ONLY_LOOKS}|{SENDS.pattern}|send(?:_?[cC]lient_?[cC]ontent)?$|\(not followed\)")


def list_containers(program: Program) -> list[Fields | Items]:
    """Return the objects and lists to examine, each before those inside it."""
    # The reader of source makes a container after those inside it.
    made = [item.value for item in reversed(program.made)]
    excluded_ids = {*map(id, program.taken_apart), *map(id, _find_diverted_turns(program))}
    excluded_ids.update(map(id, _find_alternative_turns(made)))
    return [value for value in (*made, *_find_imported_tools(program, made)) if id(value) not in excluded_ids]


def _find_imported_tools(program: Program, made: list[Any]) -> list[Fields | Items]:
    """Return the containers that other modules and data files contribute to the program's tools."""
    arguments = Items(members=[argument.value for argument in find_tools_arguments(program)])
    made_ids = {*map(id, made)}
    reachable = within(arguments, stops_at=lambda value: path_of(value).startswith(OWN_OBJECT))
    containers = (value for value in reachable if isinstance(value, Fields | Items) and id(value) not in made_ids)
    return [value for value in containers if value.line >= LINES_PER_FILE and not path_of(value).startswith(OWN_OBJECT)]


def _find_alternative_turns(made: list[Any]) -> list[Fields]:
    """Return the turns that a converter builds around one part, in a branch for each role. Only one branch runs."""
    turns = [value for value in made if isinstance(value, Fields) and role_of(value)]
    part_ids = [{id(part) for part in as_many(turn.get("parts")) if isinstance(part, Fields)} for turn in turns]
    ids_by_role: dict[str, set[int]] = {"user": set(), "model": set()}
    for turn, ids in zip(turns, part_ids, strict=True):
        ids_by_role.get(role_of(turn), set()).update(ids)
    shared_ids = ids_by_role["user"] & ids_by_role["model"]
    return [turn for turn, ids in zip(turns, part_ids, strict=True) if ids & shared_ids]


def _find_diverted_turns(program: Program) -> list[Any]:
    """Return the turns that go only to code which is not shown, such as a framework's event, and their parts."""
    objects = [made.value for made in program.made if isinstance(made.value, Fields)]
    calls = (value for value in objects if value.callee and not _KEEPS_OR_SENDS_TURN.search(value.callee))
    arguments = (
        option for call in calls for value in (*call.arguments, *call.values()) for option in options_of(value)
    )
    turns = {id(value): value for value in arguments if isinstance(value, Fields) and "parts" in value}
    if not turns:
        return []
    kept = [write.value for write in program.writes if not write.key]
    kept += (item for made in program.made if isinstance(made.value, Items) for item in made.value)
    kept += (item for value in objects if SENDS.search(value.callee) for item in (*value.arguments, *value.values()))
    kept_ids = {id(option) for value in kept for option in options_of(value)}
    diverted = [turn for turn_id, turn in turns.items() if turn_id not in kept_ids and is_turn(turn)]
    parts = (
        option
        for turn in diverted
        for parts in options_of(turn["parts"])
        if isinstance(parts, Items)
        for part in parts
        for option in options_of(part)
    )
    return [*diverted, *parts]
