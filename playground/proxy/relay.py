"""One request of a program's on its way through the proxy, until the program has its reply."""

import json
from copy import replace

from playground.core.endings import HUNG_UP
from playground.core.kinds import Service
from playground.core.session import Node, latest_reply
from playground.core.steps import Reply
from playground.dialects import with_reading
from playground.dialects.capture import pin_steps
from playground.dialects.requests import Request, build_request
from playground.dialects.responses import response_for
from playground.dialects.routes import backend_of
from playground.emulator.emulator import Emulator
from playground.emulator.interaction_routes import build_pending_response
from playground.inputs.conversations import Position
from playground.proxy.decisions import reply_for_program
from playground.proxy.forwarding import Forwarding
from playground.proxy.holds import SIMULATED_WRITE, STEP, Hold
from playground.proxy.incoming import Incoming
from playground.proxy.interceptor import Interceptor
from playground.proxy.resume import Recorded
from playground.proxy.upstream import Upstream

# A model may call an always-faked tool for ever, and the program, which sees none of these rounds, cannot stop it.
_MAX_UNATTENDED_ROUNDS = 8
_ROUND_LIMIT_REASON = f"{_MAX_UNATTENDED_ROUNDS} rounds without a call for the program"


class _ClientGone(Exception):
    pass


class Relay:
    _place: Position
    _sent: Request  # as the model gets it

    def __init__(
        self, incoming: Incoming, upstream: Upstream, interceptor: Interceptor, emulator: Emulator | None
    ) -> None:
        self._incoming, self._upstream, self._interceptor, self._emulator = incoming, upstream, interceptor, emulator
        self._target, self._backend = incoming.target, backend_of(incoming.target)
        self._forwarding: Forwarding | None = None  # if the latest reply came from the upstream
        self._given: Reply | None = None  # the latest reply, before the user had a say
        self._holds_next_reply = False

    async def intercept(self, request: Request) -> None:
        self._place, self._sent = await self._interceptor.begin(request)
        try:
            await self._round()
            # If every call is rejected or faked, the program has nothing to receive yet, so the model is told at once.
            round_count = 0
            while (turn := self._tip.state.open_turn) and turn.is_all_withheld and not self._tip.state.failure:
                self._sent = replace(build_request(self._tip.state), stream=request.stream)
                round_count += 1
                await self._round(_ROUND_LIMIT_REASON if round_count % _MAX_UNATTENDED_ROUNDS == 0 else "")
            await self._deliver()
        except _ClientGone:
            pass
        finally:
            self._interceptor.end(self._place)

    @property
    def _tip(self) -> Node:
        return self._interceptor.tip(self._place)

    async def _round(self, hold_reason: str = "") -> None:
        """Send one request to the model and record its reply. With a `hold_reason`, hold the request first."""
        interceptor, resume, rules = self._interceptor, self._interceptor.resume, self._interceptor.rules
        recorded = resume.answer(self._sent) if resume else None
        may_hold = not (resume and recorded) or resume.holds
        if resume and not recorded and (note := resume.note_on(self._sent, self._place.agent)):
            interceptor.session.append(note, self._place.branch)
        self._forwarding = self._given = None
        if may_hold and (reason := hold_reason or rules.for_request(self._tip, self._backend)):
            asked, unedited = self._tip, self._sent
            await self._hold(Hold(self._place, False, reason))
            if self._take_edits(asked):
                return
            if resume and recorded and self._sent is not unedited:
                recorded, resume.is_over = None, True
        may_hold_reply = may_hold and (self._holds_next_reply or rules.may_hold_replies)
        may_withhold_call = any(tool.fake is not None for tool in self._tip.state.tools.values())
        reply = self._replay(recorded) if recorded else await self._ask(hold_back=may_hold_reply or may_withhold_call)
        interceptor.settle(self._place)
        if not recorded and self._has_unapproved_simulated_write():
            await self._hold(Hold(self._place, True, SIMULATED_WRITE))
        elif may_hold_reply and not reply.fault:
            reason = rules.for_reply(self._tip, self._backend) or (STEP if self._holds_next_reply else "")
            if reason:
                await self._hold(Hold(self._place, True, reason))

    def _has_unapproved_simulated_write(self) -> bool:
        state = self._tip.state
        if not self._emulator or not state.open_turn or state.failure:
            return False
        names = (call.call.name for call in state.open_turn.undecided)
        return any(self._emulator.source.needs_approval(name) and state.writes(name) for name in names)

    async def _hold(self, hold: Hold) -> None:
        if not await self._interceptor.hold(hold, self._incoming.gone):
            raise _ClientGone
        self._holds_next_reply = hold.step and not hold.replied

    def _take_edits(self, asked: Node) -> bool:
        """Returns whether the user has answered the request, so that nothing is to be sent."""
        node, _ = latest_reply(self._tip)
        is_answered = node is not None and node.id > asked.id
        if self._tip is not asked:
            edited = build_request(node.before if node and is_answered else self._tip.state)
            if (edited.model, edited.body) != (self._sent.model, self._sent.body):
                self._sent = replace(edited, stream=self._sent.stream)
        return is_answered

    def _replay(self, recorded: Recorded) -> Reply:
        reply = self._given = replace(recorded.turn.reply, backend=Service.REPLAY, seconds=0.0)
        if self._emulator:
            self._emulator.remember(self._sent, reply)
        self._interceptor.session.append(reply, self._place.branch)
        self._interceptor.take_decisions(self._place, list(recorded.decisions))
        return reply

    async def _ask(self, hold_back: bool) -> Reply:
        incoming, sent, own, asked = self._incoming, self._sent, self._place.request, self._tip
        if sent is not own:
            incoming.replace_body(json.dumps(sent.body).encode())
        incoming.target = self._target.replace(f"/{own.model}:", f"/{sent.model}:", 1)
        if self._emulator:
            unheard = Reply(sent.api, self._emulator.source.backend, status=0, fault=HUNG_UP)
            reply = await incoming.while_connected(self._emulator.answer(sent, incoming.target)) or with_reading(
                unheard
            )
        else:
            self._forwarding = Forwarding(incoming, self._upstream, hold_back)
            reply = await self._forwarding.recorded(sent)
        await self._interceptor.return_to(self._place)
        if self._tip is not asked:  # a dialog that was open may have changed a setting meanwhile
            self._interceptor.session.extend(pin_steps(self._tip.state, sent), self._place.branch)
        self._interceptor.session.append(reply, self._place.branch)
        self._given = reply
        return reply

    async def _deliver(self) -> None:
        state, (_, reply) = self._tip.state, latest_reply(self._tip)
        assert reply
        if state.open_turn and state.open_turn.reply is reply:
            reply = reply_for_program(state.open_turn)
        self._interceptor.note_delivery(self._place, reply)
        if reply is self._given and self._forwarding:
            await self._forwarding.release()
        elif not reply.fault:
            source = self._emulator.get_label(self._sent, reply) if self._emulator else ""
            label = (
                reply.origin if reply is not self._given else "replayed" if reply.backend is Service.REPLAY else source
            )
            request = self._place.request
            # The emulator has stored only its own reply, so an edited one cannot be retrieved later.
            pending = build_pending_response(reply, request) if self._emulator and reply is self._given else None
            await self._incoming.respond(pending or response_for(reply, request, self._incoming.target), label)
