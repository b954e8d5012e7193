"""The user's changes to a program's tools and settings. The program never has them, so each request is given them."""

from copy import replace
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from playground.core.kinds import Origin
from playground.core.session import Node
from playground.core.settings import Settings
from playground.core.sources import steps_to
from playground.core.state import State, advance
from playground.core.steps import Configure, Declare, Reply, Step, Tool
from playground.core.values import Json, JsonObject
from playground.core.wording import clip, names
from playground.dialects.capture import capture
from playground.dialects.requests import Request, build_request

type Tools = dict[str, Tool]
_MARKS = ("read_only", "always_approve", "fake")
_IN_A_REQUEST = (
    *("model", "mode", "allowed", "once", "system", "thinking", "thoughts", "max_output"),
    *("temperature", "seed", "extra", "builtins"),
)


class _Edit[Value](NamedTuple):
    own: Value  # the program's
    edited: Value


@dataclass
class AgentEdits:
    """What is sent in place of one agent's own."""

    settings: dict[str, _Edit[Json]] = field(default_factory=dict)
    tools: dict[str, _Edit[Tool | None]] = field(default_factory=dict)
    is_from_an_earlier_run: bool = False

    def __bool__(self) -> bool:
        return bool(self.settings or self.tools)

    def take(self, node: Node) -> None:
        step, before = node.step, node.before
        if isinstance(step, Configure):
            for name in step.changes.keys() & _IN_A_REQUEST:
                own = self.settings.pop(name).own if name in self.settings else getattr(before.settings, name)
                if own != (edited := getattr(node.state.settings, name)):
                    self.settings[name] = _Edit(own, edited)
        elif isinstance(step, Declare):
            for name in (*step.removed, *(tool.name for tool in step.tools)):
                own_tool = self.tools.pop(name).own if name in self.tools else before.tools.get(name)
                if _as_sent(own_tool) != _as_sent(tool := node.state.tools.get(name)):
                    self.tools[name] = _Edit(own_tool, tool)
        elif isinstance(step, Reply) and before.settings.once and not node.state.settings.once:
            self.settings = {
                name: each for name, each in self.settings.items() if name not in ("mode", "allowed", "once")
            }

    def give_way(self, tools: Tools, settings: Settings) -> list[str]:
        """Drop the edits of whatever the program has changed since its last run, or they would hide the fix."""
        if not self.is_from_an_earlier_run:
            return []
        self.is_from_an_earlier_run = False
        old_settings = [name for name, each in self.settings.items() if getattr(settings, name) != each.own]
        old_tools = [name for name, each in self.tools.items() if _as_sent(tools.get(name)) != _as_sent(each.own)]
        self.settings = {name: each for name, each in self.settings.items() if name not in old_settings}
        self.tools = {name: each for name, each in self.tools.items() if name not in old_tools}
        return [*old_settings, *old_tools]

    def over(self, tools: Tools, settings: Settings) -> tuple[Tools, Settings]:
        tools = dict(tools)
        for name, (own, edited) in self.tools.items():
            if edited is None:
                tools.pop(name, None)
            elif name in tools or own is None:  # an agent may leave a tool out of some requests
                is_rewritten = own is None or own.declaration != edited.declaration
                tools[name] = edited if is_rewritten else replace(tools[name], enabled=edited.enabled)
        return tools, replace(settings, **{name: each.edited for name, each in self.settings.items()})

    def applied_to(self, request: Request) -> Request:
        if not self:
            return request
        state = reduce(advance, capture(State(), request, len(request.view.turns)), State())
        edits = steps_to(state, *self.over(dict(state.tools), state.settings), Origin.EDITED)
        return replace(build_request(reduce(advance, edits, state)), stream=request.stream)

    def undo(self, state: State) -> list[Step]:
        """Forget every edit. Returns the steps that give `state` the program's own again."""
        tools = {name: tool for name, tool in state.tools.items() if name not in self.tools}
        tools |= {name: each.own for name, each in self.tools.items() if each.own}
        settings = replace(state.settings, **{name: each.own for name, each in self.settings.items()})
        self.settings, self.tools = {}, {}
        return steps_to(state, tools, settings, Origin.RESTORED)

    def in_words(self) -> list[str]:
        said = []
        for name, (_, value) in self.settings.items():
            shown = names(value) if isinstance(value, tuple | dict) else clip(str(value), 30)
            said.append({"system": "the instruction", "once": "once"}.get(name, f"{name.replace('_', ' ')} {shown}"))
        for name, (own, tool) in self.tools.items():
            said.append(
                f"{name} {'removed' if not tool else 'off' if not tool.enabled else 'edited' if own else 'added'}"
            )
        return said


class Marks:
    """What the user has said of a tool, such as that it only reads. It holds for every agent that has the tool."""

    def __init__(self) -> None:
        self._by_name: dict[str, JsonObject] = {}

    def take(self, node: Node) -> None:
        for tool in node.step.tools if isinstance(node.step, Declare) else ():
            self._by_name[tool.name] = {mark: getattr(tool, mark) for mark in _MARKS}

    def over(self, tools: Tools) -> Tools:
        return tools | {name: replace(tools[name], **marks) for name, marks in self._by_name.items() if name in tools}

    def only_reads(self, tool: Tool) -> bool:
        return self.over({tool.name: tool})[tool.name].read_only


def _as_sent(tool: Tool | None) -> JsonObject | None:
    return tool.declaration if tool and tool.enabled else None
