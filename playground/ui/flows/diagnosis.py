"""Going to a finding, applying fixes, and running the experiment."""

from playground.core.values import JsonObject
from playground.dialects.view import pointer_keys
from playground.doctor import case_at, case_for, examined, repair_all
from playground.doctor.expectations import expected_function
from playground.doctor.paths import tool_at
from playground.errors import InputError
from playground.probe.experiment import DEFAULT_BUDGET, Experiment
from playground.report.comparison import request_diff
from playground.report.lines import BLANK, line
from playground.report.measures import experiment_items
from playground.report.timeline import RowKind
from playground.ui.dialogs.form import Field, Form
from playground.ui.dialogs.viewer import view, watch
from playground.ui.flows.navigation import show_tab
from playground.ui.flows.probes import selected_request
from playground.ui.view_state import Tab
from playground.ui.window import Window


def open_doctor(app: Window) -> None:
    app.inspector.select(Tab.DOCTOR)
    app.go_to(app.inspector.doctor)


async def go_to_finding(app: Window) -> None:
    """To the tool; or to the row, with the place marked in its request or response."""
    pane, timeline = app.inspector.doctor, app.timeline
    if not pane.finding:
        await run_experiment(app)
        return
    where, case = pane.finding.where, case_at(app.session.tip)
    names = [tool.name for tool in app.tools.tools]
    if (name := tool_at(case.view, where)) in names:
        app.inspector.select(Tab.STEP)
        app.tools.move_to(names.index(name))
        app.go_to(app.tools)
        return
    rows = timeline.model.rows
    replies = [index for index, row in enumerate(rows) if row.kind == RowKind.REPLY and row.reply is case.reply]
    timeline.move_to(replies[-1] if replies else timeline.row_count())
    side, *keys = pointer_keys(where) or [""]
    app.go_to(timeline)
    show_tab(app, Tab.RESPONSE if side == "response" else Tab.REQUEST)
    app.redraw()
    app.call_after_refresh(app.inspector.view.go_to_json, keys)


async def apply_fixes(app: Window) -> None:
    case, asked = app.engine.diagnose(app.session.tip)[0], examined(app.session.tip)[0]
    request, fixed = repair_all(case)
    if not fixed:
        raise InputError("Nothing here has a mechanical fix.")
    summary = [line(("Fixes: ", "ok"), each.message) for each in fixed[:20]]
    changes = [*summary, BLANK, *request_diff(case.request, request, "now", "fixed")]
    if await view(app, "The doctor's fixes", lambda: changes, {"enter": "apply on a new branch"}):
        app.engine.branches.with_request(asked, request, "fixed")
        app.advance()


async def run_experiment(app: Window) -> None:
    app.view_state.connection.require_real("An experiment")
    asked = selected_request(app)
    case = case_for(asked.state)

    def read(values: JsonObject) -> Experiment:
        if values["budget"] < 1:
            raise InputError("the budget must be at least 1")
        return app.engine.measurements.experiment(case.request, values["expect"], values["budget"])

    guess = expected_function(case)
    fields = [
        Field("expect", "Function that should fire", guess if guess in case.view.names else "", "any"),
        Field("budget", "Requests, at most", DEFAULT_BUDGET),
    ]
    note = f"This sends the recorded request to {case.request.model} repeatedly, with one thing changed. No tool runs."
    experiment = await app.push_screen_wait(Form("Find the cause by experiment", fields, read, note))
    if experiment is None:
        return
    if verdict := await watch(app, "Experiment", experiment.run(), lambda: experiment_items(experiment)):
        report = [line((verdict.summary, "ok" if verdict.kind else "warn")), BLANK, *experiment_items(experiment)]
        choices = {"enter": "branch with this change"} if verdict.cure else {}
        if await view(app, "Experiment", lambda: report, choices) and verdict.cure:
            app.engine.branches.with_request(asked, verdict.cure.with_setup(stream=case.request.stream), "experiment")
            app.advance()
