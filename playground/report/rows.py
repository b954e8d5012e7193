"""What each row of the timeline says."""

import shlex
from collections.abc import Collection

from playground.core.kinds import Origin, Outcome
from playground.core.loop import next_action
from playground.core.reading import Piece
from playground.core.session import state_at
from playground.core.state import State
from playground.core.steps import (
    Command,
    Configure,
    Declare,
    LiveStep,
    Note,
    Pin,
    Prompt,
    Reply,
    Shorten,
    Step,
    Tamper,
    Tool,
)
from playground.core.values import Json, preview
from playground.core.wording import clip, count, names
from playground.report.call_rows import (
    BY_HAND,
    arguments,
    call_lines,
    edit_line,
    provenance,
    result_line,
    summary_outcome,
)
from playground.report.changes import coloured
from playground.report.decisions import action_text
from playground.report.lines import Line, Span, line, seconds
from playground.report.markdown import has_markup, rendered
from playground.report.timeline import Row, RowKind
from playground.report.wrapping import GUTTER, INDENT, width_of, with_tail, wrap
lazy from playground.report.live_entries import entries

_MOST_ANSWER_LINES, _MOST_OTHER_LINES = 5000, 14
_LIVE_GUTTER = 7  # a Live session's rows have words in place of marks
_NO_MARK, _ASIDE = ("", ""), ("·", "muted")


def _piece(row: Row) -> Piece | None:
    pieces = row.reply.reading.pieces if row.reply and row.kind == RowKind.PIECE else ()
    return pieces[row.position] if row.position < len(pieces) else None


def _gutter(row: Row) -> int:
    return _LIVE_GUTTER if row.kind is RowKind.LIVE else GUTTER


def body_lines(row: Row, width: int, whole: bool = False) -> list[str]:
    """A thought is folded to one line, unless the text is wanted `whole`."""
    piece, room = _piece(row), width - _gutter(row)
    if whole or (row.kind == RowKind.STEP and row.node is not None and isinstance(row.node.step, Note)):
        return wrap(row.text, room, None)
    if piece and piece.kind == "thought":
        return wrap(clip(row.text[:1000].replace("**", ""), room), room, 1)
    return wrap(row.text, room, _MOST_ANSWER_LINES if piece else _MOST_OTHER_LINES)


def height(row: Row, width: int) -> int:
    """The number of lines that `describe` gives, without making them where that can be helped."""
    if row.kind == RowKind.CALL and row.call and row.call.result is None or _as_markdown(row, width):
        return len(describe(row, width))
    return len(body_lines(row, width)) if row.text else 1


def _as_markdown(row: Row, width: int) -> list[Line]:
    piece = _piece(row)
    return rendered(row.text, width - GUTTER) if piece and piece.kind == "text" and has_markup(row.text) else []


def summary_of(rows: list[Row], width: int) -> Line:
    """What a folded cell shows under its prompt."""
    calls = [row.call for row in rows if row.kind == RowKind.CALL and row.call]
    marks = {provenance(row.reply) for row in rows if row.kind == RowKind.REPLY and row.reply}
    results = [call.result for call in calls if call.result]
    unusual = (each for each in results if each.origin in BY_HAND or (each.origin != Outcome.RAN and each.failed))
    marks |= {str(each.origin) for each in unusual}
    marks |= {"shortened" for call in calls if call.shortened}
    marks |= {"edited" for call in calls if call.edited_args is not None}
    marks |= {"differs"} if any(row.kind is RowKind.CHANGE for row in rows) and "replayed" in marks else set()
    labels = "".join(f"{mark} · " for mark in sorted(marks) if mark)
    last = next((row.text for row in reversed(rows) if row.kind in (RowKind.PIECE, RowKind.WARNING) and row.text), "")
    called = f"{names(dict.fromkeys(call.call.name for call in calls), 3)} · " if calls else ""
    room = max(width - GUTTER - len(labels), 8)
    return line(("   ▸ ", "muted"), (labels, "warn"), (clip(called + last, room), "muted"))


