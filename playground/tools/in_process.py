"""Tools that the Python API was given as objects. They run in the caller's own process, and on its thread."""

import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from playground.core.sources import Offer, Source, SourceKind
from playground.core.steps import Tool
from playground.core.values import JsonObject, as_object, compact, parse_json
from playground.errors import InputError
from playground.host.project import Project
from playground.tools.declarations import from_worker
from playground.tools.providers import Provider
from playground.worker.bound_values import BoundValues, bind_parameters
from playground.worker.discovery import from_object, get_read_only_names
from playground.worker.found import Findings, Unusable, WrongValue, plain_function
from playground.worker.injected import hide_injected
from playground.worker.module_loader import describe
from playground.worker.project_modules import is_project_file
from playground.worker.tool_call import call

type OnCallersThread = Callable[[Callable[[], Any]], Awaitable[Any]]


class InProcess(Provider):
    def __init__(self, value: Any, project: Project, on_callers_thread: OnCallersThread, bindings: BoundValues) -> None:
        self._run = on_callers_thread
        name = str(getattr(value, "__name__", None) or getattr(value, "name", None) or type(value).__name__)
        function = plain_function(value)
        module = sys.modules.get(function.__module__ if function else "__main__")
        self._find = partial(_findings_of, value, name, module, bindings)
        self._findings, self._bindings, self._written = self._find(), bindings, dict(bindings.written)
        # A function that a module exports can be found again when the session is opened, or exported.
        file = getattr(module, "__file__", None) or "<none>"
        is_importable = module and module.__name__ != "__main__" and getattr(module, name, None) is value
        if is_importable and is_project_file(file):
            self.source, self._module = project.source_for(Path(file), name), module
        else:
            self.source, self._module = Source(SourceKind.OBJECT, f"{name} {id(value):x}"), None

    async def read(self, source: Source) -> Offer:
        if self._written != self._bindings.written:  # an instruction may be filled from the state
            self._findings, self._written = await self._run(self._find), dict(self._bindings.written)
        return from_worker(describe(self._findings, self._module), str(source))

    async def call(self, tool: Tool, args: JsonObject, timeout: float, concurrent: bool) -> JsonObject:
        found = next(each for each in self._findings.tools if each.name == tool.function)
        answer = await self._run(lambda: call(found, parse_json(compact(args))))  # a copy, which the tool may change
        return as_object(parse_json(compact(answer)))


def _findings_of(value: Any, name: str, module: ModuleType | None, bindings: BoundValues) -> Findings:
    marked = get_read_only_names(module)
    try:
        with bindings.in_force():
            findings = from_object(value, name, module)
            for tool in findings.tools:
                bind_parameters(tool)
                tool.read_only = tool.read_only or tool.name in marked
            hide_injected(findings, module)
    except (Unusable, WrongValue) as error:
        raise InputError(f"{error}.") from None
    return findings
