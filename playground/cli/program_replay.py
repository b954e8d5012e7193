"""`playground replay SESSION -- COMMAND`, which the exported test of a capture runs."""

import asyncio
import sys
from collections.abc import Sequence
from copy import replace
from pathlib import Path

from playground.cli.serving import print_complaint
from playground.core.wording import count
from playground.probe.replay import Replay
from playground.proxy.rerun import DEFAULT_TIMEOUT_SECONDS, Rerun, get_program_run
from playground.store.session_files import Opened
lazy from playground.export.program_test import list_input_lines


def replay_program(
    opened: Opened,
    command: tuple[str, ...],
    stdin: bool,
    varying: Sequence[str],
    timeout: float | None,
    expect_status: int | None,
) -> Replay:
    run = get_program_run(opened)
    if run.command.has_own_input and not run.typed:
        run = replace(run, typed=list_input_lines(run))
    if stdin:
        stdin_lines = [line.removesuffix("\n") for line in sys.stdin]
    else:
        stdin_lines = [line.text for line in run.typed if not line.is_end]
    server = Rerun(run, varying)
    server.emulator.on_complaint = print_complaint
    problem = asyncio.run(
        server.run(command, Path.cwd(), stdin_lines, timeout or DEFAULT_TIMEOUT_SECONDS, expect_status or 0)
    )
    if server.emulator.refusals and not problem:
        problem = f"The emulator refused {count(server.emulator.refusals, 'request')}."
    return Replay("request", server.matched_count, problems=[problem] if problem else [])
