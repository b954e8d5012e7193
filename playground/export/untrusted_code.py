"""What an export would run that comes from a session file, and that this user has neither run nor agreed to."""

import ast
import shlex
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from playground.core.session import Node, Session
from playground.core.sources import Source, SourceKind, list_readable_sources
from playground.core.state import State
from playground.core.steps import Tool
from playground.core.values import as_object, compact
from playground.core.wording import visible
from playground.dialects.runs import ProgramRun
from playground.host.project import Project
from playground.host.secrets import REMOVED, scrub
from playground.host.trust import Trust, build_command_key, build_input_key, build_tool_keys, get_default_usage
lazy from playground.export.definitions import Modules
lazy from playground.export.plan import make_plan
lazy from playground.export.program_test import list_input_lines, run_to_test

_CODE_FORMATS = ("python", "pytest", "notebook")


class Runnable(NamedTuple):
    description: str
    trust_keys: list[str]


def find_untrusted_code(form: str, session: Session, path: list[Node], project: Project) -> list[Runnable]:
    if form not in _CODE_FORMATS or (path and path[-1].state.socket):
        return []
    if form == "pytest" and (run := run_to_test(session, path)):
        runnables = _list_program(run, project)
    else:
        plan = make_plan(path)
        sources = _list_sources(plan.final, project) if form == "pytest" else ()
        runnables = chain(_list_tools(plan.runnable_tools, project), sources)
    trust = Trust()
    return [runnable for runnable in runnables if not all(map(trust.allows, runnable.trust_keys))]


def format_trust_warning(runnables: list[Runnable]) -> str:
    """Return one line for each of `runnables` under a heading, or an empty string if there are none."""
    lines = ["  " + visible(scrub(runnable.description)).replace("\n", "\\n") for runnable in runnables]
    heading = "This session may be someone else's. Its export would run the following, which you have not run here:"
    return "\n".join([heading, *lines]) if lines else ""


def _list_program(run: ProgramRun, project: Project) -> Iterator[Runnable]:
    command, directory = run.command, project.root / run.command.folder
    if not command.words:
        return
    lines = [line.text for line in list_input_lines(run)]
    keys = [build_command_key(command, directory)]
    # Input that was not recorded is inferred from the prompts, so there is no key to compare it with.
    keys += [] if command.has_own_input else [build_input_key(command, directory, line) for line in lines]
    yield Runnable(f"the command {shlex.join(command.words)} in {directory}, with the input {compact(lines)}", keys)


def _list_tools(tools: list[Tool], project: Project) -> Iterator[Runnable]:
    for tool in tools:
        source, keys = Source.parse(tool.source), build_tool_keys(tool, project)
        if not keys or _is_bundled_sample(tool, project):
            continue
        label = f"{tool.name} (marked read-only)" if tool.read_only else tool.name
        if source.kind is SourceKind.MCP:
            if REMOVED not in source.location:  # otherwise the export does not start the server
                yield Runnable(f"{label}: {tool.function} on the MCP server {source.location}", keys)
        elif not as_object(tool.usage).get("unguarded"):  # otherwise the export does not import it
            usage = get_default_usage(tool) if tool.usage is None else tool.usage
            yield Runnable(f"{label} from {project.trust_key(source)}: {compact(usage)}", keys)


def _list_sources(state: State, project: Project) -> Iterator[Runnable]:
    """The test loads each source with `--yes`, so it needs the consent that loading it here would."""
    for source in map(Source.parse, list_readable_sources(state)):
        if source.kind is not SourceKind.SAMPLE:
            yield Runnable(f"the source {project.trust_key(source)}", [project.trust_key(source)])


def _is_bundled_sample(tool: Tool, project: Project) -> bool:
    """Return whether `tool` is a public function of a bundled sample, and names no other address."""
    source = Source.parse(tool.source)
    file = project.path_of(source)
    if source.kind is not SourceKind.SAMPLE or not file or tool.usage not in (None, get_default_usage(tool)):
        return False
    node = Modules([]).at(file).own.get(tool.function)
    return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not tool.function.startswith("_")
