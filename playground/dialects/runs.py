"""One run of a program, read back from a session: its command, its input, and each exchange as the program saw it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import NamedTuple

from playground.core.kinds import Origin, Outcome, Service
from playground.core.reading import Call
from playground.core.session import Node, Session, back_from, command_at, latest_reply, replies_of
from playground.core.steps import Approve, Ask, Command, Delivery, Exit, Input, Reply, Result, RunStep
from playground.core.values import JsonObject, as_count, as_list, as_object, as_text
from playground.dialects.injection import edited_reply
from playground.dialects.requests import Request, build_request, difference

_MOST_BETWEEN_TRIES = 20  # requests


class Asked(NamedTuple):
    """A program's request. A long run's would take much memory, so each is built when it is wanted."""

    node: Node

    @property
    def is_changed(self) -> bool:
        """Whether the user's edits and decisions made the model's request another."""
        return isinstance(self.node.step, Ask) and self.node.step.request is not None

    @property
    def request(self) -> Request:
        assert isinstance(self.node.step, Ask)
        sent, change = build_request(self.node.state), self.node.step.request
        if change is None:
            return sent
        history = sent.history
        end = history[len(history) - as_count(change.get("keep_last")) :]
        items = [*history[: as_count(change.get("keep"))], *as_list(change.get("items")), *end]
        body = as_object(change.get("envelope", sent.body))
        own = Request(sent.api, as_text(change.get("model")) or sent.model, body, sent.stream)
        return own if isinstance(body.get(sent.dialect.history_key), str) else own.with_history(items)


def _asked_before(node: Node) -> Asked | None:
    asks = (each for each in back_from(node) if isinstance(each.step, Ask) and each.state.thread == node.state.thread)
    return next(map(Asked, asks), None)


class Served(NamedTuple):
    """One exchange."""

    node: Node  # of the model's reply
    end: Node  # of its delivery, or the same if it reached no program

    @property
    def delivery(self) -> Delivery:
        return self.end.step if isinstance(self.end.step, Delivery) else Delivery(0)

    @property
    def asked(self) -> Asked | None:
        return _asked_before(self.end) if self.delivery.run else None

    @property
    def request(self) -> Request:
        return asked.request if (asked := self.asked) else build_request(self.node.before)

    @property
    def reply(self) -> Reply:
        assert isinstance(self.node.step, Reply)
        body = self.delivery.body
        return self.node.step if body is None else edited_reply(self.node.step, as_object(body))


def change_between(sent: Request, own: Request) -> JsonObject | None:
    """The program's `own` request, stored briefly as a change to the one that was `sent`."""
    if sent is own or (sent.model, sent.body) == (own.model, own.body):
        return None
    keep, items, envelope = difference(sent, own)
    pairs = zip(reversed(sent.history[keep:]), reversed(items), strict=False)
    keep_last = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    change = {"model": own.model, "keep": keep, "items": items[: len(items) - keep_last], "keep_last": keep_last}
    return change if envelope == difference(sent, sent)[2] else change | {"envelope": envelope}


@dataclass
class ProgramRun:
    command: Command
    typed: list[Input] = field(default_factory=list)
    served: list[Served] = field(default_factory=list)
    waiting: list[Asked] = field(default_factory=list)  # requests whose reply it had not got when it was last seen
    status: int | None = None  # unknown if it was still running, or was stopped


def run_at(session: Session, tip: Node | None) -> ProgramRun | None:
    """The run that this step belongs to, with all its conversations."""
    if not (command := command_at(tip)):
        return None
    run, waiting = ProgramRun(command), dict[Asked | None, None]()
    for node in session.nodes:
        match step := node.step:
            case Input() if step.run == command.run:
                run.typed.append(step)
            case Exit() if step.run == command.run:
                run.status = step.status
            case Delivery() if step.run == command.run and (replied := latest_reply(node)[0]):
                run.served.append(Served(replied, node))
                waiting.pop(_asked_before(node), None)
            case Ask() if step.run == command.run:
                waiting[Asked(node)] = None
    if run.status is None:
        run.waiting = [each for each in waiting if each and not _was_asked_again(each, run.served, waiting)]
    return run


def _was_asked_again(asked: Asked, served: list[Served], waiting: Iterable[Asked | None]) -> bool:
    """A client that gives up waiting often tries again."""
    later = (each for each in (*(one.asked for one in served), *waiting) if each and each.node.id > asked.node.id)
    return any(each.request.body == asked.request.body for each in islice(later, _MOST_BETWEEN_TRIES))


def every_exchange(session: Session) -> list[Served]:
    """Each reply that was really given, and where a program got it, as that program saw it."""
    deliveries = {latest_reply(node)[0]: node for node in session.nodes if isinstance(node.step, Delivery)}
    # Those that reached no program come last, as they may answer the same request.
    replies = sorted(replies_of(session.nodes), key=lambda each: each[0] not in deliveries)
    return [
        Served(node, deliveries.get(node, node))
        for node, reply in replies
        if reply.origin != Origin.HISTORY and not reply.fault
    ]


def find_unapproved_simulated_writes(session: Session) -> dict[int, list[Call]]:
    """Return the simulated calls that may write and that were never allowed to run, by the `id` of their reply."""
    allowed: set[int] = set()  # the `id` of each call
    candidates: dict[int, list[Call]] = {}
    for node in session.nodes:
        if not (turn := node.state.turn) or turn.reply.backend is not Service.OFFLINE:
            continue
        if node.step is turn.reply and turn.reply.origin is Origin.SERVER:
            candidates[id(turn.reply)] = [state.call for state in turn.calls if node.state.writes(state.call.name)]
        elif isinstance(node.step, Delivery):
            allowed.update(id(state.call) for state in turn.calls)  # a replay repeats what the program was given
        elif isinstance(node.step, Approve) or (isinstance(node.step, Result) and node.step.origin is Outcome.CAPTURED):
            allowed.add(id(turn.calls[node.step.call].call))
    unapproved = {key: [call for call in calls if id(call) not in allowed] for key, calls in candidates.items()}
    return {key: calls for key, calls in unapproved.items() if calls}


def next_run_number(session: Session) -> int:
    return 1 + max((node.step.run for node in session.nodes if isinstance(node.step, RunStep)), default=0)
