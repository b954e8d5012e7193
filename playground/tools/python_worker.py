"""Python sources, loaded and called in a worker process of the project's own interpreter."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from playground.core.kinds import Outcome
from playground.core.sources import Offer, Source, SourceKind
from playground.core.steps import Tool
from playground.core.values import JsonObject
from playground.errors import InputError
from playground.host.project import Project
from playground.host.stamps import Stamp, saved_since, stamp_of
from playground.tools.declarations import from_worker
from playground.tools.process import WorkerProcess
from playground.tools.providers import Provider
from playground.tools.surroundings import Surroundings, import_roots_of

_LOAD_TIMEOUT = 60.0


class PythonWorker(Provider):
    """It starts when first needed, and again after a crash, with the last good version of each module."""

    def __init__(
        self, surroundings: Surroundings, project: Project, bound: Mapping[str, str], written: JsonObject
    ) -> None:
        self.surroundings, self._bound, self._written = surroundings, bound, written
        self.stamps: dict[str, Stamp] = {}
        self._project = project
        self._process: WorkerProcess | None = None
        self._loaded: dict[Source, dict[str, str]] = {}  # each with the modules' texts when it last loaded
        self._texts: dict[str, str] = {}  # as last read
        self._starting = asyncio.Lock()

    async def read(self, source: Source) -> Offer:
        # Only the project's modules are imported again. The frameworks stay loaded, which saves seconds.
        saved = saved_since(self.stamps)
        self.stamps |= {path: stamp_of(path) for path in saved}
        if source.kind is not SourceKind.MODULE and (path := self._project.path_of(source)):
            self.stamps.setdefault(str(path), stamp_of(path))
            path.stat()
        answer = await self._load(await self._running(), source, afresh=bool(saved))
        if answer.get("may_pass_afresh") and (saved or source in self._loaded):
            answer = await self._load_in_new_process(source)
        if "error" in answer:
            timeout_message = f"Importing it timed out after {_LOAD_TIMEOUT:g} s and was stopped."
            has_timed_out = answer.get("origin") == Outcome.TIMEOUT
            problem = timeout_message if has_timed_out else answer["error"]
            raise InputError(f"{problem} {answer['printed'][-300:]}".strip() if "origin" in answer else problem)
        self._loaded[source] = dict(self._texts)
        return from_worker(answer, str(source))

    @property
    def module_files(self) -> list[str]:
        return list(self._texts)

    async def read_as_if(self, sources: list[Source], texts: Mapping[str, str]) -> list[Offer]:
        """What the sources would hold if these files had these texts. For a worker that runs no calls."""
        offers: list[Offer] = []
        for source in sources:
            answer = await self._load(await self._running(), source, afresh=not offers, pinned=texts)
            if answer.get("may_pass_afresh"):
                await self.close()
                answer = await self._load(await self._running(), source, pinned=texts)
            if "error" in answer:
                raise InputError(answer["error"])
            offers.append(from_worker(answer, str(source)))
        return offers

    async def call(self, tool: Tool, args: JsonObject, timeout: float, concurrent: bool) -> JsonObject:
        request = {"source": tool.source, "name": tool.function, "args": args, "concurrent": concurrent}
        return await (await self._running()).ask(request | {"written": self._written}, timeout)

    async def close(self) -> None:
        if self._process:
            await self._process.stop()

    async def _load_in_new_process(self, source: Source) -> JsonObject:
        """Some code cannot be imported twice in a process, as when it registers a table with a library."""
        spare: WorkerProcess | None = await self._start()
        try:
            assert spare
            answer = await self._load(spare, source)
            if "error" not in answer:
                for other in self._loaded:
                    await self._load(spare, other)
                self._process, spare = spare, self._process
            return answer
        finally:
            if spare:
                await spare.stop()

    async def _load(
        self, process: WorkerProcess, source: Source, afresh: bool = False, pinned: Mapping[str, str] | None = None
    ) -> JsonObject:
        path, roots = self._project.path_of(source), import_roots_of(source, self._project)
        request = {
            "source": str(source),
            "module": source.location,
            "file": None if source.kind is SourceKind.MODULE else str(path),
            "member": source.member,
            "roots": [*map(str, roots)],
            "afresh": afresh,
            "written": self._written,
            "bind": dict(self._bound),
            "pinned": pinned or {},
        }
        return await process.ask(request, _LOAD_TIMEOUT)

    async def _running(self) -> WorkerProcess:
        async with self._starting:
            if self._process is None or self._process.ended:
                await self.close()
                self._process = await self._start()
                for source, texts in self._loaded.items():
                    await self._load(self._process, source, pinned=texts)
            return self._process

    async def _start(self) -> WorkerProcess:
        folder = Path.cwd() if Path.cwd().is_relative_to(self._project.root) else self._project.root
        return await WorkerProcess.start(
            self.surroundings.python, self.surroundings.variables, folder, self._note_files
        )

    def _note_files(self, files: JsonObject) -> None:
        self.stamps |= {path: record["stamp"] for path, record in files.items()}
        self._texts |= {path: record["text"] for path, record in files.items() if "text" in record}
