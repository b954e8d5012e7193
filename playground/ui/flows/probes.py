"""Probes, replay and statistics, on the screen."""

import asyncio
from functools import partial
from itertools import chain

from playground.core.session import Node, back_from, shared_length
from playground.core.state import State
from playground.core.steps import Reply
from playground.core.values import JsonObject
from playground.core.wording import clip, names
from playground.doctor import examined
from playground.errors import InputError
from playground.host.places import expand_path
from playground.probe.replay import live_notice
from playground.probe.runs import Run
from playground.probe.sampler import CONCURRENCY, MAX_CONCURRENCY, sampling_terms
from playground.probe.scores import NO_CALL, Spread
from playground.probe.stats import statistics
from playground.probe.suite_run import add_run
from playground.report.call_rows import arguments
from playground.report.lines import line
from playground.report.measures import replay_items, spread_items, stats_items, suite_items
from playground.store.session_files import read_many
from playground.ui.dialogs.destinations import confirm_destination, parse_destination
from playground.ui.dialogs.form import Field, Form
from playground.ui.dialogs.menu import choose, confirm
from playground.ui.dialogs.viewer import view, watch
from playground.ui.window import Window
lazy from playground.host.junit import PROBE_REPORT
lazy from playground.host.outputs import Output, write_outputs

RUNS = 20


def selected_request(app: Window) -> Node:
    """The step from which the request under the cursor is built; at the end, the latest request."""
    row, tip = app.view_state.row, app.session.tip
    if row.reply and row.node and row.node.parent:
        return row.node.parent
    later = [node for node in app.session.path() if row.node and node.id > row.node.id and isinstance(node.step, Reply)]
    asked = later[0].parent if later else examined(tip)[0]
    if asked is None or not asked.state.link:
        raise InputError("There is no request here yet. Send a prompt first.")
    return asked


def _request_to_sample(app: Window) -> Node:
    """After an answer, what is worth measuring is the prompt's own request, not the one that carried results."""
    turn, tip = app.session.state.turn, app.session.tip
    if app.timeline.at_end and tip and turn and not turn.calls and not app.session.state.failure:
        first = list(turn.counted())[-1].asked
        return next((node for node in back_from(tip) if node.state is first), tip)
    return selected_request(app)


def _first_request(path: list[Node], shared: int) -> Node:
    """The first that a branch sends after it parts from another."""
    return next((node.parent for node in path[shared:] if isinstance(node.step, Reply) and node.parent), path[-1])


async def sample_request(app: Window, other: str = "") -> None:
    """With `other`, that branch and this one are each measured where they part."""
    session = app.session
    app.view_state.connection.require_real("A probe")
    if other:
        paths = {name: session.path(name) for name in (other, session.branch)}
        asked = {name: _first_request(path, shared_length(*paths.values())) for name, path in paths.items() if path}
    else:
        asked = {session.branch: _request_to_sample(app)}
    turns = (f"turn {node.state.turn.number + 1 if node.state.turn else 1} of {name}" for name, node in asked.items())
    note = f"Each run sends {' and '.join(turns)} again. {sampling_terms()} Enter sends them."
    # Two branches are compared as each was recorded. One request alone is measured with today's source.
    note += "" if other else await _changes_since(app, [node.state for node in asked.values()])
    states = {name: node.state if other else app.engine.sources.today(node.state) for name, node in asked.items()}
    runs = await app.push_screen_wait(
        Form("Probe", [Field("runs", "Runs of each" if other else "Runs", RUNS)], _runs, note)
    )
    if not runs:
        return
    spreads = {name: Spread() for name in asked}
    report = partial(spread_items, spreads, runs)
    gave_up = await watch(app, "Probe", app.engine.measurements.sample(states, runs, spreads), report)
    if await view(app, "Probe", report, {"enter": "open a run"}, gave_up or ""):
        options = [((name, reply), f"{name}: {_outcome(reply)}") for name in spreads for reply in spreads[name].replies]
        if chosen := await choose(app, "Open a run as a branch", options):
            app.engine.branches.with_sample(asked[chosen[0]], states[chosen[0]], chosen[1])
            app.advance()


