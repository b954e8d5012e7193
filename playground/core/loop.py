"""The tool loop, as a pure function from a state to what comes next."""

from itertools import islice
from typing import NamedTuple

from playground.core.kinds import Decision, Origin, StopReason
from playground.core.oversize import summaries_due
from playground.core.settings import Settings
from playground.core.state import CallState, Failure, State, Turn
from playground.core.steps import Choice, Prompt
from playground.core.stop_rules import cycle, cycle_span, repetition
from playground.core.wording import count

LONGEST_WAIT = 120.0
NUDGE = Prompt("Continue.", origin=Origin.LOOP)
# A call that the user or a stop rule kept from running gets an error that starts with one of these. A request has no
# field for a result's origin, so they are part of the protocol: the doctor reads them, and exported code writes them.
NOT_RUN_PREFIX, REJECTED_PREFIX = DECISION_PREFIXES = ("Not run: ", "The user rejected ")
WITHHELD_ERROR = f"{NOT_RUN_PREFIX}this call was simulated, and the tool may write."
NOT_RUN = NOT_RUN_PREFIX + "{why}. Call no more tools. Give your best answer from what you have so far."


class Idle(NamedTuple):
    why: str = "type a prompt"


class Send(NamedTuple):
    why: str
    delay: float = 0.0
    nudge: bool = False  # say "Continue." first
    subject: str = ""  # what is sent, where `why` is a sentence and not a noun phrase


class Decide(NamedTuple):
    why: str
    calls: tuple[CallState, ...]


class Run(NamedTuple):
    why: str
    calls: tuple[CallState, ...]  # one write, or reads that may run together


class Halt(NamedTuple):
    """A stop rule fired: wrap up, go on or stop."""

    why: str
    rule: StopReason

    def answered(self, choice: Decision) -> Choice:
        answer = None if choice == "go-on" else {"error": NOT_RUN.format(why=self.why)}
        return Choice(self.rule, self.why, choice, answer)


class Stop(NamedTuple):
    why: str
    reason: StopReason
    move: str = ""
    can_resend: bool = False


Action = Idle | Send | Decide | Run | Halt | Stop


def can_send(action: Action) -> bool:
    """A request is ready, or a failed one may go again."""
    return isinstance(action, Send) or (isinstance(action, Stop) and action.can_resend)


def next_action(state: State) -> Action:
    if state.failure:
        return _after_failure(state.failure, state.settings)
    if state.tamper:
        return Send("the tampered request")
    if state.due:
        return Send("the request is ready", subject="the request")
    turn = state.turn
    if turn is None:
        return Idle("nothing: a Live session is only recorded") if state.socket else Idle()
    if turn.waiting:
        untouched = not any(each.approved or each.result or each.edited_args for each in turn.calls)
        halt = fired_rule(state, turn) if untouched and not turn.choice else None
        return halt or _for_calls(state, turn)
    if turn.choice and turn.choice.choice == Decision.STOP:
        return Stop(f"Stopped because {turn.choice.why}.", turn.choice.rule, "Type a prompt to go on.")
    if due := summaries_due(state):
        return Send(f"{count(len(due), 'request')} to summarize, and then {count(len(turn.calls), 'result')}")
    if state.wrapping_up:
        return Send("one last request in mode NONE, to wrap up")
    if turn.calls:
        return Send(count(len(turn.calls), "result"))
    return _after_answer(state, turn)


def _after_failure(failure: Failure, settings: Settings) -> Send | Stop:
    ending, reply = failure.ending, failure.reply
    asked_for = reply.reading.error.retry_delay if reply.reading.error else None
    if asked_for is None:
        asked_for = reply.retry_after
    delay = 2.0 ** min(failure.attempts - 1, 6) if asked_for is None else asked_for
    retry = ending.transient and reply.origin == Origin.SERVER and failure.attempts <= settings.retries
    if retry and delay <= LONGEST_WAIT:
        return Send(f"attempt {failure.attempts + 1} of {settings.retries + 1}, after {delay:g} s", delay)
    return Stop(ending.why, ending.kind or StopReason.ERROR, ending.move, can_resend=True)


