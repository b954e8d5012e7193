"""The timeline: the current branch, then what is arriving, then what comes next."""

import math
import time
from collections.abc import Iterator

from playground.core.controller_status import Operation
from playground.core.loop import Action, Decide, Idle, Run, Stop
from playground.core.oversize import summaries_due
from playground.core.state import Turn
from playground.core.values import compact
from playground.core.wording import clip, count
from playground.emulator.scenarios import SCENARIOS
from playground.host.secrets import scrub
from playground.report.call_rows import arguments
from playground.report.decisions import is_news, next_text
from playground.report.lines import BLANK, Line, line
from playground.report.rows import body_lines, describe, height, summary_of
from playground.report.timeline import Row, RowKind, Timeline
from playground.report.wrapping import INDENT, wrap
from playground.ui.view_state import Status
from playground.ui.widgets.row_list import RowList

_OPEN_CELLS, _FOLDED_HEIGHT = 2, 3


class TimelinePane(RowList):
    def __init__(self) -> None:
        super().__init__("timeline")
        self.model = Timeline()
        self.warning = ""  # the doctor's word on the request that waits
        self._tail: list[Row] = [Row(RowKind.NOW, None)]
        self._action: Action = Idle()
        self._open_turn: Turn | None = None
        self._running_calls = frozenset[int]()
        self._opened = range(0)  # the cell that the cursor is in
        self._folded_until = 0  # the row at which the last cells begin, which never fold

    @property
    def row(self) -> Row:
        return self.row_at(self.cursor)

    @property
    def at_end(self) -> bool:
        return self.cursor >= len(self.model.rows)

    def row_at(self, index: int) -> Row:
        rows = self.model.rows
        return rows[index] if index < len(rows) else self._tail[min(index - len(rows), len(self._tail) - 1)]

    def row_count(self) -> int:
        return len(self.model.rows) + len(self._tail)

    @property
    def enter_label(self) -> str:
        if self.row.kind is RowKind.OFFER and self.has_focus:
            return "play"
        return "inspect" if self.has_focus and not self.at_end else ""

    def show(self, status: Status, everything: bool = False) -> None:
        following, was_on_offer = self.at_end, self.row.kind is RowKind.OFFER
        self._action, self._open_turn = status.controller.action, status.state.open_turn
        self._running_calls = status.activity.running if status.activity else frozenset()
        kept = self.model.update(status.tip, everything)
        notes = (
            (RowKind.DOCTOR, self.warning and f"Doctor: {self.warning}"),
            (RowKind.PROBLEM, scrub(status.source_problem)),
        )
        self._tail = [*_arriving(status), *(Row(kind, None, text=text) for kind, text in notes if text)]
        self._tail += [*_after_no_call(status), *_standing_edits(status)]
        self._tail += _offers(status) or [Row(RowKind.NOW, status.tip, text=_happening(status))]
        folded_until = self.model.cells[-_OPEN_CELLS] if len(self.model.cells) > _OPEN_CELLS else 0
        kept = kept if folded_until == self._folded_until else min(kept, folded_until, self._folded_until)
        self._folded_until = folded_until
        self._opened = self.model.cell_at(self._opened.start) if self._opened else range(0)
        self.lay_out(kept)
        if following and self._tail[-1].kind is not RowKind.OFFER:
            self.go_to_end()
        elif following and not was_on_offer:
            self.move_to(self.row_count() - len(SCENARIOS))

    def move_to(self, index: int) -> None:
        before, self._opened = self._opened, self.model.cell_at(max(min(index, self.row_count() - 1), 0))
        for cell in (before, self._opened) if before.start != self._opened.start or not before else ():
            if cell.start < self._folded_until:
                self.measure_again(cell)
        self._drawn.clear()  # a reply shows its figures only under the cursor
        super().move_to(index)

    def _is_folded(self, index: int) -> bool:
        return index < self._folded_until and index >= self.model.cells[0] and index not in self._opened

    def go_to_end(self) -> None:
        self.move_to(self.row_count() - 1)

    def go_to_action(self) -> None:
        """To the first call that waits, or else to the end."""
        if isinstance(self._action, Decide | Run) and self._action.calls:
            wanted = (RowKind.CALL, self._open_turn, self._action.calls[0].position)
            for index in reversed(range(len(rows := self.model.rows))):
                if (rows[index].kind, rows[index].turn, rows[index].position) == wanted:
                    return self.move_to(index)
        return self.go_to_end()

    def row_height(self, index: int, width: int) -> int:
        row = self.row_at(index)
        if row.kind == RowKind.INTRO:
            return len(self.row_lines(index, width))
        begins_cell = row.kind == RowKind.STEP and row.position > 0
        if self._is_folded(index):
            return _FOLDED_HEIGHT if begins_cell else 0
        return height(row, width) + (begins_cell or row.kind is RowKind.NOW)

    def row_lines(self, index: int, width: int) -> list[Line]:
        row = self.row_at(index)
        if row.kind == RowKind.OFFER:
            scenario = SCENARIOS[row.position]
            return [line(("▸ ", "accent"), (scenario.title, "strong"), (f"  {scenario.summary}", "muted"))]
        if row.kind == RowKind.INTRO:
            return [line((text, "muted")) for each in row.text.split("\n") for text in wrap(each, width, None)]
        if row.kind is RowKind.MOVES:
            return [line(INDENT, (text, "accent")) for text in body_lines(row, width)]
        if row.kind is RowKind.EDITS:
            texts = enumerate(body_lines(row, width))
            return [line((INDENT if number else "   ✎ ", "warn"), (text, "warn")) for number, text in texts]
        if row.kind is RowKind.PROBLEM:
            return [line(("   ✗ ", "error"), (text, "error")) for text in body_lines(row, width)]
        if row.kind is RowKind.ARRIVING:
            style = "thought" if row.position else ""
            return [line(("   … ", "accent"), (text, style)) for text in body_lines(row, width)]
        running = self._running_calls if row.turn is self._open_turn else ()
        lines = describe(row, width, running, is_selected=index == self.cursor)
        if row.kind is RowKind.NOW:
            return [BLANK, *lines]
        if row.kind != RowKind.STEP or not row.position:
            return lines
        if self._is_folded(index):
            cell = self.model.cell_at(index)
            summary = summary_of(self.model.rows[cell.start : cell.stop], width)
            return [BLANK, [*lines[0], ("…" * (len(lines) > 1), "muted")], summary]
        return [BLANK, *lines]

    def searchable(self, index: int) -> str:
        row = self.row_at(index)
        call = row.call
        value = call and (call.result.response if row.kind == RowKind.RESULT and call.result else call.args)
        return f"{super().searchable(index)} {compact(value) if call else row.text}"

    def clicked(self, column: int, times: int) -> None:
        if times == 2 or self.row.kind in (RowKind.OFFER, RowKind.MOVES):
            self.action_choose()


