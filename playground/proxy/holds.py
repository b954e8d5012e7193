"""The requests and replies that wait for the user, and why."""

import asyncio
from dataclasses import dataclass, field

from playground.core.breakpoints import Breakpoint
from playground.core.kinds import Service
from playground.core.session import Node
from playground.doctor.breaks import break_reason
from playground.inputs.conversations import Position

STEP = "step"
SIMULATED_WRITE = "a simulated call that may write"


@dataclass(eq=False)
class Hold:
    place: Position
    replied: bool  # a reply is held, not a request
    reason: str
    released: asyncio.Future[None] = field(default_factory=asyncio.Future)
    step: bool = False  # hold the reply to this request too

    @property
    def requires_approval(self) -> bool:
        """Whether each call needs its own decision, even if the user is not stepping."""
        return self.reason == SIMULATED_WRITE

    def release(self, step: bool = False) -> None:
        self.step = step
        if not self.released.done():
            self.released.set_result(None)


@dataclass
class HoldRules:
    breakpoints: list[Breakpoint] = field(default_factory=list)
    steps: bool = False  # each call and each result waits
    is_continuing: bool = False  # the user has asked to go on until a call that writes

    @property
    def may_hold_replies(self) -> bool:
        return self.steps or any(point.kind not in ("request", "error") for point in self.breakpoints)

    def for_request(self, tip: Node, backend: Service) -> str:
        turn = tip.state.unsent_turn
        has_results = turn is not None and any(each.result for each in turn.calls) and not tip.state.failure
        waits = self.steps and has_results and not self.is_continuing
        return break_reason(self.breakpoints, tip, backend, replied=False) or (STEP if waits else "")

    def for_reply(self, tip: Node, backend: Service) -> str:
        turn = None if tip.state.failure else tip.state.open_turn
        waits = self.steps and turn is not None and bool(turn.undecided)
        reason = break_reason(self.breakpoints, tip, backend, replied=True) or (STEP if waits else "")
        if reason or not (turn and turn.calls):
            self.is_continuing = False
        return reason