async def _changes_since(app: Window, states: list[State] | None = None) -> str:
    """How today's source differs from what these requests carried, as lines to add to a note."""
    problems = await app.engine.sources.read() if app.session.state.settings.follow_source else []
    return "".join(f"\n{text}" for text in (*problems, *app.engine.replays.changes_since(states)))


def _runs(values: JsonObject) -> int:
    if not 1 <= values["runs"] <= 1000:
        raise InputError("give between 1 and 1,000")
    return int(values["runs"])


def _outcome(reply: Reply) -> str:
    reading = reply.reading
    calls = names(f"{call.name}({arguments(call.args, 40)})" for call in reading.calls)
    said = clip(reading.text or reading.finish or reply.fault or str(reply.status), 50)
    return calls if reading.calls else f"{NO_CALL} {said}"


async def run_suite(app: Window) -> None:
    app.view_state.connection.require_real("A probe")
    fields = [
        Field("suite", "Suite", "sample_tools/suites/tools.yaml"),
        Field("min_rate", "Least pass rate, 0 to 1", 1.0),
        Field("junit", "JUnit report", "", "none"),
        Field("concurrency", "Requests at a time", CONCURRENCY),
        Field("batch", "Use the Batch API", False, "submit now, and come back here for the report"),
    ]
    values = await app.push_screen_wait(Form("Run a probe suite", fields, dict, "Its tool files are imported."))
    if not values:
        return
    destination = await confirm_destination(app, parse_destination(values["junit"])) if values["junit"] else None
    if values["junit"] and not destination:
        return
    path, concurrency = expand_path(values["suite"]), min(max(values["concurrency"], 1), MAX_CONCURRENCY)
    run = await app.engine.measurements.probe(path, concurrency=concurrency, batch=values["batch"])
    if run.waiting:
        app.say(run.waiting)
        return
    report = list(suite_items(run.as_json()))
    if run.falls_below(values["min_rate"]):
        report.insert(0, line((f"A case passed less often than {values['min_rate']:.0%}.", "error")))
    if destination:
        write_outputs([Output(destination.path, PROBE_REPORT, run.junit(values["min_rate"]))], destination.force)
    failed = [(each, _failure_label(each)) for each in run.failed_runs()]
    choices = {"enter": "open a failed run"} if failed else {}
    if await view(app, "Probe", lambda: report, choices, run.stopped) and (
        chosen := await choose(app, "Failed runs", failed)
    ):
        add_run(app.session, "failed run", chosen)
        app.advance()


def _failure_label(run: Run) -> str:
    step = f"step {len(run.replies)}: " if len(run.case.steps) > 1 else ""
    return f"{run.variant.name}: {clip(run.case.prompt, 30)} → {step}{_outcome(run.replies[-1])}"


async def replay_branch(app: Window) -> None:
    path = app.session.path()
    options = [
        ("reads", "Against today's tools; writing tools keep their results"),
        ("writes", "Against today's tools, running the writing ones too"),
        ("live", f"Against {app.session.state.settings.model}, live"),
    ]
    how = await choose(app, "Replay", options)
    if how == "live":
        app.view_state.connection.require_real("A live replay")
        if not await confirm(app, "Replay", live_notice(path) + await _changes_since(app), "Send them"):
            return
        work = app.engine.replays.against_model(app.session.state.settings.model)
    elif how and await app.engine.runner.may_run_any():
        work = app.engine.replays.against_tools(run_writes=how == "writes")
    else:
        return
    if outcome := await watch(app, "Replay", work, tuple):
        await view(app, "Replay", lambda: replay_items(outcome))


async def show_statistics(app: Window) -> None:
    def gather() -> JsonObject:
        return statistics(chain(read_many([], [], except_for=app.saver.path), [app.session]))

    if figures := await watch(app, "Statistics", asyncio.to_thread(gather), tuple):
        await view(app, "Statistics over every saved session", lambda: stats_items(figures))
