"""A recorded branch against today's tools, or against today's model."""

from collections.abc import Callable, Mapping
from copy import replace
from dataclasses import dataclass, field
from functools import reduce

from playground.backends.backend import Backend
from playground.core.endings import ending_of
from playground.core.idempotency import key_to_replay
from playground.core.kinds import Origin, Outcome
from playground.core.reading import Call
from playground.core.session import Node, turns_of
from playground.core.sources import Offer, Source, catch_up
from playground.core.state import State, Turn, advance
from playground.core.steps import Declare, Tool
from playground.core.stop_rules import call_key
from playground.core.values import Json, JsonObject, as_object, canonical
from playground.core.wording import count, names
from playground.dialects.differences import setup_changes
from playground.dialects.requests import build_request
from playground.errors import InputError
from playground.probe.runs import is_failure
from playground.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Mismatch:
    turn: int
    subject: str
    recorded: Json
    now: Json

    def as_json(self) -> JsonObject:
        return {"turn": self.turn, "subject": self.subject, "recorded": self.recorded, "now": self.now}


@dataclass
class Replay:
    unit: str  # what `compared` counts
    compared: int = 0
    kept: int = 0  # recorded results that were not checked
    difference: Mismatch | None = None  # in a result or in the model's calls
    problems: list[str] = field(default_factory=list)  # differences in a request, or in how a program ends
    notes: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        if self.difference or self.problems:
            return 1
        return 0 if self.compared else 2

    def as_json(self) -> JsonObject:
        return {
            "backend": "replay",
            "compared": self.compared,
            "kept": self.kept,
            "difference": self.difference.as_json() if self.difference else None,
            "problems": list(self.problems),
            "notes": list(self.notes),
        }


def recorded_tools(path: list[Node]) -> dict[str, Tool]:
    """The tools with code that the branch called."""
    pairs = ((turn, each.call.name) for turn in turns_of(path) for each in turn.calls)
    tools = {name: path[-1].state.tools.get(name) or turn.asked.tools.get(name) for turn, name in pairs}
    return {name: tool for name, tool in tools.items() if tool and tool.function}


async def replay_tools(path: list[Node], toolbox: Toolbox, given: list[Tool], run_writes: bool) -> Replay:
    """`given` tools stand in for the session's own, by name."""
    outcome, today = Replay("result"), {tool.name: tool for tool in given}
    recorded = {name: tool for name, tool in recorded_tools(path).items() if name not in today}
    for source in dict.fromkeys(tool.source for tool in recorded.values()):
        # Whether a tool writes is for today's code to say, not for the session file.
        loaded = {tool.function: tool for tool in (await toolbox.read(source)).tools}
        for name, was in recorded.items():
            if was.source == source:
                now_is = loaded.get(was.function, replace(was, read_only=True))
                today[name] = replace(was, read_only=now_is.read_only, usage=now_is.usage)
    skipped_write = False
    for number, turn in enumerate(turns_of(path), 1):
        for call in turn.calls:
            result, tool = call.unedited_result, today.get(call.call.name)
            if not result or not tool or result.origin not in (Outcome.RAN, Outcome.RAISED, Outcome.CAPTURED):
                outcome.kept += result is not None
            elif not (tool.read_only or run_writes):
                outcome.kept, skipped_write = outcome.kept + 1, True
            else:
                key, timeout = key_to_replay(turn, call) if tool.takes_key else "", turn.asked.settings.tool_timeout
                now = await toolbox.run(0, tool, as_object(call.args), timeout, concurrent=False, key=key)
                outcome.compared += 1
                if canonical(now.response) != canonical(result.response) or now.media != result.media:
                    subject = call_key(tool.name, call.args)
                    outcome.difference = Mismatch(number, subject, result.response, now.response)
                    if skipped_write:
                        outcome.notes.append("An earlier write was not run, which may be the reason.")
                    return outcome
    if skipped_write and not outcome.compared:
        outcome.notes.append("A tool that is not marked read-only runs only with --writes.")
    return outcome


def asked_turns(path: list[Node]) -> list[tuple[int, Turn]]:
    return [(number, turn) for number, turn in enumerate(turns_of(path), 1) if turn.reply.origin == Origin.SERVER]


def live_notice(path: list[Node]) -> str:
    return f"This sends up to {count(len(asked_turns(path)), 'request')}, with the recorded history, and runs no tools."


def compare_request(recorded: State, offers: Mapping[str, Offer]) -> Replay:
    """Compare the declarations, instruction and settings of `recorded` with what its sources offer now."""
    # Loading such a module falls back to its variables or functions, which the program does not send.
    records = recorded.sources
    if emptied := [name for name in offers if name in records and offers[name].certainty < records[name].certainty]:
        problem = "no longer passes any tools to a model, as far as loading it shows."
        return Replay("source", len(offers), problems=[f"{Source.parse(name).label} {problem}" for name in emptied])
    phase_names = {name for tool_names in recorded.settings.phases.values() for name in tool_names}
    phase_tools = tuple(replace(tool, enabled=True) for tool in recorded.tools.values() if tool.name in phase_names)
    recorded = advance(recorded, Declare(phase_tools))  # any phase may become the active one
    current = reduce(advance, catch_up(recorded, offers), recorded)
    outcome = Replay("source", len(offers), problems=setup_changes(build_request(recorded), build_request(current)))
    if unchecked := [tool.name for tool in recorded.enabled_tools.values() if tool.source not in offers]:
        outcome.notes.append(f"Not compared, because no file or server declares them: {names(unchecked)}.")
    for name, offer in offers.items():
        overridden = recorded.sources[name].overridden if name in recorded.sources else ()
        texts = dict.fromkeys(item.text for item in offer.differences if item.setting not in overridden)
        outcome.notes += [f"{Source.parse(name).label} is compared only in part: {text}." for text in texts]
    return outcome


async def replay_live(
    path: list[Node], backend: Backend, model: str, today: Callable[[State], State], ignore_arguments: bool = False
) -> Replay:
    """Send each recorded request again until the calls differ. `today` updates its tools and instruction."""
    backend.connection.require_real("A live replay")
    outcome = Replay("turn")
    for number, turn in asked_turns(path):
        asked = today(turn.asked)
        settings = replace(asked.settings, model=model or asked.settings.model, stateful=False)
        reply = await backend.send(build_request(replace(asked, settings=settings)), settings.request_timeout)
        if is_failure(reply):
            raise LiveFailure(f"Turn {number}: {ending_of(reply).why} {ending_of(reply).move}")
        outcome.compared += 1
        before = _list_call_keys(turn.reply.reading.calls, ignore_arguments)
        now = _list_call_keys(reply.reading.calls, ignore_arguments)
        if before != now:
            outcome.difference = Mismatch(number, "the calls", before, now)
            break
    return outcome


class LiveFailure(InputError):
    """A request failed, so nothing can be said about the calls."""


def _list_call_keys(calls: list[Call], ignore_arguments: bool) -> list[str]:
    return sorted(call.name if ignore_arguments else call_key(call.name, call.args) for call in calls)
