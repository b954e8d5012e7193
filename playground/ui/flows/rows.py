"""What Enter, or a double click, does on a row."""

from playground.core.loop import Idle, Stop
from playground.report.timeline import RowKind
from playground.ui.flows import diagnosis, sessions
from playground.ui.view_state import Tab
from playground.ui.widgets.bar import Pressed
from playground.ui.widgets.row_list import RowList
from playground.ui.window import Window


async def choose(app: Window, pane: RowList) -> None:
    view = app.view_state
    kind = view.row.kind if pane is app.timeline else None
    if kind is RowKind.MOVES:
        app.post_message(Pressed("no_call"))
    elif pane is app.inspector.doctor:
        await diagnosis.go_to_finding(app)
    elif kind is RowKind.OFFER:
        await sessions.play_scenario(app, view.row.position)
    elif kind is RowKind.NOW and isinstance(view.controller.action, Stop | Idle):
        app.go_to(app.prompt)
    elif kind is RowKind.DOCTOR:
        diagnosis.open_doctor(app)
    else:
        app.inspector.select(Tab.STEP if view.tab is Tab.DOCTOR or pane is app.tools else view.tab)
        app.go_to(app.inspector.pane)
