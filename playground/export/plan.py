"""What a script must know to have the same conversation as a branch.

Turns are numbered from 1 over the whole conversation. Failed attempts left no trace in the history, so they
have no number.
"""

from collections import Counter
from copy import replace
from dataclasses import dataclass, field

from playground.core.kinds import Decision, Origin, Outcome, StopReason
from playground.core.session import Node, replies_of
from playground.core.state import CallState, Entry, State, Turn
from playground.core.steps import Choice, Pin, Prompt, Reply, Tool
from playground.core.stop_rules import repetition
from playground.core.values import Json, JsonObject
from playground.dialects import dialect_of
from playground.dialects.requests import build_request, difference, envelope_of
from playground.errors import InputError
from playground.export import NOTHING_YET


@dataclass
class Question:
    """One call of the script's `ask`."""

    said: str | list[Json]  # plain text, or items of the history
    turns: list[Turn] = field(default_factory=list)


@dataclass
class Answered:
    """A call that got a result, other than from a stop rule."""

    turn_number: int
    state: CallState

    @property
    def name(self) -> str:
        return self.state.call.name

    @property
    def has_run(self) -> bool:
        return has_run(self.state)


def has_run(call: CallState) -> bool:
    result = call.unedited_result
    return result is not None and result.origin in (Outcome.RAN, Outcome.RAISED)


@dataclass
class Plan:
    final: State
    last_reply: Reply | None
    questions: list[Question] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    settings: dict[int, JsonObject] = field(default_factory=dict)  # each request without its history, where it changes
    rewrites: dict[int, tuple[int, list[Json]]] = field(default_factory=dict)  # items to keep, and those that follow
    stops: dict[int, Choice] = field(default_factory=dict)  # the turns whose calls a rule kept from running
    hand_overs: list[int] = field(default_factory=list)  # the turns whose results went out with the next prompt
    calls: list[Answered] = field(default_factory=list)
    tools: dict[str, Tool] = field(default_factory=dict)  # every one that was ever declared
    requests: list[State] = field(default_factory=list)  # the state that each request was built from
    failures: list[Reply] = field(default_factory=list)
    streams: bool = False
    is_whole: bool = True  # if not, the session ended before the model's last answer

    @property
    def api(self) -> str:
        return self.final.settings.api

    def get_tool(self, name: str) -> Tool:
        """Return the latest version of a tool. An undeclared one has no code."""
        return self.final.tools.get(name) or self.tools.get(name) or Tool({"name": name})

    def get_fake(self, name: str) -> JsonObject | None:
        return self.get_tool(name).fake if name in self.tools else None

    @property
    def runnable_tools(self) -> list[Tool]:
        """The tools whose code an export calls: all but those that are faked and never ran."""
        called_names = {call.name for call in self.calls if call.has_run}
        return [tool for tool in map(self.get_tool, self.tools) if tool.fake is None or tool.name in called_names]

    @property
    def is_paused(self) -> bool:
        return bool(self.turns and self.turns[-1].waiting)

    @property
    def recorded(self) -> list[Reply]:
        """The replies to play offline. Calls that nobody approved must not run, so their turn is left out."""
        replies = []
        for turn in self.turns[:-1] if self.is_paused else self.turns:
            replies += [turn.reply] if turn.reply.origin == Origin.SERVER else []
            replies += turn.summaries
        return replies

    @property
    def stops_follow_plain_rules(self) -> bool:
        """Whether a cap and a limit on repeats, each followed by a wrap-up, explain every stop."""
        plain_settings = [_envelope(replace(turn.asked, turn=None), first=False) for turn in self.turns]
        wraps_up = all(stop.choice == Decision.WRAP_UP for stop in self.stops.values())
        if not (self.stops and wraps_up) or any(each != plain_settings[0] for each in plain_settings):
            return False
        reasons = [why for question in self.questions for why in self._plain_reasons(question)]
        return {number: why for number, why in enumerate(reasons, 1) if why} == {
            number: stop.why for number, stop in self.stops.items()
        }

    def _plain_reasons(self, question: Question) -> list[str]:
        limits, times, reasons = self.final.settings, Counter[str](), []
        for number, turn in enumerate(question.turns, 1):
            times.update(set(turn.call_keys))
            capped = f"the turn cap of {limits.max_turns} was reached" if 0 < limits.max_turns <= number else ""
            reasons.append(repetition(turn.call_keys, times, limits.max_repeats) or capped if turn.calls else "")
        return reasons


