"""Loading the files and servers that tools and settings come from, and keeping a branch up to date with them."""

from collections.abc import Iterable
from copy import replace
from functools import reduce
from itertools import takewhile
from pathlib import Path
from typing import Any

from playground.core.kinds import Origin
from playground.core.session import back_from, command_at
from playground.core.settings import flattened
from playground.core.sources import Source, carry_over, catch_up, sources_of
from playground.core.state import State, advance
from playground.core.steps import Note, Prompt, Step
from playground.engine.parts import Parts
from playground.errors import InputError
from playground.host.environment import find_environment
from playground.host.project import Project
from playground.tools.bound_secrets import public_text
from playground.tools.bound_values import unused_notes
from playground.tools.differences import differences_in_words, replaced_modes
from playground.tools.specs import resolve
from playground.tools.toolbox import ENV_FILE, Loaded, Toolbox
lazy from playground.tools.in_process import InProcess, OnCallersThread
lazy from playground.worker.bound_values import BoundValues

LAST_GOOD = "The last good version is still in use."


class Sources:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._overridden = set(flattened(parts.launch.settings))  # settings that options have fixed
        self._unloaded: list[str] = []  # sources that the user named, which have never loaded
        self._declined: set[str] = set()
        self._stand_ins = Loaded()
        self._noted: object = None  # what was loaded when its differences from the program were last said

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*sources_of(self._parts.state), *self._unloaded]))

    @property
    def problems(self) -> list[str]:
        problems = self._parts.toolbox.problems
        return [problems[name] for name in (*self.names, ENV_FILE) if name in problems]

    @property
    def bound(self) -> list[str]:
        """Each bound value as NAME=VALUE, without its secrets."""
        return [f"{name}={public_text(name, text)}" for name, text in self._parts.toolbox.bound.items()]

    def in_process(self, objects: list[Any], values: dict[str, Any], run: OnCallersThread) -> list[InProcess]:
        """Sources for objects of this process. `values` are the bound values that only such tools can be given."""
        toolbox = self._parts.toolbox
        bindings = BoundValues(toolbox.bound, values)
        bindings.written = toolbox.written
        return [InProcess(each, toolbox.project, run, bindings) for each in objects]

    async def load_launched(self, objects: Iterable[InProcess]) -> list[str]:
        """Load what the launch names, and any objects of this process. Returns notes on them."""
        launch = self._parts.launch
        self._unloaded = [str(each.source) for spec in launch.tools for each in resolve(spec, launch.project)]
        loaded = await self._parts.toolbox.load(launch.tools, launch.mcp, (), launch.system_file, objects)
        return [*self._attach(loaded), *(unused_notes(launch.bound, loaded.tools) if loaded.offers else ())]

    async def load(self, specs: Iterable[str] = (), mcp: Iterable[str] = (), system_file: str = "") -> list[str]:
        """Add tools, or a file that holds the instruction. Returns notes on them."""
        present = self._parts.state.tools.values() if mcp else ()
        loaded = await self._parts.toolbox.load(specs, mcp, present, system_file)
        if system_file:
            self._overridden.discard("system")
        return self._attach(loaded)

    async def load_stand_ins(self, specs: Iterable[str], mcp: Iterable[str]) -> list[str]:
        """Load tools that replace those of the same names, in earlier requests too. Returns notes on them."""
        self._stand_ins = await self._parts.toolbox.load(specs, mcp)
        return self._attach(self._stand_ins)

    def _attach(self, loaded: Loaded) -> list[str]:
        session = self._parts.session
        self._unloaded = [name for name in self._unloaded if name not in loaded.offers]
        is_programs = command_at(session.tip) is not None
        session.extend(catch_up(session.state, loaded.offers, self._overridden, named=True, is_programs=is_programs))
        session.extend(map(Note, replaced_modes(loaded.offers, session.state.settings)))
        self._note_differences()
        return loaded.notes

    def _note_differences(self) -> None:
        """Note once how the tools differ from the program. The note is a step, so it is shared with the file."""
        session, state, toolbox = self._parts.session, self._parts.state, self._parts.toolbox
        offers = {name: toolbox.offers[name] for name in state.sources if name in toolbox.offers}
        loaded = (session, [(offer.differences, offer.instructions) for offer in offers.values()])
        if loaded != self._noted and state.settings.follow_source:
            self._noted = loaded
            said = "\n".join(node.step.text for node in session.path() if isinstance(node.step, Note))
            session.extend(map(Note, differences_in_words(toolbox, offers, state.settings, self._overridden, said)))

    async def move_to(self, project: Project, python: str = "") -> None:
        """Look for tools in this project from now on, and run them in this Python."""
        parts, old = self._parts, self._parts.toolbox
        environment = old.environment if project == old.project else find_environment(None, project.import_roots)
        parts.toolbox = Toolbox(python, project, environment)
        parts.toolbox.bound.give(old.bound if project == old.project else parts.launch.bound)
        parts.toolbox.bound.restore(parts.state.tools.values())
        if python:  # it is remembered for the code that the user trusts already
            parts.toolbox.grant(name for name in self.names if old.allows(name))
        await old.close()

    def forget_unloaded(self) -> None:
        self._unloaded = []

    async def read(self, again: bool = False) -> list[str]:
        """Read the branch's sources that were saved or never read, and `again` those that failed or were declined.

        Returns why any of them is out of date.
        """
        toolbox = self._parts.toolbox
        absent = [name for name in self.names if toolbox.is_absent(name) and name not in toolbox.offers]
        present = [name for name in self.names if name not in absent]
        if unknown := [name for name in toolbox.untrusted(present) if again or name not in self._declined]:
            if await self._parts.front_end.may_run(unknown):
                toolbox.grant(unknown, keep_python=True)
                again = True
            else:
                self._declined.update(unknown)
        unread = [name for name in present if name not in toolbox.offers and name not in toolbox.problems]
        await toolbox.refresh(unread + [name for name in present if again and name in toolbox.problems])
        return [f"{Source.parse(name).label} is not in {toolbox.project.root}" for name in absent] + self.problems

    async def read_saved(self) -> tuple[list[str], list[str]]:
        """Read the sources whose files have been saved. Returns the names of those files, and any new notes."""
        toolbox = self._parts.toolbox
        known = [note for offer in toolbox.offers.values() for note in offer.notes]
        if saved := sorted({Path(file).name for file in toolbox.saved_files()}):
            await toolbox.refresh()
        return saved, [note for offer in toolbox.offers.values() for note in offer.notes if note not in known]

    async def reload(self) -> list[str]:
        """Read every source again, saved or not, and take what has changed. Returns why any is out of date."""
        await self._parts.toolbox.refresh(name for name in self.names if name in self._parts.toolbox.offers)
        problems = await self.read(again=True)
        self.take_changes()
        return problems

    async def bind(self, name: str, text: str | None) -> None:
        """Give the tools a value, or with None take it back. If they then do not load, nothing changes."""
        toolbox, before = self._parts.toolbox, dict(self._parts.toolbox.bound)
        sources = [each for each in self.names if Source.parse(each).is_python and toolbox.allows(each)]
        known = set(self.problems)
        toolbox.go_on_from(self._parts.state.written)
        if text is None:
            toolbox.bound.pop(name, None)
        else:
            toolbox.bound.give({name: text})
        await toolbox.refresh(sources)
        if problems := [each for each in self.problems if each not in known]:
            toolbox.bound.clear()
            toolbox.bound.update(before)
            await toolbox.refresh(sources)
            raise InputError(problems[0])
        self.take_changes()

    def take_changes(self) -> None:
        self._parts.session.extend(self._steps_to_today(self._parts.state))
        self._unloaded = [name for name in self._unloaded if name not in self._parts.state.sources]
        self._note_differences()

    def today(self, state: State) -> State:
        """An earlier state, with the tools and instruction as their sources had them when last read."""
        state = reduce(advance, catch_up(state, self._stand_ins.offers, named=True), state)
        return reduce(advance, self._steps_to_today(state) if self._parts.state.settings.follow_source else [], state)

    def _steps_to_today(self, state: State) -> list[Step]:
        if state.tamper or not state.settings.follow_source:
            return []
        offers, names = self._parts.toolbox.offers, (*sources_of(state), *self._unloaded)
        return catch_up(state, {name: offers[name] for name in names if name in offers}, self._overridden)

    async def before_request(self) -> None:
        """Bring the branch up to date with its sources, and add a note for any that cannot be read."""
        if not self._parts.state.settings.follow_source:
            return
        self._parts.toolbox.go_on_from(self._parts.state.written)
        problems = await self.read()
        await self._parts.toolbox.read_for_state()
        self.take_changes()
        earlier = (node.step for node in back_from(self._parts.session.tip if problems else None))
        since_prompt = list(takewhile(lambda step: not isinstance(step, Prompt), earlier))
        notes = [Note(f"{problem.rstrip('.')}. {LAST_GOOD}") for problem in problems]
        self._parts.session.extend(note for note in notes if note not in since_prompt)

    def use_recorded(self, recorded: State) -> None:
        """Go back to the tools and instruction of an earlier request, and stop following the source."""
        state = self._parts.state
        settings = replace(state.settings, system=recorded.settings.system, follow_source=False)
        self._parts.session.extend(carry_over(state, replace(recorded, settings=settings), Origin.RESTORED))
