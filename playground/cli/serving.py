"""What `serve` and `proxy` share: their options, and running a server beside a program."""

import asyncio
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from playground.cli.option_groups import all_of, execute_tool_option
from playground.cli.output import notice, show, write
from playground.core.wording import count
from playground.emulator.emulator import Complaint, Emulator
from playground.host.process_tree import GRACE_SECONDS
from playground.proxy.listener import DEFAULT_PORT, Listener
from playground.proxy.program import Streams
from playground.report.complaints import complaint_items
lazy from playground.cli.saving import close_saver, enable_save_fallback, require_saved
lazy from playground.store.saver import Saver

_SIGNAL_STATUS_BASE = 128  # a shell adds this to the number of the signal that ended a program
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_FILE = click.Path(path_type=Path)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help=f"On loopback: {DEFAULT_PORT}, or any free one with COMMAND."
)
serving_options = all_of(
    click.argument("program", metavar="[-- COMMAND...]", nargs=-1),
    port_option,
    click.option("--save", type=_FILE, help="The session file. One that exists gains branches."),
    click.option("--offline", is_flag=True, help="Answer with the stand-in."),
    execute_tool_option,
    click.option("--script", type=_FILE, metavar="FILE", help="Answer from this script of replies."),
    click.option("--local", is_flag=True, help="Answer with a model in Ollama."),
    click.option(
        "--model", default="", metavar="NAME", help="With --local: the model. By default, the first with tools."
    ),
    click.option("--replay", type=_FILE, metavar="SESSION", help="Answer from this recording."),
    click.option("--allow-no-requests", is_flag=True, help="Succeed although COMMAND sent no model request."),
)


@contextmanager
def reporting_saves(saver: Saver) -> Iterator[None]:
    """Enable the save fallback, and at the end print the session's path, or raise InputError if it was not saved."""
    enable_save_fallback(saver)
    try:
        yield
    finally:
        if path := close_saver(saver):
            notice(f"Saved as {path}", "warn")
    require_saved(saver)


def port_for(program: tuple[str, ...], chosen: int | None) -> int:
    return (0 if program else DEFAULT_PORT) if chosen is None else chosen


def print_complaint(complaint: Complaint) -> None:
    show(complaint_items(complaint), err=True)


def serve_until_done(server: Listener, allow_no_requests: bool) -> int:
    """Serve until the program exits or a signal arrives, and return the exit status as a shell would report it.

    Without a program, a signal is the normal way to stop, so the status is 0.
    """
    status = -signal.SIGINT
    with suppress(KeyboardInterrupt):
        status = asyncio.run(_serve(server, allow_no_requests))
    if not server.program:
        return 0
    return _SIGNAL_STATUS_BASE - status if status < 0 else status


async def _serve(server: Listener, allow_no_requests: bool) -> int:
    """Return the program's exit status, or the negated number of the signal that ended it or us."""
    server.on_notice = lambda text: notice(text, "warn")
    stop_signal, program = _install_signal_handlers(), server.program
    server.start()
    work = asyncio.ensure_future(program.run(Streams.SHARED) if program else asyncio.Future[int]())
    try:
        if not program:
            write(server.paste_line)
        await asyncio.wait([work, stop_signal], return_when=asyncio.FIRST_COMPLETED)
        if stop_signal.done():
            server.cancel_requests()
            if program:
                # The terminal sends ctrl+c to the program too, and SIGTERM would interrupt its cleanup.
                await program.stop(GRACE_SECONDS if stop_signal.result() == signal.SIGINT else 0)
            return -stop_signal.result()
        if (missed := server.missed_everything) and (work.result() or not allow_no_requests):
            notice(f"{missed} Its own output is above." if work.result() else missed, "warn")
        return work.result()
    finally:
        work.cancel()
        await server.stop()


def _install_signal_handlers() -> asyncio.Future[int]:
    """Return a future for the first stop signal. A signal that is ignored, as under nohup, stays ignored."""
    stop_signal = asyncio.Future[int]()
    terminal_descriptors = [*filter(os.isatty, (1, 2))]

    def handle_signal(number: int) -> None:
        for descriptor in terminal_descriptors:
            if not os.isatty(descriptor):  # after a hangup, every write to the terminal fails
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        if not stop_signal.done():
            stop_signal.set_result(number)

    with suppress(NotImplementedError):  # Windows has no such handlers
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, handle_signal, number)
    return stop_signal


def get_exit_status(program_status: int, server: Listener, emulator: Emulator | None, allow_no_requests: bool) -> int:
    """Return `program_status`, unless the program succeeded after a rejected request, or without any request."""
    if program_status or not server.program:
        return program_status
    if emulator and emulator.strict and emulator.refusals:  # a program may well swallow the error
        notice(f"The command succeeded, but the emulator refused {count(emulator.refusals, 'request')}.", "error")
        return 1
    if not (server.has_been_asked or allow_no_requests):
        notice("Nothing was checked. If the command is expected to send no request, pass --allow-no-requests.", "error")
        return 2
    return 0