def _after_answer(state: State, turn: Turn) -> Send | Stop:
    if choice := turn.asked.wrapping_up:
        return Stop(f"Wrapped up because {choice.why}.", choice.rule)
    if turn.ending.kind != StopReason.ANSWERED or state.settings.stop_on_answer:
        return Stop(turn.ending.why, turn.ending.kind or StopReason.ANSWERED, turn.ending.move)
    if 0 < (cap := turn_cap(state)) <= turn.number:
        return Stop(f"Stopped because the turn cap of {cap} was reached.", StopReason.CAP)
    return Send("“Continue.”, as the rule to stop on an answer is off", nudge=True)


def _for_calls(state: State, turn: Turn) -> Run | Decide:
    ready: list[CallState] = []
    first = True
    for each in turn.waiting:
        writes = state.writes(each.call.name)
        if each.approved and not each.started:
            if writes and first:
                return Run(f"{each.call.name}, which writes", (each,))
            if writes:
                break  # later reads must see what it writes
            ready.append(each)
        first = first and not writes and not ready
    if ready:
        return Run(count(len(ready), "read-only call"), tuple(ready))
    open_calls = tuple(each for each in turn.waiting if not each.approved or each.started)
    verb = "needs" if len(open_calls) == 1 else "need"
    return Decide(f"{count(len(open_calls), 'call')} {verb} a decision", open_calls)


def turn_cap(state: State) -> int:
    """The number of the turn at which the cap fires, or 0."""
    cap, turn = state.settings.max_turns, state.turn
    if not cap or not turn:
        return cap
    return cap + turn.number - (0 if turn.went_on else turn.repeats.turns)


def fired_rule(state: State, turn: Turn) -> Halt | None:
    """A limit of 0 switches its rule off."""
    limits = state.settings
    latest = [each.call_keys for each in islice(turn.counted(), cycle_span(limits.max_cycles))]
    if why := cycle(latest, limits.max_cycles) or repetition(turn.call_keys, turn.repeats.times, limits.max_repeats):
        return Halt(why, StopReason.REPEAT)
    if limits.max_stalls and (stalls := _stalls(turn.counted_previous)) >= limits.max_stalls:
        return Halt(f"{stalls} turns in a row brought nothing new", StopReason.STALL)
    if 0 < limits.max_turns <= turn.repeats.turns:
        return Halt(f"the turn cap of {limits.max_turns} was reached", StopReason.CAP)
    return None


def _stalls(finished: Turn | None) -> int:
    """The first turn has nothing to repeat, so its results, which may be large, need not be taken apart yet."""
    return finished.learning.stalls if finished and finished.counted_previous else 0


class Counter(NamedTuple):
    """How close a rule is to firing."""

    rule: str
    value: int
    limit: int

    @property
    def is_near_limit(self) -> bool:
        return self.limit > 0 and self.value >= max(self.limit - 1, 2)

    def __str__(self) -> str:
        return f"{self.rule} {self.value}/{self.limit}" if self.limit else f"{self.rule} {self.value}"


def counters(state: State) -> list[Counter]:
    turn, settings = state.turn, state.settings
    if turn is None:
        return []
    shown = [Counter("turn", turn.number, turn_cap(state))]
    if turn.calls and settings.max_repeats:
        shown.append(Counter("repeat", max(turn.repeats.times[key] for key in turn.call_keys), settings.max_repeats))
    if turn.calls and settings.max_stalls:
        finished = turn.counted_previous if turn.waiting or turn.choice else turn
        shown.append(Counter("stall", _stalls(finished), settings.max_stalls))
    return shown


def says_sufficient(state: State, call: CallState) -> bool:
    """Advice only: the result claims that the model now has enough to answer."""
    status = call.result.response.get("status") if call.result else None
    return state.settings.heed_sufficient and isinstance(status, str) and status.lower() == "sufficient"
