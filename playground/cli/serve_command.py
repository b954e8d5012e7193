import sys
from pathlib import Path

import click

from playground.cli.output import notice, notices
from playground.cli.serving import (
    get_exit_status,
    port_for,
    print_complaint,
    reporting_saves,
    serve_until_done,
    serving_options,
)
from playground.emulator.emulator import Emulator
from playground.proxy.emulator_server import EmulatorServer
from playground.proxy.sources import choose_source
lazy from playground.proxy.saving_server import SavingServer
lazy from playground.store.saver import Saver


@click.command("serve", context_settings={"allow_interspersed_args": False})
@serving_options
def command(
    program: tuple[str, ...],
    port: int | None,
    save: Path | None,
    offline: bool,
    execute_tool: tuple[str, ...],
    script: Path | None,
    local: bool,
    model: str,
    replay: Path | None,
    allow_no_requests: bool,
) -> None:
    """Answer in Gemini's place, with no key, and refuse what Gemini refuses. COMMAND is run against it.

    The stand-in answers unless another source is chosen. The exit status is the command's. If that is 0, it is 1
    when a request was refused, and 2 when no request was sent.
    """
    uses_stand_in = offline or not (script or local or replay)
    source = choose_source(uses_stand_in, script, local, replay, model, notices, execute_tool)
    assert source
    emulator = Emulator(source)
    emulator.on_complaint = print_complaint
    port = port_for(program, port)
    if save:
        saver = Saver.at(save)
        with reporting_saves(saver):
            status = _serve(SavingServer(emulator, port, saver.session), program, allow_no_requests)
    else:
        status = _serve(EmulatorServer(emulator, port), program, allow_no_requests)
    sys.exit(status)


def _serve(server: EmulatorServer, program: tuple[str, ...], allow_no_requests: bool) -> int:
    source = server.emulator.source
    server.set_program(program)
    notice(f"Emulating Gemini with {source.name}. {source.caution}".strip())
    if not program:
        notice("Paste this line into your program's shell. Press ctrl+c here to stop.")
    program_status = serve_until_done(server, allow_no_requests)
    return get_exit_status(program_status, server, server.emulator, allow_no_requests)
