import asyncio
import sys
from pathlib import Path
from typing import Any

import click

from playground.backends.connection import LOCAL_NOTICE, OFFLINE_NOTICE, STORED_NOTICE
from playground.cli.interventions import Interventions, intervention_options
from playground.cli.option_groups import execute_tool_option
from playground.cli.options import otlp_option, session_options, workspace_from
from playground.cli.otlp import send_trace
from playground.cli.output import as_json_option, notice, notices, show, show_json, write
from playground.cli.saving import close_saver, enable_save_fallback, require_saved
from playground.core.kinds import STOP_RULES, Origin, Outcome, Oversize, Service, StopReason
from playground.core.loop import Send, Stop, next_action
from playground.core.models import drift
from playground.core.oversize import is_oversized, summaries_due
from playground.core.reading import Call
from playground.core.session import Appended, Session
from playground.core.settings import Settings
from playground.core.steps import Note, Reply, Result, Shorten, Tamper
from playground.core.values import preview
from playground.core.wording import visible
from playground.doctor import case_at, diagnose
from playground.emulator.stand_in import describe_withheld_call
from playground.engine import Engine
from playground.engine.front_end import FrontEnd
from playground.errors import InputError
from playground.host.files import about
from playground.host.secrets import scrub
from playground.launch import Launch
from playground.report.call_rows import arguments, call_status, shortening, summary_outcome
from playground.report.findings import finding_items
from playground.report.summary import summary
from playground.store.saver import Saver


@click.command("run")
@click.argument("prompt")
@click.option("--save", type=click.Path(path_type=Path), help="The session file. One that exists gains a branch.")
@as_json_option
@otlp_option
@intervention_options
@execute_tool_option
@session_options
def command(prompt: str, save: Path | None, as_json: bool, otlp: str | None, **options: Any) -> None:
    """Run PROMPT to its end with no screen. Every call is approved, and a stop rule wraps up.

    With the offline stand-in, only read-only tools and those named by --execute-tool run.
    """
    interventions, launch = Interventions(options), workspace_from(options).launch().or_samples()
    if not (prompt.strip() or launch.attachments):
        raise InputError("the prompt is empty")
    saver = Saver.at(save, "run")
    enable_save_fallback(saver)
    session, cancelled = saver.session, False
    session.observers.append(_Progress(session))
    try:
        asyncio.run(_run(session, launch, prompt, interventions))
    except KeyboardInterrupt:
        cancelled = True
    finally:
        file = close_saver(saver)
    result = summary(session, file, launch.connection.backend) | ({"stop": "cancelled"} if cancelled else {})
    if as_json:
        show_json(result)
    elif result["text"]:
        write(visible(scrub(result["text"])))
    succeeded = result["stop"] == StopReason.ANSWERED or (result["stop"] in STOP_RULES and bool(result["text"]))
    _explain(session, succeeded)
    for each in interventions.undone:
        notice(f"{each} was never done, since no request of this run fitted it.", "error")
    if file:
        notice(f"Saved as {file}")
    send_trace(otlp, session.path())
    require_saved(saver)
    sys.exit(0 if succeeded and not interventions.undone else 1)


async def _run(session: Session, launch: Launch, prompt: str, interventions: Interventions) -> None:
    async with Engine(session, launch, _RunFrontEnd()) as engine:
        engine.warm_up(launch.settings_over(Settings())["api"])
        notices(await engine.start())
        interventions.prepare(engine)
        with about("--execute-tool"):
            for name in launch.executable_tools:
                engine.tools.get(name)
        engine.loop.prompt(prompt, launch.attachments)
        if launch.connection.backend is Service.OFFLINE:
            notice(OFFLINE_NOTICE, "warn")
        if launch.connection.backend is Service.LOCAL:
            notice(LOCAL_NOTICE, "warn")
        if session.state.settings.stateful:
            notice(STORED_NOTICE, "warn")
        await interventions.finish(engine)


def _explain(session: Session, succeeded: bool) -> None:
    stop, failure = next_action(session.state), session.state.failure
    if isinstance(stop, Stop) and stop.reason != StopReason.ANSWERED:
        notice(f"{stop.why} {stop.move}".strip(), "warn" if succeeded else "error")
    if failure and (failure.reply.status == 400 or failure.ending.kind == StopReason.EMPTY):
        case = case_at(session.tip)
        if (first := next(iter(diagnose(case)), None)) and first.cause not in ("request-failed", "empty-candidate"):
            show(finding_items(case, first), err=True)


class _RunFrontEnd(FrontEnd):
    def on_withheld_call(self, call: Call) -> None:
        notice(describe_withheld_call(call), "warn")


class _Progress:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._warned = ""

    def __call__(self) -> None:
        change = self._session.changes[-1]
        if not isinstance(change, Appended):
            return
        step, state = change.node.step, change.node.state
        if isinstance(step, Tamper):
            notice(f"Tampered: {step.why}.", "warn")
        elif isinstance(step, Reply):
            if step.origin is Origin.INJECTED:
                notice("Injected a reply, so no request was sent for it.", "warn")
            warning = drift(state.settings.model, step.reading.model)
            if warning and warning != self._warned:
                notice(warning, "warn")
                self._warned = warning
            if state.failure and isinstance(retry := next_action(state), Send):
                notice(f"{state.failure.ending.why} Retrying: {retry.why}.", "warn")
        elif isinstance(step, Note):
            notice(step.text, "warn")
        elif isinstance(step, Result) and state.turn:
            call = state.turn.calls[step.call]
            mark, status = call_status(call)
            said = f" {call.call.name}({arguments(call.args, 60)}) → {preview(step.response, 100)} "
            show([[mark, (said, ""), status]], err=True)
            if step.origin is Outcome.NEEDS_PROGRAM:
                notice(step.response["error"], "warn")
            if state.settings.oversize is Oversize.WARN and is_oversized(state.settings, step):
                large = f"The result of {call.call.name} is large, and is sent with every later request."
                notice(f"{large} --oversize trims or summarizes it.", "warn")
        elif isinstance(step, Shorten) and step.reply:
            notice(f"Summary: {summary_outcome(step, step.reply, state)}", "warn")
        elif isinstance(step, Shorten) and state.turn:
            until = ", unless a request for a summary replaces it" if summaries_due(state) else ""
            notice(f"The result of {state.turn.calls[step.call].call.name} is {shortening(step)}{until}.", "warn")
