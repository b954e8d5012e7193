"""What changed in the tools and the instruction, word by word.

Removed words stand as [-old-] and added ones as {+new+}, so that a change can be read without colour too.
"""

import difflib
from collections.abc import Iterator

from playground.core.state import State
from playground.core.values import Json, compact
from playground.core.wording import clip

_CONTEXT = 6  # unchanged words on each side of a change
_MOST_WORDS = 5000  # difflib slows with the square of this
_MOST_CHANGES = 20
_NOT_SHOWN = ("parameters", "parametersJsonSchema", "parameters_json_schema", "properties")


def word_diff(before: str, after: str) -> str:
    old, new = before.split(), after.split()
    if old == new:
        return "only its spacing changed"
    if max(len(old), len(new)) > _MOST_WORDS:
        return f"[-{clip(before)}-] {{+{clip(after)}+}}"
    words: list[str] = []
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if kind == "equal":
            head = removed[:_CONTEXT] if words else []
            tail = removed[-_CONTEXT:] if (old_end, new_end) != (len(old), len(new)) else []
            words += removed if len(removed) <= len(head) + len(tail) + 1 else [*head, "…", *tail]
            continue
        if removed:
            words.append(f"[-{' '.join(removed)}-]")
        if added:
            words.append(f"{{+{' '.join(added)}+}}")
    return " ".join(words)


def changes_between(before: State, after: State) -> list[str]:
    """A line for the instruction, and for each part of a declaration, that is not as it was."""
    changes = changes_in("instruction", before.settings.system, after.settings.system)
    for name, tool in after.tools.items() if before.tools is not after.tools else ():
        if name in before.tools:
            changes += changes_in(name, before.tools[name].declaration, tool.declaration)
    return first_few(changes)


def changes_in(subject: str, before: Json, after: Json) -> list[str]:
    """A line for each leaf that differs, labelled by its path from `subject`."""
    if before == after:
        return []
    old, new, changes = dict(_leaves(before)), dict(_leaves(after)), []
    for path in (path for path in old | new if old.get(path) != new.get(path)):
        label = ".".join([subject, *(key for key in path if key not in _NOT_SHOWN)]).removesuffix(".description")
        changes.append(f"{label}: {word_diff(old.get(path, ''), new.get(path, ''))}")
    return changes


def first_few(changes: list[str]) -> list[str]:
    left_out = len(changes) - _MOST_CHANGES
    return [*changes[:_MOST_CHANGES], f"and {left_out} more changes"] if left_out > 0 else changes


def _leaves(value: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    else:
        yield path, value if isinstance(value, str) else compact(value)
