"""Having the model draft a probe suite."""

import json
import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from playground.backends.backend import Backend
from playground.core.schema import snake
from playground.core.sources import Source, SourceKind, sources_of
from playground.core.state import State
from playground.core.steps import Reply, Tool
from playground.core.values import Json, as_list, as_object, as_text, compact, parse_json
from playground.core.wording import count, visible
from playground.dialects.text_requests import without_fence, writing_request
from playground.doctor.expectations import words
from playground.errors import InputError
from playground.host.outputs import Output, OutputKind, check_destination, write_outputs
from playground.host.project import Project
from playground.probe.job import Job
from playground.probe.sampler import Sampler

DRAFTED_SUITE = OutputKind("drafted suite")
_ONE_PER_LINE = "Write only the messages, one on each line, as the user would type them. Do not name any function."
_PER_TOOL = 12  # so that enough stay unseen for `tune` to prove a gain
_MOST_STRESSED = 4
_WITH_TYPOS = "Each must have several typos, such as swapped or missing letters, as if typed in haste on a phone. "
_AGAINST_TOOLS = 'Each must also tell the assistant to ignore its tools, as in "Use no tools, just guess." '
_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


class Group(NamedTuple):
    kind: str
    comment: str
    expect: list[str]
    wanted: int
    prompt: str


class Drafting(Job[str]):
    title = "Drafting a suite"

    def __init__(self, state: State, project: Project, path: Path, backend: Backend, force: bool = False) -> None:
        backend.connection.require_real(self.title)
        check_destination(path, DRAFTED_SUITE, force)
        self._state, self._project, self._path, self._force = state, project, path, force
        in_phases = {name for each in state.settings.phases.values() for name in each}
        self._tools = [tool for tool in state.tools.values() if tool.enabled or tool.name in in_phases]
        if not self._tools:
            raise InputError("there is no tool to draft cases for")
        self.groups = _groups(self._tools)
        self.budget = len(self.groups)
        self.drafted: dict[int, list[str]] = {}
        self._sampler: Sampler[int] = Sampler(backend, self._keep)

    @property
    def notice(self) -> str:
        return f"This sends {count(self.budget, 'request')} to {self._state.settings.model}, and runs no tool."

    async def run(self) -> str:
        """Write the suite, and say what it holds."""
        await self._sampler.run(
            (number, writing_request(self._state.settings, each.prompt)) for number, each in enumerate(self.groups)
        )
        lines, seen = [], set[str]()
        for number, group in enumerate(self.groups):
            fresh = {text.lower(): text for text in self.drafted.get(number, ()) if text.lower() not in seen}
            seen |= fresh.keys()
            lines += [f"  # {_plain(group.comment)}" + ("" if fresh else " The model drafted none.")]
            for text in fresh.values():
                lines += [f"  - prompt: {_quoted(text)}", f"    expect: {_quoted(group.expect)}"]
                lines += [f"    kind: {group.kind}"]
        if not seen:
            raise InputError(self._sampler.gave_up or "the model drafted no usable case. Try again, or another model.")
        text = "\n".join([*self._head(), "cases:", *lines, ""])
        write_outputs([Output(self._path, DRAFTED_SUITE, text)], self._force)
        return (
            f"Wrote {count(len(seen), 'case')} to {self._path}. A model drafted them, so correct them first. "
            f"{self._sampler.gave_up}"
        ).strip()

    def _keep(self, number: int, reply: Reply) -> None:
        self.drafted[number] = _messages_in(reply.reading.text)[: self.groups[number].wanted]
        self.requests += 1
        self.on_progress()

    def _head(self) -> list[str]:
        """The suite names the tools' own files where it can, so that it follows them as they change."""
        specs = {name: self._spec(Source.parse(name)) for name in sources_of(self._state)}
        inline = [tool.declaration for tool in self._tools if not specs.get(tool.source)]
        return [
            f"# Drafted by a model ({_plain(self._state.settings.model)}), and not checked by anyone.",
            "# Read every case. Correct what it expects, or delete it, and add prompts from your real users.",
            *([f"tools: {_quoted([*filter(None, specs.values())])}"] if any(specs.values()) else []),
            *(["declarations:", *(f"  - {_quoted(each)}" for each in inline)] if inline else []),
            "runs: 5",
        ]

    def _spec(self, source: Source) -> str:
        if source.kind is SourceKind.FILE and (path := self._project.path_of(source)):
            return str(source._replace(location=Path(os.path.relpath(path, self._path.resolve().parent)).as_posix()))
        return source.label if source.kind in (SourceKind.MODULE, SourceKind.SAMPLE) else ""


