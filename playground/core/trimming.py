"""Cutting a large result down to size. Exported scripts carry these functions, so they use plain values only."""

import bisect
import json
from collections import Counter
from typing import Any


def size_of(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def trimmed(result: dict[str, Any], limit: int) -> dict[str, Any]:
    """As much of the result as fits in `limit` bytes of JSON, with a note that says what was left out."""
    if (size := size_of(result)) <= limit:
        return result
    note_key = "trimmed"
    while note_key in result:
        note_key += "_"

    def keeping(most: int) -> dict[str, Any]:
        left_out = Counter[tuple[str, str]]()
        kept = cut(result, most, "", left_out)
        # What is gone matters more than what is shortened, and the outer parts more than the inner.
        order = sorted(left_out, key=lambda each: (each[1] == "characters", each[0].count(".") + each[0].count("[")))
        places = [f"{left_out[path, unit]} {unit} of {path[:60]}" for path, unit in order[:5]]
        others = ["parts of other fields"] if len(left_out) > len(places) else []
        return {**kept, note_key: f"The whole result had {size} bytes. Left out: {'; '.join(places + others)}."}

    too_many = 1
    while size_of(keeping(too_many)) <= limit:
        too_many *= 2
    too_many = bisect.bisect(range(too_many), limit, key=lambda n: size_of(keeping(n)))
    if too_many == 0:
        return {note_key: f"The whole result had {size} bytes. All of it was left out."}
    return keeping(too_many - 1)


def cut(value: Any, most: int, path: str, left_out: Counter[tuple[str, str]]) -> Any:
    """Each list keeps its first `most` items. Texts and fields are kept more freely, so that the items stay of use."""
    if isinstance(value, str):
        is_token = most > 0 and len(value) <= 2000 and " " not in value  # half of one would be wrong
        if is_token or len(value) <= (length := 100 + 40 * most):
            return value
        left_out[path, "characters"] += len(value) - length
        return value[:length] + "…"
    if isinstance(value, list):
        if len(value) > most:
            left_out[path, "items"] += len(value) - most
        return [cut(item, most, f"{path}[]", left_out) for item in value[:most]]
    if not isinstance(value, dict):
        return value
    records = [key for key, item in value.items() if isinstance(item, dict | list)]
    fields = [key for key, item in value.items() if not isinstance(item, dict | list)]
    is_table = len(records) > 12  # then its records are cut as a list's are
    dropped = {*(records[most:] if is_table else ()), *fields[10 + 10 * most :]} - {"error"}
    if dropped:
        left_out[path or "the result", "keys"] += len(dropped)
    kept = {}
    for key in (key for key in value if key not in dropped):
        name = "*" if is_table and isinstance(value[key], dict | list) else key
        kept[key] = cut(value[key], most, f"{path}.{name}".lstrip("."), left_out)
    return kept
