"""The code behind a session's tools: loading it, keeping it current and calling it."""

import asyncio
import copy
import logging
import os
import sys
import time
from collections.abc import Iterable, Mapping
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from playground.core.kinds import Outcome
from playground.core.settings import Settings, layered
from playground.core.sources import Offer, Place, Source, SourceKind, with_server_instructions
from playground.core.steps import Media, Result, Tool
from playground.core.values import Json, JsonObject, as_response
from playground.core.wording import free_name
from playground.errors import InputError
from playground.host.environment import Environment, read_environment
from playground.host.files import about
from playground.host.places import expand_path
from playground.host.project import Project
from playground.host.secrets import redact_credentials, redact_json, remember_environment_secrets, scrub
from playground.host.stamps import saved_since, stamp_of
from playground.host.trust import Trust
from playground.tools.bound_secrets import public_state
from playground.tools.bound_values import Bound
from playground.tools.mcp_secrets import hide_secrets
from playground.tools.providers import DataFile, McpOption, Provider, SystemFile
from playground.tools.python_worker import PythonWorker
from playground.tools.specs import Wanted, resolve
from playground.tools.surroundings import Surroundings, choose_python, surroundings_of
from playground.worker.bound_forms import IDEMPOTENCY_KEY
lazy from playground.tools.in_process import InProcess

_log = logging.getLogger(__name__)
ENV_FILE = ".env"  # its key among the problems, whatever the file is called


@dataclass
class Loaded:
    offers: dict[str, Offer] = field(default_factory=dict)  # by source, with no two tools of one name
    notes: list[str] = field(default_factory=list)

    @property
    def tools(self) -> list[Tool]:
        return [tool for offer in self.offers.values() for tool in offer.tools]

    def settings_over(self, base: Settings) -> Settings:
        for offer in (self.offers if base.system else with_server_instructions(self.offers)).values():
            base = base.changed(layered(base, offer.settings))
        return base


