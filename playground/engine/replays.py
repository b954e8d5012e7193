"""Playing a recorded branch against today's tools, or against the model."""

from collections.abc import Iterable

from playground.core.changes import changes_between
from playground.core.sources import list_readable_sources
from playground.core.state import State
from playground.engine.parts import Parts
from playground.engine.runner import Runner
from playground.engine.sources import Sources
from playground.errors import DeclinedError, InputError
from playground.probe.replay import Replay, asked_turns, compare_request, recorded_tools, replay_live, replay_tools


class Replays:
    def __init__(self, parts: Parts, sources: Sources, runner: Runner) -> None:
        self._parts, self._sources, self._runner = parts, sources, runner

    async def against_tools(self, run_writes: bool, specs: Iterable[str] = (), mcp: Iterable[str] = ()) -> Replay:
        """Give the recorded calls to today's tools, or to named stand-ins."""
        self._parts.state.refuse_if_live("replay")
        path = self._parts.session.path()
        # It has a worker and a state of its own, since the session's may have seen these calls already.
        async with self._parts.toolbox.with_nothing_running() as toolbox:
            toolbox.written = {}
            stand_ins = await toolbox.load(specs, mcp)
            self._parts.front_end.warn(stand_ins.notes)
            replaced = {tool.name for tool in stand_ins.tools}
            if not await self._runner.may_run(
                tool for name, tool in recorded_tools(path).items() if name not in replaced
            ):
                raise DeclinedError("Nothing was replayed, since the code may not run.")
            return await replay_tools(path, toolbox, stand_ins.tools, run_writes)

    async def compare_request(self) -> Replay:
        """Compare the branch's declarations, instruction and settings with their sources. No tool runs."""
        state, toolbox = self._parts.state, self._parts.toolbox
        state.refuse_if_live("replay")
        toolbox.go_on_from(state.written)
        problems = await self._sources.read()
        names = list_readable_sources(state)
        if any(name not in toolbox.offers for name in names):
            raise InputError("\n".join(problems) or "Nothing was compared, since the code may not run.")
        return compare_request(state, {name: toolbox.offers[name] for name in names})

    async def against_model(self, model: str = "", ignore_arguments: bool = False) -> Replay:
        """Ask each recorded request again, with today's tools and instruction."""
        self._parts.state.refuse_if_live("replay")
        self._parts.backend.warn_of_omissions(self._parts.front_end.warn)
        path = self._parts.session.path()
        return await replay_live(path, self._parts.backend, model, self._sources.today, ignore_arguments)

    def changes_since(self, states: list[State] | None = None) -> list[str]:
        """How today's source differs from what these requests carried, or by default all of the branch's."""
        states = states or [turn.asked for _, turn in asked_turns(self._parts.session.path())]
        changes = (text for state in states for text in changes_between(state, self._sources.today(state)))
        return list(dict.fromkeys(changes))
