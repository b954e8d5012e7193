"""A whole branch as lines, for `playground show` and for Jupyter."""

from collections.abc import Iterator

from playground.core.session import Node, back_from, state_at
from playground.core.steps import AUXILIARY_AGENT
from playground.report.decisions import next_text
from playground.report.lines import Line
from playground.report.rows import describe
from playground.report.timeline import Row, RowKind, Timeline


def timeline_lines(tip: Node | None, width: int) -> Iterator[Line]:
    timeline = Timeline()
    timeline.update(tip)
    tip = next((node for node in back_from(tip) if node.state.agent != AUXILIARY_AGENT), tip)
    state = state_at(tip)
    for row in timeline.rows if state.socket else (*timeline.rows, Row(RowKind.NOW, tip, text=next_text(state))):
        yield from describe(row, width, whole=True)
