"""Running the intercepted program, and restarting it with its earlier run replayed up to a restart point."""

import asyncio
import shlex
from collections.abc import Sequence
from itertools import takewhile

from playground.core.kinds import Origin, Service
from playground.core.live import live_session
from playground.core.session import command_at, latest_prompt
from playground.core.steps import Command, Input
from playground.core.wording import count, names
from playground.engine.controller import RestartPoint
from playground.engine.parts import Parts
from playground.errors import InputError
from playground.host.secrets import REMOVED
lazy from playground.dialects.runs import ProgramRun, run_at
lazy from playground.proxy.interceptor import Interceptor
lazy from playground.proxy.program import Streams
lazy from playground.proxy.resume import Resume
lazy from playground.proxy.server import Proxy
lazy from playground.proxy.sources import choose_source, proxy_emulator
lazy from playground.proxy.typist import type_again


class ProgramRunner:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._confirmed_tools: set[str] = set()  # tools that may write, which the user lets a restart run again

    async def run(self, stdin_lines: Sequence[Input] = ()) -> None:
        """Run the proxy's program, if it has one, until it exits. `stdin_lines` are replayed to it."""
        proxy, front_end = self._parts.proxy, self._parts.front_end
        if not (proxy and (program := proxy.program)):
            return
        interceptor, initial_refusal_count = proxy.interceptor, _count_refusals(proxy)
        program.on_output = front_end.on_activity
        stdin_task = asyncio.ensure_future(
            type_again(program, stdin_lines, lambda: None if interceptor.under_way else interceptor.log.served)
        )
        try:
            exit_status = await program.run(Streams.PIPED)
        finally:
            stdin_task.cancel()
        if not program.was_stopped:
            refusal_count = _count_refusals(proxy) - initial_refusal_count
            front_end.on_program_exit(exit_status, refusal_count, proxy.missed_everything or program.failure)

    def can_restart_capture(self, point: RestartPoint) -> bool:
        """Return whether no proxy is running, and the session has the command that sent the prompt of `point`."""
        _, prompt = latest_prompt(point.node)
        command = command_at(self._parts.session.tip)
        has_code = any(tool.function for tool in self._parts.state.tools.values())
        is_captured = prompt is not None and prompt.origin is Origin.CAPTURED
        return not self._parts.proxy and is_captured and bool(command and command.words) and not has_code

    async def restart(self, point: RestartPoint) -> bool:
        """Restart the program if the user confirms it. Return False if they choose to ask without the program."""
        session, proxy, front_end = self._parts.session, self._parts.proxy, self._parts.front_end
        run = run_at(session, session.tip) or ProgramRun(Command(0))  # it may have failed before its first request
        replay_count, write_tools = _count_exchanges_before(run, point), self._find_write_tools(run)
        warning = f"A restart runs the program's tools again. These have run, and may write: {names(write_tools)}."
        if not (proxy and proxy.program):
            label, note = self._describe_start(run, replay_count)
            options = [(True, label), (False, "Ask from here, without the program")]
            if not proxy:  # an accidental Enter must not run a command from a file
                options.reverse()
            choice = await front_end.choose("Ask again", options, f"{note}\n\n{warning}" if write_tools else note)
            if not choice:
                return choice is None
        elif not self._confirmed_tools.issuperset(write_tools):
            note = f"{warning} You are asked once."
            if not session.state.socket:
                note += f" In the tool list, {front_end.get_key('read_only')} marks one as read-only."
            if not await front_end.choose("Restart the program?", [(True, "Restart it"), (False, "Cancel")], note):
                return True
        self._confirmed_tools.update(write_tools)
        await self._run_again(run, replay_count)
        return True

    def _find_write_tools(self, run: ProgramRun) -> list[str]:
        """Return the names of the tools that `run` has called, and that are not marked as read-only."""
        session, proxy = self._parts.session, self._parts.proxy
        tool_names = []
        for exchange in run.served:
            tools = dict(exchange.end.state.tools) | dict(session.state.tools)
            tools = proxy.interceptor.marks.over(tools) if proxy else tools
            calls = exchange.reply.reading.calls
            tool_names += [call.name for call in calls if not (call.name in tools and tools[call.name].read_only)]
        for tip in session.branches.values():
            if tip and tip.state.socket and command_at(tip) == run.command and (live := live_session(tip)):
                tool_names += [call.name for call in live.calls]
        return list(dict.fromkeys(tool_names))

    def _describe_start(self, run: ProgramRun, replay_count: int) -> tuple[str, str]:
        """Return the option's label and the note for a program that playground has not started."""
        replay_note = f"Its first {count(replay_count, 'exchange')} will be replayed. " if replay_count else ""
        if self._parts.proxy:
            note = f"{replay_note}playground restarts only a program that it started."
            return "I will start my program again myself", note
        directory = self._parts.toolbox.project.root / run.command.folder
        stdin_text = "".join(f"\n  {line.text}" for line in run.typed if line.after <= replay_count)
        return "Run this command", (
            f"This session may be someone else's. It names this command, which would run as you, in {directory}:\n\n"
            f"  {shlex.join(run.command.words)}\n\n"
            + (f"It would be given this input:{stdin_text}\n\n" if stdin_text else "")
            + f"{replay_note}Its requests will go to the {self._parts.backend.connection.label}."
        )

    async def _run_again(self, run: ProgramRun, replay_count: int) -> None:
        front_end = self._parts.front_end
        resume = Resume(self._parts.session, replay_count, holds=False)
        resume.on_cut_short = lambda message: front_end.warn([message])
        proxy = self._parts.proxy or self._start_proxy(run)
        log, old_program = proxy.interceptor.log, proxy.program
        all_lines = log.typed if log.command.run == run.command.run else run.typed
        if old_program:
            await old_program.stop()
        await proxy.interceptor.start_afresh(resume)
        front_end.on_program_restart()
        if old_program is None:
            front_end.notify("Start your program again now.")
            return
        proxy.set_program(old_program.command, old_program.folder)
        lines = [line for line in all_lines if line.after <= replay_count]
        unredacted_lines = list(takewhile(lambda line: REMOVED not in line.text, lines))
        if run.command.has_own_input or unredacted_lines != lines:
            front_end.warn(["Not all of the program's input is in the session. Type it when the program asks."])
        await self.run(unredacted_lines)

    def _start_proxy(self, run: ProgramRun) -> Proxy:
        """Start a proxy for a capture that was opened from its file. It forwards to the engine's connection."""
        if any(REMOVED in argument for argument in run.command.words):
            raise InputError("The command held a secret, which was not saved. Run it with `playground proxy --resume`.")
        parts, connection = self._parts, self._parts.backend.connection
        is_offline, is_local = connection.backend is Service.OFFLINE, connection.backend is Service.LOCAL
        source = choose_source(is_offline, None, is_local, None, "", parts.front_end.warn)
        upstream = "" if source else connection.base_url
        proxy = parts.proxy = Proxy(Interceptor(parts.session), upstream, 0, proxy_emulator(source, True, upstream))
        proxy.interceptor.rules.steps = True  # the user has not seen what this program does with a call
        proxy.set_program(run.command.words, parts.toolbox.project.root / run.command.folder)
        parts.session.fork(None, "restarted")  # input on an empty branch goes to the program
        parts.front_end.start_proxy(proxy)
        return proxy


def _count_exchanges_before(run: ProgramRun, point: RestartPoint) -> int:
    node = point.node if point.is_response else latest_prompt(point.node)[0]
    last_replayed_id = (node.id if node else 0) - (not point.is_result)
    return sum(exchange.node.id <= last_replayed_id for exchange in run.served)


def _count_refusals(proxy: Proxy) -> int:
    return proxy.emulator.refusals if proxy.emulator else 0
