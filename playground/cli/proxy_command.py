import sys
from pathlib import Path
from typing import Any

import click

from playground.backends.connection import connect
from playground.cli.options import otlp_option
from playground.cli.otlp import send_trace
from playground.cli.output import notices, show, write
from playground.cli.screen_command import open_screen
from playground.cli.serving import (
    get_exit_status,
    port_for,
    print_complaint,
    reporting_saves,
    serve_until_done,
    serving_options,
)
from playground.core.breakpoints import FORMS, parse_breakpoint
from playground.core.endings import NOT_RECORDED, ending_of
from playground.core.live import close_in_words
from playground.core.session import Session, last_answer
from playground.core.steps import Note
from playground.core.wording import clip, count
from playground.doctor import case_at, diagnose
from playground.emulator.emulator import Complaint, Gravity
from playground.errors import InputError
from playground.host.config import read_defaults
from playground.host.project import Project
from playground.launch import Launch
from playground.proxy.holds import HoldRules
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from playground.proxy.sources import choose_source, proxy_emulator, read_resume
from playground.report.call_rows import provenance
from playground.report.changes import coloured
from playground.report.findings import finding_items
from playground.report.lines import line
from playground.store.saver import Saver


@click.command("proxy", context_settings={"allow_interspersed_args": False})
@serving_options
@click.option(
    "--strict/--no-strict", default=True, help="With --replay: reject what Gemini would reject (the default), or warn."
)
@click.option(
    "--upstream", metavar="URL", help="Where to forward. The default is a base URL that is set already, or Google."
)
@click.option("--vertex", is_flag=True, help="Forward to Vertex AI's global endpoint by default.")
@click.option("--headless", is_flag=True, help="Record and print findings, with no screen.")
@click.option("--break", "breaks", multiple=True, metavar="WHEN", help=f"Hold traffic at: {FORMS}. Repeatable.")
@click.option(
    "--step", is_flag=True, help="Hold each call before the program sees it, and each result before the model."
)
@click.option(
    "--resume", type=click.Path(path_type=Path), metavar="SESSION", help="Replay this until a request differs."
)
@click.option(
    "--until",
    type=click.IntRange(0),
    metavar="N",
    help="With --resume: replay N exchanges, even if a tool has changed.",
)
@otlp_option
def command(
    program: tuple[str, ...],
    port: int | None,
    save: Path | None,
    allow_no_requests: bool,
    strict: bool,
    upstream: str | None,
    vertex: bool,
    headless: bool,
    breaks: tuple[str, ...],
    step: bool,
    resume: Path | None,
    until: int | None,
    otlp: str | None,
    **source_options: Any,
) -> None:
    """Stand between another program and Gemini. COMMAND is started so that its requests come here.

    With --offline, --script, --local or --replay, the emulator answers, and nothing is forwarded.
    """
    if headless and (breaks or step):
        option = "--step" if step else "--break"
        raise InputError(f"{option} needs the screen, to release what is held. Leave out --headless.")
    if until is not None and not resume:
        raise InputError("--until says how much of a session to replay, so it needs --resume SESSION.")
    emulator = proxy_emulator(choose_source(**source_options, tell=notices), strict, upstream or "")
    earlier_run = read_resume(resume, until, notices) if resume else None
    saver = Saver.at(save)
    interceptor = Interceptor(saver.session)
    interceptor.rules, interceptor.resume = HoldRules([*map(parse_breakpoint, breaks)], step), earlier_run
    proxy = Proxy(interceptor, upstream or "", port_for(program, port), emulator, vertex)
    proxy.set_program(program)
    if not headless:
        # Only a branch that the user forks is ever sent with our own key, to the same upstream.
        has_no_upstream = emulator is not None and not source_options["replay"]
        try:
            connection = connect(offline=has_no_upstream, vertex=vertex, base_url=upstream or "", environment_url=False)
        except InputError:
            connection = connect(offline=True)
        open_screen(saver, Launch(connection), read_defaults(Project.around().root).config, proxy, otlp)
    with reporting_saves(saver):
        notices(proxy.cautions)
        interceptor.on_exchange = findings = _Findings(saver.session)
        proxy.on_unrecorded_request = findings.print_new_notes
        if emulator:
            emulator.on_complaint = _print_unless_found
        elif program:
            write(proxy.paste_line, err=True)
        status = serve_until_done(proxy, allow_no_requests)
        send_trace(otlp, saver.session.nodes)
    sys.exit(get_exit_status(status, proxy, emulator, allow_no_requests))


def _print_unless_found(complaint: Complaint) -> None:
    """The doctor's findings are printed with the exchange."""
    if complaint.gravity is not Gravity.WARNING or not complaint.findings:
        print_complaint(complaint._replace(findings=()))


class _Findings:
    """Prints each exchange, and each finding the first time that it appears in a conversation."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._said: set[tuple[str, str, str]] = set()
        self._steps_seen = len(session.nodes)

    def print_new_notes(self) -> None:
        new, self._steps_seen = self._session.nodes[self._steps_seen :], len(self._session.nodes)
        for note in (node.step for node in new if isinstance(node.step, Note)):
            show([line((note.text, "warn")), *coloured([f"  {change}" for change in note.changes])])

    def __call__(self, branch: str) -> None:
        tip = self._session.branches[branch]
        case, reply = case_at(tip), last_answer(tip)
        outcome = "no reply" if reply is None else reply.fault or f"{reply.status} {reply.reading.finish}"
        calls = ", ".join(call.name for call in reply.reading.calls) if reply else ""
        if live := case.live:
            outcome, calls = (
                f"Live, {count(len(live.calls), 'call')}.",
                close_in_words(live.close) if live.close else "",
            )
        self.print_new_notes()
        facts = [branch, tip.state.agent if tip else "", case.request.model, f"{outcome} {clip(calls, 200)}".strip()]
        show([line((" · ".join(filter(None, [*facts, provenance(reply) if reply else ""])), "muted"))])
        if reply and reply.fault == NOT_RECORDED:
            show([line((ending_of(reply).why, "warn"))])
        for finding in diagnose(case):
            # Advice on declarations would be the same for every conversation.
            key = ("" if "/tools" in finding.where else branch, finding.cause, finding.message)
            if key not in self._said:
                self._said.add(key)
                show(finding_items(case, finding))