def describe(
    row: Row, width: int, running: Collection[int] = (), whole: bool = False, is_selected: bool = False
) -> list[Line]:
    """`running` are the positions of the calls that run now."""
    if call := row.call:
        state = state_at(row.end)
        if row.kind is RowKind.CALL:
            return call_lines(call, state, width, call.position in running)
        result = call.sent_result
        return [
            result_line(state, call, result, width) if result and row.kind is RowKind.RESULT else edit_line(call, width)
        ]
    if row.is_folded and row.reply:
        return [_describe_auxiliary(row.reply, width)]
    if row.kind is RowKind.REPLY and row.reply:
        return [_between_turns(row, row.reply, width, whole or is_selected)]
    if row.kind == RowKind.CHANGE:
        return [[(INDENT, ""), *spans] for spans in coloured(body_lines(row, width, whole))]
    if markdown := [] if whole else _as_markdown(row, width):
        return [[(INDENT, ""), *spans] for spans in markdown]
    (mark, mark_style), style, spans = _parts(row)
    head = (mark.ljust(_LIVE_GUTTER) if row.kind is RowKind.LIVE else f"{mark} ".rjust(GUTTER), mark_style)
    if not row.text:
        return [[head, *spans]]
    lines = [line(" " * _gutter(row), (text, style)) for text in body_lines(row, width, whole)]
    lines[0][0] = head
    lines[-1] += spans
    return lines


def _describe_auxiliary(reply: Reply, width: int) -> Line:
    reading, label = reply.reading, provenance(reply)
    content = reading.text[:1000] or " ".join(preview(call.args, 200) for call in reading.calls)
    text = clip(f"auxiliary request: {content}", max(width - GUTTER - len(label) - 3, 8))
    return with_tail(
        line(("▸ ".rjust(GUTTER), "muted"), (text, "muted")), line((label, "warn")) if label else [], width
    )


def _between_turns(row: Row, reply: Reply, width: int, with_facts: bool) -> Line:
    """The line that opens a reply. It is empty, unless something about the reply is out of the ordinary."""
    reading, is_tampered = reply.reading, row.node is not None and row.node.before.tamper
    marks = [
        provenance(reply),
        "tampered" if is_tampered else "",
        "incomplete" if reading.incomplete and reading.pieces else "",
    ]
    labels = line((" · ".join(filter(None, marks)), "warn")) if any(marks) else []
    left = line(INDENT, (clip(row.agent, 30), "accent"))
    if with_facts and (facts := _facts(reply)):
        room = width - width_of([*left, *labels]) - len("   · ")
        labels = [(clip(facts, max(room, 8)) + (" · " if labels else ""), "muted"), *labels]
    return with_tail(left, labels, width)


def _facts(reply: Reply) -> str:
    reading = reply.reading
    ending = reply.fault or (f"HTTP {reply.status}" if reply.status >= 300 else reading.finish)
    facts = [
        ending if reply.origin is not Origin.HISTORY else "",
        seconds(reply.seconds) if reply.seconds else "",
        count(reading.usage.total, "token") if reading.usage.total else "",
        reading.model.removeprefix("gemini-"),
    ]
    return " · ".join(filter(None, facts))


def _parts(row: Row) -> tuple[Span, str, Line]:
    """The mark, the style of the row's text, and what follows it."""
    if row.kind is RowKind.NOW:
        return _NO_MARK, action_text(next_action(state_at(row.node)))[1], []
    if row.kind is RowKind.NEXT:
        return _NO_MARK, "warn", []
    if row.kind in (RowKind.WARNING, RowKind.DOCTOR):
        failed = row.kind == RowKind.WARNING and row.end is not None and row.end.state.failure is not None
        style = "error" if failed else "warn"
        return ("!", style), style, []
    if row.kind == RowKind.PIECE and row.reply:
        return _describe_piece(_piece(row), row.reply)
    assert row.node
    if isinstance(row.node.step, LiveStep):
        entry = entries(row.node.step)[row.position]
        return (entry.label, entry.label_style), entry.style, []
    if row.is_relayed:
        to_whom = f" to {clip(row.agent, 30)}" if row.agent else ""
        return ("▸", "muted"), "", line((f"context handed{to_whom} by the program", "muted"))
    mark, style, spans = _step(row.node.step, row.node.before)
    return (f"{row.position} ›", mark[1]) if row.position else mark, style, spans


