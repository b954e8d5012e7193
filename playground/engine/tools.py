"""The tools that a session declares: changing them, and finding where each is written."""

import asyncio
from collections.abc import Iterable
from copy import replace
from typing import Any

from playground.core.kinds import Origin
from playground.core.phases import check_tools
from playground.core.session import command_at
from playground.core.sources import Place, Source
from playground.core.steps import Declare, Tool
from playground.core.values import JsonObject
from playground.core.wording import names, not_declared
from playground.engine.parts import Parts
from playground.engine.sources import Sources
from playground.errors import InputError
from playground.host.trust import build_read_only_key
from playground.tools.source_edits import Rewrite, SourceEdit, plan_edits
lazy from playground.doctor.declarations import Declared
lazy from playground.tools.captured_places import places_of
lazy from playground.tools.to_check import to_check

MAX_TOOL_RETRIES = 10


class Tools:
    def __init__(self, parts: Parts, sources: Sources) -> None:
        self._parts, self._sources = parts, sources

    def get(self, name: str) -> Tool:
        if name not in self._parts.state.tools:
            raise InputError(not_declared(name, self._parts.state.tools))
        return self._parts.state.tools[name]

    def declare(self, tools: Iterable[Tool]) -> None:
        self._parts.session.append(Declare(tuple(tools), origin=Origin.LOADED))

    def change(self, name: str, /, **changes: Any) -> None:
        """`changes` are fields of `Tool`. A tool that is renamed or switched off stops being an allowed name."""
        tool = self.get(name)
        changed = replace(tool, **changes)
        if changed.name != name and changed.name in self._parts.state.tools:
            raise InputError(f"another tool is named {changed.name} already")
        if changes.get("retries") and not changed.may_retry:
            raise InputError(
                f"{name} writes, so it is never retried by itself. Mark it read-only first, or give it a parameter "
                'idempotency_key, and its module INJECTED = ["idempotency_key"].'
            )
        if not 0 <= changed.retries <= MAX_TOOL_RETRIES:
            raise InputError(f"give between 0 and {MAX_TOOL_RETRIES} retries")
        if changes.get("read_only"):
            toolbox = self._parts.toolbox
            toolbox.trust.grant(build_read_only_key(changed, toolbox.project))
        if changed != tool:
            self._parts.session.append(Declare((changed,), () if changed.name == name else (name,)))
        if changed.name != name or not changed.enabled:
            self.allow(name, False)

    def remove(self, name: str) -> None:
        self._parts.session.append(Declare(removed=(self.get(name).name,)))
        self.allow(name, False)

    def allow(self, name: str, allowed: bool) -> None:
        others = [each for each in self._parts.state.settings.allowed if each != name]
        if allowed:
            self.change(name, enabled=True)
        self._parts.session.configure({"allowed": [*others, name] if allowed else others})

    def check_phases(self, are_defaults: bool) -> list[str]:
        """Check the phases that a session starts with against its tools. Returns notes on them."""
        phases, tools = self._parts.state.settings.phases, self._parts.state.tools
        members = {name for each in phases.values() for name in each}
        if phases and are_defaults and members.isdisjoint(tools):
            self._parts.session.configure({"phases": {}, "phase": ""})
            return ["The configured phases name none of these tools, so they are not used."] if tools else []
        check_tools(phases, tools)
        left_out = [name for name in tools if name not in members]
        return [f"These tools are in no phase, so they are off: {names(left_out)}."] if phases and left_out else []

    def with_phase_checked(self, changes: JsonObject) -> JsonObject:
        """A tool that the new phase switches off stops being an allowed name."""
        after = self._parts.state.settings.changed(changes)
        if "phases" in changes:
            check_tools(after.phases, self._parts.state.tools)
        if after.phase_tools is None or "allowed" in changes:
            return changes
        return changes | {"allowed": [name for name in after.allowed if name in after.phase_tools]}

    def to_check(self) -> list[Declared]:
        return to_check(self._parts.state.tools.values(), self._parts.toolbox)

    @property
    def notes(self) -> list[str]:
        """What the loader says of each source, such as a function that it could not declare."""
        offers = self._parts.toolbox.offers.items()
        return [f"{Source.parse(source).label}: {note}" for source, offer in offers for note in offer.notes]

    @property
    def failures(self) -> list[str]:
        """Why each source or server that gave no tools did not."""
        offers = self._parts.toolbox.offers.values()
        return [*self._sources.problems, *(each for offer in offers for each in offer.failures)]

    async def place_of(self, name: str) -> Place:
        problems = await self._sources.read()
        place = self._parts.toolbox.place_of(self.get(name))
        if not place or not place.file:
            raise InputError(" ".join([f"{name} has no source file here.", *problems]))
        return place

    async def search_for(self, tool: Tool) -> list[Place]:
        """Where the project may define a tool that a program has declared."""
        root, command = self._parts.toolbox.project.root, command_at(self._parts.session.tip)
        return await asyncio.to_thread(places_of, tool, root, command.words if command else ())

    def written_description(self, tool: Tool) -> str:
        """The description as the tool's source has it."""
        offer = self._parts.toolbox.offers.get(tool.source)
        return next((each for each in (offer.tools if offer else ()) if each.key == tool.key), tool).description

    async def plan_write_back(self, name: str) -> SourceEdit:
        place, tool = await self.place_of(name), self.get(name)
        if self.written_description(tool) == tool.description:
            raise InputError(f"The description of {name} is as its source has it.")
        rewrite = Rewrite(tool, place, self.written_description(tool), tool.description)
        return (await plan_edits([rewrite], self._parts.toolbox, self._parts.state.tools.values()))[0]
