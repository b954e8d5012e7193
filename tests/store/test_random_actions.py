"""Random actions must never break the history, or make the file differ from the live session."""

import asyncio
import json
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from playground.apis import APIS
from playground.core.kinds import Mode, Service
from playground.core.loop import Decide, Send, next_action
from playground.core.records import encode
from playground.core.session import Session
from playground.core.steps import Edit, Reply, Result
from playground.dialects.injection import FAILURES, injected_failure, injected_reply, parse_calls
from playground.doctor import case_for
from playground.doctor.causes import CAUSES, echoes, order, turns
from playground.emulator.scenarios import SCENARIOS
from playground.engine import Engine
from playground.launch import Launch
from playground.report.timeline import Timeline
from playground.store.saver import Saver
from playground.store.session_files import open_session

ABOUT_THE_HISTORY = [
    each for each in CAUSES.values() if each.check.__module__ in (turns.__name__, order.__name__, echoes.__name__)
]


def stored(session):
    return [(json.dumps(encode(node.step)), node.parent and node.parent.id) for node in session.nodes]


class RandomUser(RuleBasedStateMachine):
    """What is drawn never depends on the state, since where a cancel lands depends on timing."""

    def __init__(self):
        super().__init__()
        self.loop = asyncio.Runner()
        self.saver, self.timeline = Saver(Session()), Timeline()
        self.engine = Engine(self.saver.session, Launch().or_samples())
        self.loop.run(self.engine.start())
        self.prompt(SCENARIOS[0])

    @rule(scenario=st.sampled_from(SCENARIOS))
    def prompt(self, scenario):
        self.engine.loop.prompt(scenario.prompt)
        self.loop.run(self.engine.loop.send())

    @rule(pick=st.integers(0, 9), how=st.sampled_from(["approve", "edit", "fake", "reject"]))
    def decide(self, pick, how):
        if not isinstance(action := self.engine.action, Decide):
            return
        call = action.calls[pick % len(action.calls)]
        if how == "approve":
            self.engine.calls.approve(call)
        elif how == "edit":
            self.engine.session.append(Edit(call.position, {"city": "Paris"}))
        else:
            self.engine.session.append(
                Result(call.position, {"error": "No."}, "faked" if how == "fake" else "rejected")
            )

    @rule(what=st.sampled_from(["text", "calls", *FAILURES]))
    def inject(self, what):
        if not isinstance(self.engine.action, Send):
            return
        api, made = self.engine.state.settings.api, parse_calls([{"name": "list_members"}, {"name": "unknown"}])
        reply = injected_reply(api, Service.OFFLINE, "Hi", made if what == "calls" else ())
        self.engine.calls.receive(injected_failure(api, Service.OFFLINE, what) if what in FAILURES else reply)

    @rule(choice=st.sampled_from(["wrap-up", "go-on", "stop"]))
    def choose(self, choice):
        self.engine.loop.choose(choice)

    @rule(mode=st.sampled_from(list(Mode)), api=st.sampled_from(APIS), once=st.booleans())
    def change_settings(self, mode, api, once):
        self.engine.session.configure({"mode": mode, "api": api, "once": once})

    @rule(far=st.booleans())
    def step(self, far):
        self.loop.run(self.engine.loop.keep_going() if far else self.engine.loop.step())

    @rule(ticks=st.integers(1, 6))
    def cancel(self, ticks):
        async def cancelled():
            task = asyncio.create_task(self.engine.loop.keep_going())
            for _ in range(ticks):
                await asyncio.sleep(0)
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

        self.loop.run(cancelled())

    @rule(pick=st.integers(0, 999))
    def branch(self, pick):
        nodes = self.engine.session.nodes
        self.engine.session.fork(nodes[pick % len(nodes)])

    @rule()
    def reopen(self):
        live = self.engine.session
        self.saver.close()
        self.saver = Saver.resume(open_session(self.saver.path))
        self.engine.switch_to(reopened := self.saver.session)
        assert stored(reopened) == stored(live)
        assert (reopened.branch, list(reopened.branches)) == (live.branch, list(live.branches))
        assert self.engine.action.why == next_action(live.state).why
        for branch in live.branches:
            assert case_for(reopened.state_of(branch)).request == case_for(live.state_of(branch)).request

    @invariant()
    def the_timeline_is_as_if_laid_out_afresh(self):
        fresh = Timeline()
        for timeline in (self.timeline, fresh):
            timeline.update(self.engine.session.tip)
        assert self.timeline.rows == fresh.rows

    def teardown(self):
        try:
            self.reopen()
            for node in self.engine.session.nodes:
                if isinstance(node.step, Reply):
                    case = case_for(node.before)
                    assert not [
                        each
                        for cause in ABOUT_THE_HISTORY
                        for each in cause.find(case)
                        if each.severity in ("error", "warning")
                    ]
        finally:
            self.loop.run(self.engine._parts.toolbox.close())
            self.loop.close()
            self.saver.close()


TestRandomUser = RandomUser.TestCase
TestRandomUser.settings = settings(max_examples=settings.default.max_examples // 5, stateful_step_count=50)