def make_plan(path: list[Node]) -> Plan:
    final = path[-1].state if path else State()
    replies = [reply for node, reply in replies_of(path) if node.state.thread == final.thread]
    plan = Plan(final, next((reply for reply in reversed(replies) if reply.origin == Origin.SERVER), None))
    entries = final.entries()
    if not entries:
        raise InputError(NOTHING_YET)
    # What was only ever seen as history, or went through the other API, is given to the script as history.
    foreign = [i for i, each in enumerate(entries) if isinstance(each, Turn) and not _playable(each, plan.api)]
    walk = _Walk(plan, rebuild=bool(foreign))
    for entry in entries[foreign[-1] + 1 if foreign else 0 :]:
        walk.take(entry)
    walk.finish()
    in_history = {id(entry.reply) for entry in entries if isinstance(entry, Turn)}
    plan.failures = [reply for reply in replies if id(reply) not in in_history]
    return plan


def _playable(turn: Turn, api: str) -> bool:
    return turn.reply.api == api and turn.reply.origin != Origin.HISTORY


def _envelope(state: State, first: bool) -> JsonObject:
    """A request without its history. Streaming is a matter of how the script calls the SDK."""
    dialect = dialect_of(state.settings.api)
    unstreamed = state.with_settings(stream=False)
    envelope = state.tamper.envelope if state.tamper else envelope_of(unstreamed)
    dropped = {"stream", "stream_options", *([] if first else [dialect.previous_key])}
    dropped |= set() if dialect.preamble(envelope) else {dialect.history_key}
    return {"model": state.settings.model} | {key: value for key, value in envelope.items() if key not in dropped}


class _Walk:
    def __init__(self, plan: Plan, rebuild: bool) -> None:
        self.plan, self.dialect = plan, dialect_of(plan.api)
        self.history: list[Json] = []  # as the script will have it
        self.said: list[Prompt] = []  # since the last turn
        self.rebuild = rebuild
        self.looping = False  # the script will send again by itself

    def take(self, entry: Entry) -> None:
        if isinstance(entry, Prompt):
            self.said.append(entry)
        elif isinstance(entry, Pin):
            self.rebuild = True
        else:
            self._request(entry.asked)
            self._turn(entry)

    def finish(self) -> None:
        plan = self.plan
        if self.said or not plan.turns or self.looping or plan.final.due:
            plan.is_whole = False
            self._request(plan.final)

    def _request(self, asked: State) -> None:
        plan, number = self.plan, len(self.plan.turns) + 1
        before, model = len(self.history), asked.settings.model
        self.history += [item for prompt in self.said for item in self.dialect.prompt_items(prompt, model)]
        is_plain = len(self.said) == 1 and not self.said[0].media
        keep = before
        if self.rebuild or asked.tamper:
            whole = replace(asked.settings, stateful=False) if plan.turns else asked.settings
            real = build_request(replace(asked, settings=whole))
            keep, rest, _ = difference(real.with_history(self.history), real)
            is_plain = is_plain and keep == len(self.history) and not rest
            self.history[keep:] = rest
        starts = bool(self.said) or not self.looping
        if keep < before or (not starts and len(self.history) > before):
            plan.rewrites[number] = (keep, self.history[keep:])
        if starts:
            plan.hand_overs += [number - 1] if self.looping else []
            items = [] if number in plan.rewrites else self.history[before:]
            plan.questions.append(Question(self.said[0].text if is_plain else items))
        self.said, self.rebuild = [], asked.tamper is not None
        settings = _envelope(asked, first=not plan.turns)
        if settings != next(reversed(plan.settings.values()), None):
            plan.settings[number] = settings
        plan.requests.append(asked)
        plan.tools |= asked.enabled_tools
        plan.streams = plan.streams or asked.settings.stream

    def _turn(self, turn: Turn) -> None:
        plan = self.plan
        plan.turns.append(turn)
        plan.questions[-1].turns.append(turn)
        answers = turn.answers
        self.history += [*turn.reply.reading.items, *self.dialect.result_items(answers)]
        self.looping = bool(turn.calls)
        # A new prompt cuts a turn short, but what had run before it did run.
        choice = turn.choice if turn.choice and turn.choice.rule != StopReason.CANCELLED else None
        if choice and choice.choice == Decision.STOP and turn.calls:
            plan.hand_overs.append(len(plan.turns))
            self.looping = False
        if choice and answers and all(result.origin == Outcome.NOT_RUN for _, result in answers):
            plan.stops[len(plan.turns)] = choice
            return
        for each in turn.calls:
            if each.result or each.edited_args is not None:
                plan.calls.append(Answered(len(plan.turns), each))
