"""Advancing the session: stepping, resuming, restarting and resolving a stop rule."""

from playground.core.kinds import Decision
from playground.engine.controller import Continuation, RestartPoint
from playground.report.timeline import RowKind
from playground.ui.window import Window


def follow_progress(app: Window, continuation: Continuation | None) -> None:
    """Run `continuation` as the job, with the cursor at the end, or on a call that still needs a decision."""
    app.timeline.go_to_end()
    if continuation:
        app.start_job(continuation)
    elif app.status.controller.pending_calls:
        app.advance()


def step(app: Window) -> None:
    follow_progress(app, app.engine.controller.step())


def resume(app: Window) -> None:
    follow_progress(app, app.engine.controller.resume())


def request_final_answer(app: Window) -> None:
    app.engine.controller.resolve_stop_rule(Decision.WRAP_UP)
    step(app)


def resolve_stop_rule(app: Window, decision: Decision) -> None:
    app.engine.controller.resolve_stop_rule(decision)
    app.advance()


async def restart(app: Window) -> None:
    row = app.view_state.step_row
    point = RestartPoint(row.node, is_response=row.reply is not None, is_result=row.kind is RowKind.RESULT)
    if continuation := await app.engine.controller.restart(point):
        app.start_job(continuation)