class Toolbox:
    def __init__(
        self, python: str = "", project: Project | None = None, environment: Environment | None = None
    ) -> None:
        self.project, self.environment = project or Project.around(), environment or Environment()
        self.python = choose_python(python, []) if python else ""
        self.trust = Trust()
        self.bound = Bound(self.trust, self.project.root)
        self.written: JsonObject = {}  # what the tools have written into their framework's state
        self._written_when_read: JsonObject = {}
        self.offers: dict[str, Offer] = {}  # each source's last good version
        self.problems: dict[str, str] = {}  # why a source, or the .env file, does not load as it is now
        self._providers: dict[str, Provider] = {}  # by source; the Python sources of one interpreter share theirs
        self._env_stamp = stamp_of(self.environment.file or "")
        self._reading = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def load(
        self,
        specs: Iterable[str] = (),
        mcp: Iterable[str] = (),
        present: Iterable[Tool] = (),
        system_file: str = "",
        objects: Iterable[InProcess] = (),
    ) -> Loaded:
        """Load what the user has named, which is their word that it may run. `present` tools keep their names."""
        wanted = [each for spec in specs for each in resolve(spec, self.project)]
        wanted += [Wanted(Source(SourceKind.MCP, hide_secrets(target))) for target in mcp]
        for provider in objects:
            self._providers[str(provider.source)] = provider
            wanted.append(Wanted(provider.source))
        named = {str(each.source): each for each in wanted}
        loaded, taken = Loaded(), {tool.name: tool for tool in present if tool.function and tool.source not in named}
        failures = []
        self.grant(named)
        for name, each in named.items():
            try:
                offer = await self.read(name)
            except InputError as error:
                failures.append(str(error))
                if not each.in_folder:
                    raise
                continue
            loaded.notes += [f"{each.source.label}: {note}" for note in offer.notes]
            kept = [self._under_free_name(tool, taken, loaded.notes) for tool in offer.tools]
            loaded.offers[name] = replace(offer, tools=[*filter(None, kept)])
        if wanted and not any(offer.tools or offer.settings.get("builtins") for offer in loaded.offers.values()):
            nothing = f"{wanted[0].source.label}: found no tools and no public functions. Name an object after a colon."
            raise InputError(" ".join([*failures, *loaded.notes]) or nothing)
        if system_file:
            name = str(self.project.source_for(expand_path(system_file), kind=SourceKind.SYSTEM))
            self.grant([name])
            loaded.offers[name] = await self.read(name)
        loaded.notes = list(dict.fromkeys(failures + loaded.notes))
        return loaded

    def _under_free_name(self, tool: Tool, taken: dict[str, Tool], notes: list[str]) -> Tool | None:
        """A server's tool is renamed if its name is taken. Any other is left out, since its author can rename it."""
        other, source = taken.get(tool.name), Source.parse(tool.source)
        if other and source.kind is SourceKind.MCP:
            name = free_name(tool.name, f"mcp_{Path(source.location.split()[-1]).stem[-20:]}", taken)
            notes.append(f"{source}: {tool.name} is declared as {name}, because the name is taken")
            tool = tool.declaring(name=name)
        elif other and (other.function or not tool.function):
            if self.place_of(other) != self.place_of(tool):  # else two sources only lead to the same function
                first = Source.parse(other.source).label
                notes.append(
                    f"{source.label}: {tool.name} is left out, because {first} declares it already. Rename one."
                )
            return None
        taken[tool.name] = tool
        return tool

    async def read(self, name: str) -> Offer:
        """A source as it is now. If that fails, its last good version stays in use."""
        await self.refresh([name])
        if name in self.problems:
            raise InputError(self.problems[name])
        return self.offers[name]

    async def _read(self, name: str) -> None:
        source = Source.parse(name)
        try:
            with about(source.label):
                if not self.allows(name):
                    raise InputError("you have not agreed to run it")
                offer = await self._offer_of(source)
                if not offer.tools and self.offers.get(name, offer).tools:  # an editor may be halfway through saving
                    raise InputError(" ".join(offer.notes) or "it has no tools any more")
        except InputError as error:
            self.problems[name] = str(error)
            _log.info("%s", error)
        else:
            _log.info("read %s: %d tools", name, len(offer.tools))
            self.offers[name] = offer
            self.trust.grant_tools(offer.tools, self.project)
            self.problems.pop(name, None)

    async def _offer_of(self, source: Source) -> Offer:
        """With a note on the variables that its code does not get, since that may be why it fails."""
        held_back = self.surroundings(source).notes if source.may_run_code else []
        try:
            offer = await self._provider(source).read(source)
        except InputError as error:
            if not held_back:
                raise
            raise InputError(". Also, ".join([str(error).rstrip("."), *held_back])) from None
        if any(tool.function for tool in offer.tools):
            offer.notes += held_back
        return offer

    def saved_files(self) -> list[str]:
        """The files that have changed since they were read."""
        saved = [file for provider in set(self._providers.values()) for file in saved_since(provider.stamps)]
        env_file = self.environment.file
        return [*saved, str(env_file)] if env_file and stamp_of(env_file) != self._env_stamp else saved

    async def refresh(self, also: Iterable[str] = ()) -> None:
        """Read again each source whose files have been saved, and those in `also`. Failures go to `problems`."""
        async with self._reading:
            await self._refresh(also)

    async def _refresh(self, also: Iterable[str]) -> None:
        stale = [name for name, provider in self._providers.items() if saved_since(provider.stamps)]
        if self._reread_environment():
            stale = list(self._providers)
            await self.close()
        for name in dict.fromkeys([*stale, *also]):
            await self._read(name)

    def _reread_environment(self) -> bool:
        file = self.environment.file
        if not file or stamp_of(file) == self._env_stamp:
            return False
        self._env_stamp = stamp_of(file)
        try:
            self.environment = read_environment(file, self.environment.is_named)
        except InputError as error:
            self.problems[ENV_FILE] = str(error)
            return False
        self.problems.pop(ENV_FILE, None)
        return True

    def go_on_from(self, written: Mapping[str, Json]) -> None:
        """Each branch has a state of its own, which is what its calls have written."""
        self.written.clear()
        self.written.update(written)

    async def read_for_state(self) -> None:
        """An instruction may be filled from the state, so the Python sources are read again if that has changed."""
        if self.written != self._written_when_read:
            self._written_when_read = dict(self.written)
            await self.refresh(name for name in self.offers if Source.parse(name).is_python or name in self._objects())

    def place_of(self, tool: Tool) -> Place | None:
        offer = self.offers.get(tool.source)
        return offer.places.get(tool.key) if offer else None

    def allows(self, name: str) -> bool:
        source = Source.parse(name)
        return source.kind in (SourceKind.SAMPLE, SourceKind.OBJECT) or self.trust.allows(
            self.project.trust_key(source)
        )

    def untrusted(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if not self.allows(name)]

    def is_absent(self, name: str) -> bool:
        """Whether it is a file that this machine does not have."""
        source = Source.parse(name)
        return source.kind in (SourceKind.FILE, SourceKind.SYSTEM) and not self.project.holds(source)

    def grant(self, names: Iterable[str], keep_python: bool = False) -> None:
        for source in map(Source.parse, names):
            key = self.project.trust_key(source)
            if source.kind not in (SourceKind.SAMPLE, SourceKind.OBJECT):
                self.trust.grant(key, self.python or (self.trust.python_for(key) if keep_python else ""))

    async def run(
        self, position: int, tool: Tool, args: JsonObject, timeout: float, concurrent: bool, key: str = ""
    ) -> Result:
        """A tool that writes is tried again only if it has an idempotency `key`."""
        started, attempts = time.perf_counter(), 1
        args = args | {IDEMPOTENCY_KEY: key} if key else args
        answer = await self._call(tool, args, timeout, concurrent)
        while (
            (tool.read_only or key)
            and attempts <= tool.retries
            and answer["origin"] in ("raised", "crashed", "timeout")
        ):
            await asyncio.sleep(min(0.1 * 2**attempts, 5))
            answer, attempts = await self._call(tool, args, timeout, concurrent), attempts + 1
        written = public_state(answer.get("state", {}))
        self.written.update(written)
        remember_environment_secrets(os.environ)  # a tool of this process may have loaded a .env file
        return Result(
            position,
            _get_redacted_response(answer),
            Outcome(answer["origin"]),
            tuple(Media(**media) for media in answer.get("media", ())),
            scrub(answer.get("printed", "")),
            scrub(answer.get("trace", "")).replace(f'File "{self.project.root}{os.sep}', 'File "'),
            round(time.perf_counter() - started, 3),
            attempts,
            written or None,
            (missing[0], scrub(missing[1])) if (missing := answer.get("missing_binding")) else None,
        )

    async def close(self) -> None:
        providers = set(self._providers.values())
        self._providers = self._objects()
        await asyncio.gather(*(provider.close() for provider in providers))

    def with_nothing_running(self) -> Toolbox:
        """A copy that shares no worker or server with this one."""
        other = copy.copy(self)
        other._providers, other._reading, other.problems = self._objects(), asyncio.Lock(), {}
        other.offers = {name: offer for name, offer in self.offers.items() if name in other._providers}
        return other

    def _objects(self) -> dict[str, Provider]:
        """The objects of this process, which could not be found again."""
        return {name: each for name, each in self._providers.items() if hasattr(each, "source")}

    async def _call(self, tool: Tool, args: JsonObject, timeout: float, concurrent: bool) -> JsonObject:
        try:
            if not tool.function:
                raise InputError(f"{tool.name} is only a declaration, with no code to run. Its result must be faked.")
            async with self._reading:
                if tool.source not in self.offers:
                    await self._refresh([tool.source])
            if tool.source not in self.offers:
                raise InputError(self.problems[tool.source])
            return await self._provider(Source.parse(tool.source)).call(tool, args, timeout, concurrent)
        except InputError as error:
            return {"origin": "unavailable", "error": str(error)}

    def _provider(self, source: Source) -> Provider:
        if str(source) not in self._providers:
            self._providers[str(source)] = self._new_provider(source)
        return self._providers[str(source)]

    def _new_provider(self, source: Source) -> Provider:
        if source.kind is SourceKind.OBJECT:
            raise InputError("its code lived in the program that made this session. Name the tool again, or fake it")
        path, surroundings = self.project.path_of(source), self.surroundings(source)
        if source.is_python:
            workers = (each for each in self._providers.values() if isinstance(each, PythonWorker))
            shared = next((each for each in workers if each.surroundings == surroundings), None)
            return shared or PythonWorker(surroundings, self.project, self.bound, self.written)
        python, variables, _ = surroundings
        # A server's command, such as `python`, is looked for first in the project's environment.
        search = [variables.get("PATH", os.defpath), str(Path(python).parent)]
        variables["PATH"] = os.pathsep.join(search if python == sys.executable and not self.python else search[::-1])
        if path is None:
            return McpOption(source.location, variables)
        return (
            SystemFile(path)
            if source.kind is SourceKind.SYSTEM
            else DataFile(path, variables, self.environment.borrowed)
        )

    def surroundings(self, source: Source) -> Surroundings:
        python = self.python or self.trust.python_for(self.project.trust_key(source))
        return surroundings_of(source, self.project, self.environment, python)


def _get_redacted_response(answer: JsonObject) -> JsonObject:
    """Return the function response for a provider's `answer`, without the secrets that the model must not get."""
    if "error" in answer:
        return {"error": scrub(answer["error"])}
    return as_response(redact_json(answer["value"], redact_credentials))