def _describe_piece(piece: Piece | None, reply: Reply) -> tuple[Span, str, Line]:
    if piece is None:
        return _aside(f"Sources: {names(reply.reading.sources, 3)}")
    if piece.kind in ("text", "thought"):
        return (("▸", "thought"), "thought", []) if piece.kind == "thought" else (_NO_MARK, "", [])
    if piece.call:
        state = "not run" if piece.call.whole else "incomplete"
        called = line((clip(piece.call.name), "strong"), f"({arguments(piece.call.args, 60)})  ")
        return _NO_MARK, "", line(("✗ ", "error"), *called, (state, "error"))
    return _aside(f"{'part' if piece.kind == 'unknown' else piece.kind}: {piece.text}")


def _aside(text: str) -> tuple[Span, str, Line]:
    return _ASIDE, "", line((clip(text, 300), "muted"))


def _step(step: Step, before: State) -> tuple[Span, str, Line]:
    match step:
        case Prompt():
            notes = [(f"  [{media}]", "accent") for media in step.media]
            if step.origin in (Origin.EDITED, Origin.LOOP):
                notes.append(("  edited" if step.origin is Origin.EDITED else "  said by the loop", "warn"))
            return ("›", "ok"), "strong", notes
        case Configure():
            values = {key: list(value) if key == "phases" else value for key, value in step.changes.items()}
            return _aside(
                "Set " + " · ".join(f"{key.replace('_', ' ')} {_setting(each)}" for key, each in values.items())
            )
        case Declare():
            return _aside(_declared(step, before))
        case Tamper():
            return ("!", "error"), "", line((f"Tampered: {clip(step.why, 300)}", "error"))
        case Pin():
            return ("✎", "warn"), "", line(("The request was rewritten: its tab shows how", "warn"))
        case Note():
            return ("!", "warn"), "warn", []
        case Shorten(reply=Reply() as reply):
            return _ASIDE, "", line((f"Summary: {summary_outcome(step, reply, before)}", "warn"))
        case Command():
            return _aside(f"Ran {shlex.join(step.words)}")
        case _:
            raise AssertionError("this step has no row of its own")


def _setting(value: Json) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        value = [f"{path}={preview(item, 30)}" for path, item in value.items()]
    if value in (None, ""):
        return "none"
    return clip(names(value) if isinstance(value, list | tuple) else str(value), 60)


def _declared(step: Declare, before: State) -> str:
    new = [tool.name for tool in step.tools if tool.name not in before.tools]
    changed = [_tool_change(before.tools[tool.name], tool) for tool in step.tools[:20] if tool.name in before.tools]
    parts = [f"{count(len(new), 'tool')}: {names(new, 12)}", *changed] if new else changed
    if step.removed:
        parts.append(f"removed {names(step.removed)}")
    says_origin = step.origin in (Origin.RELOADED, Origin.RESTORED, Origin.FIXED)
    return " · ".join(parts) + (f" ({step.origin})" if says_origin else "")


def _tool_change(old: Tool, new: Tool) -> str:
    changes = (
        (old.declaration != new.declaration, "declaration changed"),
        (old.enabled != new.enabled, "on" if new.enabled else "off"),
        (old.read_only != new.read_only, "read-only" if new.read_only else "writes"),
        (old.always_approve != new.always_approve, "always approved" if new.always_approve else "asks first"),
        (old.fake != new.fake, "not faked" if new.fake is None else "always faked"),
        (old.retries != new.retries, f"retries {new.retries}"),
        (old.source != new.source, "code attached"),
        (old.bound != new.bound, f"bound {names(new.bound) or 'nothing'}"),
    )
    return f"{new.name} " + ", ".join(text for differs, text in changes if differs)
