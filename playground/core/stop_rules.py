"""When a loop is going nowhere: it repeats itself, or learns nothing new."""

import json
import re
from collections.abc import Mapping
from typing import Any


def cycle(latest: list[list[str]], max_cycles: int) -> str:
    """Why the latest turns go in a circle, if they do. Each is a sorted list of call keys, newest first."""
    for period in (2, 3, 4) if max_cycles > 1 else ():
        span = cycle_span(max_cycles, period)
        tail = latest[:span]
        if len(tail) == span and tail[period:] == tail[:-period] and tail[1:] != tail[:-1]:
            return f"a cycle of {period} turns is starting round {max_cycles}"
    return ""


def cycle_span(max_cycles: int, period: int = 4) -> int:
    """How many turns it takes to see such a cycle."""
    return period * max(max_cycles - 1, 0) + 1


def repetition(calls: list[str], times: Mapping[str, int], max_repeats: int) -> str:
    """Why one of these calls has been made too often, if it has. `times` counts the turns that made each."""
    for call in calls if max_repeats else ():
        if times[call] >= max(max_repeats, 2):
            return f"{call.split()[0]} was called with the same arguments {times[call]} times"
    return ""


def call_key(name: str, args: Any) -> str:
    text = json.dumps(args or {}, sort_keys=True)
    return name + " " + re.sub(r"(?<=\d)\.0(?=[,\]}])", "", text)  # JSON does not tell 1 from 1.0


def essence(value: Any, asked: list[Any], is_item: bool) -> str:
    """A value without its order, the time at which it was fetched, and the query that a search repeats.

    Any other date is information: a departure, a due date, or the timestamp of one of a list's items.
    """
    fetched = r"(fetch|retriev|generat|check|request|quer[iy]|serv|cach|access|search|poll)e?d?"
    if isinstance(value, dict):
        clock = rf"(last_?)?{fetched}_?(at|on|time|date|timestamp)?|as_?of|now|took|elapsed.*|latency.*"
        clock += "" if is_item else r"|timestamp|ts|(last_?)?updated(_?at)?|current_?(date|time)+"
        echoed = asked if any(isinstance(item, list) for item in value.values()) else []
        is_time = {key: re.fullmatch(clock, key, re.IGNORECASE) and re.match(r"\d", str(value[key])) for key in value}
        value = [[key + "=", item] for key, item in value.items() if item not in echoed and not is_time[key]]
    if isinstance(value, list):
        return "[" + ",".join(sorted(essence(item, asked, is_item) for item in value)) + "]"
    return re.sub(rf"(?i)\b(as of|{fetched}( at| on)?):? \d{{4}}-\d\d-\d\d([T ]\d\d:[\d:.+Z-]*)?", "", str(value))


def facts(args: Any, result: dict[str, Any]) -> set[str]:
    """What a call has told the model: each item of the result's lists, the rest of it, and any date asked about."""
    text, asked = json.dumps(result), list(args.values()) if isinstance(args, dict) else []
    if len(text) > 100_000 or essence(result, [], False) == "[]":  # too slow to take apart, or only a time
        return {text}
    rest: dict[str, Any] = {key: [] if isinstance(value, list) else value for key, value in result.items()}
    items = [item for value in result.values() if isinstance(value, list) for item in value]
    dates = re.findall(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d)?", str(asked))  # that a day is full is news too
    return {essence(rest, asked, False), *(essence(item, asked, True) for item in items), *dates}