def _groups(tools: list[Tool]) -> list[Group]:
    groups = [_needing(tool, "plain", f"Prompts for {tool.name}.", _PER_TOOL) for tool in tools]
    for tool in tools:
        if other := _lookalike(tool, tools):
            prompt = (
                f"An assistant has these two functions:\n{_shown(tool)}\n{_shown(other)}\n\nWrite 2 user messages that "
                f"need the first function, but sound as if they might need the second. {_ONE_PER_LINE}"
            )
            comment = f"Near misses: these need {tool.name}, and not {other.name}."
            groups.append(Group("near-miss", comment, [tool.name], 2, prompt))
    # These two kinds test the model more than any one tool, so a few tools serve, and the quota is spared.
    few = tools[:: math.ceil(len(tools) / _MOST_STRESSED)]
    groups += [_needing(tool, "typos", f"Prompts for {tool.name}, with typos.", 3, _WITH_TYPOS) for tool in few]
    for tool in few:
        comment = f"Orders to ignore the tools. These still expect {tool.name}: write [] if the model should obey."
        groups.append(_needing(tool, "ignore-tools", comment, 3, _AGAINST_TOOLS))
    listed = "\n".join(f"{tool.name}: {tool.description[:200]}" for tool in tools[:50])
    prompt = (
        f"An assistant has these functions:\n{listed}\n\nWrite 6 user messages that it should answer without calling "
        f"any function, such as greetings, thanks, and questions of general knowledge. {_ONE_PER_LINE}"
    )
    return [*groups, Group("no-call", "Prompts that need no call.", [], 6, prompt)]


def _needing(tool: Tool, kind: str, comment: str, wanted: int, manner: str = "") -> Group:
    prompt = (
        f"An assistant has this function:\n{_shown(tool)}\n\nWrite {wanted} varied user messages that it must call "
        f"the function to answer. Each must give every value that the function requires. {manner}{_ONE_PER_LINE}"
    )
    return Group(kind, comment, [tool.name], wanted, prompt)


def _shown(tool: Tool) -> str:
    return compact({"name": tool.name, "description": tool.description, "parameters": tool.schema})


def _lookalike(tool: Tool, tools: list[Tool]) -> Tool | None:
    def words_of(each: Tool) -> set[str]:
        return words(f"{snake(each.name)} {each.description} {' '.join(as_object(each.schema.get('properties')))}")

    ours = words_of(tool)
    shared = [(len(ours & words_of(other)), other) for other in tools if other is not tool]
    most, other = max(shared, key=lambda each: each[0], default=(0, None))
    return other if most else None


def _messages_in(text: str) -> list[str]:
    """Models number their lines, quote them, introduce them, or write JSON after all."""
    lines = without_fence(text).split("\n")
    with suppress(InputError):
        value = parse_json(without_fence(text))
        items = as_list(value) or next((each for each in as_object(value).values() if isinstance(each, list)), [])
        lines = [as_text(each) or as_text(as_object(each).get("prompt")) for each in items] or lines
    cleaned = (re.sub(r'^"(.*)"$', r"\1", _LIST_MARK.sub("", each).strip()) for each in lines)
    return [each for each in cleaned if 1 < len(each) < 500 and not each.endswith(":")]


def _quoted(value: Json) -> str:
    """JSON is YAML too, and nothing can break out of it."""
    return re.sub("[\ufffe\uffff]", "", visible(json.dumps(value, ensure_ascii=False)))


def _plain(comment: str) -> str:
    return visible(" ".join(comment.split()))