def _offers(status: Status) -> list[Row]:
    if status.controller.intro:
        return [Row(RowKind.INTRO, None, text=status.controller.intro)]
    if not status.state.is_empty or not (status.offers_scenarios or status.local_model):
        return []
    intro = "\nType a prompt below, or play a scenario: click it, or press Escape, then Enter.\n "
    intro = intro if status.offers_scenarios else ""
    if status.local_model:
        intro = (
            f"\nOllama is running here. For a real model ({status.local_model}), press "
            f"{status.get_key('use_local')}.{intro}"
        )
    return [
        Row(RowKind.INTRO, None, text=intro),
        *(Row(RowKind.OFFER, None, position=n) for n in range(len(SCENARIOS)) if status.offers_scenarios),
    ]


def _after_no_call(status: Status) -> list[Row]:
    moves = f"No call came. {status.get_key('no_call')}: ask why, force a tool, edit its description, or measure."
    is_offered = status.has_answer_without_call and not status.controller.get_unavailable_reason(
        Operation.MODIFY_BRANCH
    )
    return [Row(RowKind.MOVES, None, text=moves)] if is_offered else []


def _standing_edits(status: Status) -> list[Row]:
    edits = status.proxy.edits if status.proxy else []
    text = f"Each request gets your edits, until you drop them in the palette: {' · '.join(edits)}"
    return [Row(RowKind.EDITS, None, text=text)] if edits else []


def _arriving(status: Status) -> Iterator[Row]:
    for piece in ((status.activity and status.activity.arriving) or ())[-20:]:
        text = f"{piece.call.name}({arguments(piece.call.args, 400)}) …" if piece.call else piece.text
        if piece.kind == "thought":  # only its latest line
            text = clip(text.strip().rpartition("\n")[2].replace("**", ""), 70)
        if text.strip():
            yield Row(RowKind.ARRIVING, None, position=piece.kind == "thought", text=text[-1000:])


def _happening(status: Status) -> str:
    activity = status.activity
    if activity and activity.retry_at:
        return f"Retrying in {math.ceil(max(activity.retry_at - time.monotonic(), 0))} s. Escape cancels."
    if activity and activity.running:
        return f"Running {count(len(activity.running), 'call')}… Escape cancels."
    if activity and summaries_due(status.state):
        return "Waiting for a summary… Escape cancels."
    if activity:
        return f"{'Loading the tools' if activity.arriving is None else 'Waiting for the model'}… Escape cancels."
    if status.controller.summary:
        return status.controller.summary
    if status.state.socket:
        return f"The recording ends here. {status.get_key('doctor')} opens the doctor."
    paused = f"Breakpoint ({status.paused_by}). " if status.paused_by else ""
    is_answered = isinstance(status.controller.action, Stop) and not is_news(status.state)
    return paused + ("" if is_answered else next_text(status.state, every_counter=False))
