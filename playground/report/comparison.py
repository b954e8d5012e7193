"""Differences between requests, and between branches."""

import difflib
from collections.abc import Iterator
from itertools import zip_longest

from playground.core.session import Node, Session, back_from, latest_prompt, replies_of, shared_length
from playground.core.state import State
from playground.core.values import compact, pretty
from playground.core.wording import clip, count
from playground.dialects.requests import Request, difference
from playground.report.decisions import next_text
from playground.report.lines import BLANK, Item, Line, cut, line, plain
from playground.report.rows import describe
from playground.report.timeline import Row, RowKind, Timeline
from playground.report.wrapping import wrap

_STYLES = {"+": "ok", "-": "error", "@": "muted"}
_MOST_LINES = 20_000  # difflib slows with the square of this


def diff_items(before: str, after: str, old_name: str, new_name: str) -> Iterator[Item]:
    old, new = before.split("\n"), after.split("\n")
    if before == after:
        yield line(("No difference.", "muted"))
    for text in difflib.unified_diff(old[:_MOST_LINES], new[:_MOST_LINES], old_name, new_name, lineterm=""):
        yield line((text, _STYLES.get(text[:1], "")))
    if max(len(old), len(new)) > _MOST_LINES:
        yield line((f"Only the first {_MOST_LINES:,} lines are compared.", "warn"))


def request_diff(old: Request, new: Request, old_name: str, new_name: str) -> Iterator[Item]:
    shared = max(difference(old, new)[0] - 1, 0)  # the history that both begin with is left out
    before, after = (
        pretty({"model": each.model} | each.with_history(each.history[shared:]).body) for each in (old, new)
    )
    return diff_items(before, after, old_name, new_name)


def branch_tree(session: Session) -> list[tuple[str, Line]]:
    """Each branch under the earlier one with which it shares most."""
    owners: dict[int, str] = {}
    children: dict[str | None, list[str]] = {}
    own_steps: dict[str, list[Node]] = {}
    for name, tip in session.branches.items():
        own_steps[name], parent = [], None
        for node in back_from(tip):
            if parent := owners.get(node.id):
                break
            owners[node.id] = name
            own_steps[name].append(node)
        children.setdefault(parent, []).append(name)
    rows, pending = [], [(name, "", "") for name in reversed(children.get(None, []))]
    while pending:
        name, prefix, joint = pending.pop()
        _, prompt = latest_prompt(session.branches[name])
        mark = ("● ", "accent") if name == session.branch else ("○ ", "muted")
        about_it = prompt.text if prompt else "a Live session" if session.state_of(name).socket else ""
        facts = f"  {count(len(own_steps[name]), 'step')} of its own · {clip(about_it, 40)}"
        rows.append((name, line((prefix[-30:] + joint, "muted"), mark, (name, "strong"), (facts, "muted"))))
        below, indent = children.get(name, []), prefix[-30:] + {"├ ": "│ ", "└ ": "  "}.get(joint, "")
        pending += [(child, indent, "└ " if child == below[-1] else "├ ") for child in reversed(below)]
    return rows


def _fitted(spans: Line, width: int) -> Line:
    spare = width - len(plain(spans))
    return [*spans, (" " * spare, "")] if spare >= 0 else [*cut(spans, 0, width - 1), ("…", "muted")]


def side_by_side(session: Session, first: str, second: str, width: int) -> Iterator[Item]:
    half = max((width - 3) // 2, 20)

    def pair(left: list[Line], right: list[Line]) -> Iterator[Item]:
        for one, other in zip_longest(left, right, fillvalue=BLANK):
            yield [*_fitted(one, half), (" │ ", "muted"), *_fitted(other, half)]

    def texts(text: str, style: str = "") -> list[Line]:
        return [line((each, style)) for each in wrap(text, half, 8)]

    paths = session.path(first), session.path(second)
    states = session.state_of(first), session.state_of(second)
    shared = shared_length(*paths)
    rule = line(("─" * half + "─┼─" + "─" * half, "muted"))
    yield from pair(texts(first, "accent"), texts(second, "accent"))
    yield rule
    # A save reaches the old branch too, so each is compared as it stood at its last request.
    asked = [replies[-1][0].before if (replies := replies_of(path[shared:])) else None for path in paths]
    differences = list(_differences(asked[0] or states[0], asked[1] or states[1]))
    for name, one, other in differences:
        yield from pair(texts(f"{name}: {one}", "warn"), texts(f"{name}: {other}", "warn"))
    if differences:
        yield rule
    parted = paths[0][shared - 1].id if shared else -1
    left, right = ([each for row in _rows_after(path, parted) for each in describe(row, half)] for path in paths)
    yield from pair(left, right)
    yield rule
    before = paths[0][shared - 1].state.tokens if shared else 0
    left, right = (
        texts(next_text(state)) + texts(f"{count(state.tokens - before, 'token')} since they part", "muted")
        for state in states
    )
    yield from pair(left, right)


def _rows_after(path: list[Node], parted: int) -> list[Row]:
    timeline = Timeline()
    timeline.update(path[-1] if path else None)
    return [
        row for row in timeline.rows if (last := row.end or row.node) and last.id > parted and row.kind != RowKind.NEXT
    ]


def _differences(first: State, second: State) -> Iterator[tuple[str, str, str]]:
    for name, first_value in first.settings.as_changes().items():
        if first_value != (second_value := getattr(second.settings, name)):
            yield name, compact(first_value), compact(second_value)
    for name in dict.fromkeys([*first.tools, *second.tools]):
        tools = (state.tools.get(name) for state in (first, second))
        one, other = (tool.declaration if tool and tool.enabled else {} for tool in tools)
        if not (one and other) and one != other:
            yield name, "declared" if one else "not declared", "declared" if other else "not declared"
            continue
        for key in dict.fromkeys([*one, *other]):
            if one.get(key) != other.get(key):
                yield f"{name} {key}", compact(one.get(key)), compact(other.get(key))
