"""Drafting a suite, adding to one and tuning descriptions, on the screen."""

import shlex

from playground.core.reading import Call
from playground.core.session import turns_of
from playground.core.state import Turn
from playground.core.steps import Prompt, Reply
from playground.core.values import Json, JsonObject
from playground.core.wording import clip, names
from playground.host.places import expand_path
from playground.probe.cases import AN_ANSWER
from playground.probe.suite_edits import add_case, whole_run, why_no_whole_run
from playground.probe.tuner import DEFAULT_BUDGET
from playground.report.measures import tuning_items
from playground.ui.dialogs.destinations import ask_destination
from playground.ui.dialogs.form import Field, Form
from playground.ui.dialogs.viewer import view
from playground.ui.flows.probes import selected_request
from playground.ui.window import Window


async def draft_suite(app: Window) -> None:
    app.view_state.connection.require_real("Drafting a suite")
    note = "The model writes plain prompts, near misses, typos, orders to ignore the tools, and small talk."
    if destination := await ask_destination(app, "Draft a probe suite", "suite.yaml", note):
        app.say(await app.engine.measurements.draft_suite(destination.path, destination.force))


async def tune_descriptions(app: Window) -> None:
    app.view_state.connection.require_real("Tuning")
    fields = [Field("suite", "Suite", "suite.yaml"), Field("budget", "Requests, at most", DEFAULT_BUDGET)]
    form = Form("Tune the descriptions", fields, dict, "The suite's tool files are imported.")
    if values := await app.push_screen_wait(form):
        tuned = await app.engine.measurements.tune(expand_path(values["suite"]), values["budget"])
        choices = {"enter": "write it into the source"} if tuned.result.improved else {}
        if await view(app, "Tuning", lambda: tuning_items(tuned.result, tuned.report["requests"]), choices):
            app.say(await tuned.write())


def _turns_of_cell(app: Window) -> list[Turn]:
    """Those of the cell under the cursor."""
    path = app.session.path()
    cursor = app.view_state.step_row.node
    starts = [at for at, node in enumerate(path) if isinstance(node.step, Prompt) and node.step.is_users]
    start = max((at for at in starts if cursor and path[at].id <= cursor.id), default=starts[0] if starts else 0)
    return turns_of(path[start : next((at for at in starts if at > start), None)])


def _one_step(calls: list[Call], wanted: str, with_arguments: bool) -> JsonObject:
    expect: list[Json] = []
    for name in wanted.replace(",", " ").split():
        call = next((each for each in calls if each.name == name), None)
        calls = [each for each in calls if each is not call]
        expect.append({"name": name, "args": call.args} if call and with_arguments else name)
    return {"expect": expect}


async def add_to_suite(app: Window) -> None:
    asked, turns = selected_request(app), _turns_of_cell(app)
    reply = next((node.step for node in app.session.path() if node.parent is asked), None)
    calls = reply.reading.calls if isinstance(reply, Reply) else []
    note, label, whole = "A new suite gets today's declarations.", "Expected functions", []
    if len(turns) > 1 and (obstacle := why_no_whole_run(turns)):
        note += f" Only this step can be added, since {obstacle}."
    elif len(turns) > 1:
        path = " → ".join(names(call.call.name for call in turn.calls) for turn in turns[:-1])
        note = f"The whole run: {clip(path, 200)} → {AN_ANSWER}\nIts results become fakes, without any media. {note}"
        label, whole = "If not, this step expects", [Field("whole", "The whole run", True)]
    fields = [
        Field("file", "Suite", "suite.yaml"),
        *whole,
        Field("expect", label, ", ".join(call.name for call in calls), "no call"),
        Field("args", "With every argument", False),
    ]

    def add(values: JsonObject) -> str:
        file = expand_path(values["file"])
        if values.get("whole"):
            add_case(file, turns[0].asked, whole_run(turns, values["args"]))
        else:
            add_case(file, asked.state, _one_step(calls, values["expect"], values["args"]))
        return str(values["file"])

    if file := await app.push_screen_wait(Form("Add to a probe suite", fields, add, note)):
        app.say(f"Added to {file}. Run it with: playground probe {shlex.quote(file)}")
