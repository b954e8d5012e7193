"""The `SessionController` contract. A test that takes `paused` runs on both implementations."""

import asyncio
from pathlib import Path

import pytest

from playground.core.breakpoints import parse_breakpoint
from playground.core.controller_status import Operation
from playground.core.kinds import Decision, Origin, Outcome
from playground.core.session import latest_reply
from playground.engine.controller import RestartPoint
from playground.errors import InputError, OutOfTurnError
from tests.support import desk_app, desk_model, until

TOOLS = '''
from pathlib import Path

def refund_course():
    """Give the money back."""
    with Path("refunds.txt").open("a") as file:
        file.write("refunded\\n")
    return {"refunded": 120}
'''


def count_refunds():
    return Path("refunds.txt").read_text().count("refunded") if Path("refunds.txt").exists() else 0


def get_sent_result(server):
    return server.seen[-1].body["contents"][-1]["parts"][0]["functionResponse"]["response"]


async def run_continuation(continuation):
    if continuation:
        await continuation()


async def wait_for_default(engine, *operations):
    """Wait until the default operation is one of `operations`, and return it."""

    def get_default():
        default = engine.controller.get_status().default_operation
        return default if default and default.operation in operations else None

    return await until(get_default)


async def wait_for_call(engine):
    return (await wait_for_default(engine, Operation.APPROVE_CALL)).call


async def wait_for_results(engine):
    await wait_for_default(engine, Operation.STEP, Operation.RELEASE_STEP)


async def wait_for_answer(engine):
    await until(lambda: engine.state.turn and engine.state.turn.reply.reading.text)
    return engine.state.turn.reply


async def send_results(engine):
    await wait_for_results(engine)
    await run_continuation(engine.controller.step())
    await wait_for_answer(engine)


@pytest.fixture
def messages(front_end):
    front_end.notify = (received := []).append
    return received


@pytest.fixture
async def start_paused(server, make_engine, attach_proxy):
    """Return an engine that is paused at a call to `refund_course`, in its own loop or in a program's."""
    tasks = []

    async def start(kind):
        server.model = desk_model
        engine = await make_engine(TOOLS)
        if kind == "program":
            proxy = attach_proxy(engine)
            proxy.interceptor.rules.steps = True
            proxy.set_program(desk_app())
            tasks.append(asyncio.create_task(engine.program.run()))
            await until(lambda: proxy.program.last_line == "You:")
        await run_continuation(engine.controller.submit_prompt("Refund it"))
        await wait_for_call(engine)
        return engine

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture(params=["loop", "program"])
async def paused(request, start_paused):
    return await start_paused(request.param)


@pytest.fixture
async def paused_program(start_paused):
    return await start_paused("program")


async def test_status_says_what_is_available_for_a_pending_call(paused):
    status, call = paused.controller.get_status(), await wait_for_call(paused)
    assert list(status.pending_calls) == [call]
    assert status.reasons.keys() == set(Operation)
    for operation in (Operation.APPROVE_CALL, Operation.FAKE_RESULT, Operation.REJECT_CALL):
        assert status.get_unavailable_reason(operation, call) == ""
        assert "Put the cursor on a call" in status.get_unavailable_reason(operation)
    assert status.get_unavailable_reason(Operation.RESOLVE_STOP_RULE) == "No stop rule has fired."
    assert status.get_unavailable_reason(Operation.RESTART) == ""
    assert "still running" in paused.controller.get_status(is_busy=True).get_unavailable_reason(Operation.RESTART)


async def test_approve_call_runs_the_tool(paused, server):
    await run_continuation(paused.controller.approve_call(await wait_for_call(paused)))
    await send_results(paused)
    assert (count_refunds(), get_sent_result(server)) == (1, {"refunded": 120})


async def test_reject_call_tells_the_model_the_reason(paused, server):
    paused.controller.reject_call(await wait_for_call(paused), "Too late.")
    await send_results(paused)
    assert count_refunds() == 0
    assert get_sent_result(server) == {"error": "The user rejected this call, so it was not run. They said: Too late."}


async def test_reject_pending_calls_rejects_with_the_reason(paused):
    await run_continuation(paused.controller.reject_pending_calls("Too late."))
    turn = paused.state.turn
    (call,) = turn.calls or turn.previous.calls
    assert (call.result.origin, call.result.response["error"].endswith("Too late.")) == (Outcome.REJECTED, True)


async def test_fake_result_does_not_run_the_tool(paused, server):
    paused.controller.fake_result(await wait_for_call(paused), "done")
    await send_results(paused)
    assert (count_refunds(), get_sent_result(server)) == (0, {"output": "done"})


async def test_edit_call_stays_on_the_branch_and_still_needs_approval(paused):
    branch = paused.session.branch
    paused.controller.edit_call(await wait_for_call(paused), {}, paused.session.tip)
    assert (paused.session.branch, (await wait_for_call(paused)).edited_args) == (branch, {})
    with pytest.raises(InputError, match="refund_course"):
        paused.controller.edit_call(await wait_for_call(paused), [1])


async def test_edit_result_replaces_an_unsent_result_on_the_same_branch(paused, server):
    await run_continuation(paused.controller.approve_call(await wait_for_call(paused)))
    await wait_for_results(paused)
    branch = paused.session.branch
    paused.controller.edit_result(paused.state.unsent_turn.calls[0], {"refunded": 1}, paused.session.tip)
    await send_results(paused)
    assert (paused.session.branch, count_refunds(), get_sent_result(server)) == (branch, 1, {"refunded": 1})


async def test_set_always_fake_answers_the_pending_call(paused, server):
    paused.controller.set_always_fake("refund_course", {"refunded": 0})
    await send_results(paused)
    assert (count_refunds(), get_sent_result(server)) == (0, {"refunded": 0})


async def test_set_always_approve_runs_the_pending_call(paused):
    await run_continuation(paused.controller.set_always_approve("refund_course", True, run_pending=True))
    await wait_for_results(paused)
    assert count_refunds() == 1


async def test_inject_response_sends_no_request(paused, server):
    paused.controller.reject_call(await wait_for_call(paused))
    await wait_for_results(paused)
    paused.controller.inject_response("Injected.")
    response = await wait_for_answer(paused)
    assert (response.reading.text, response.origin, len(server.seen)) == ("Injected.", Origin.INJECTED, 1)


async def test_edit_response_forks_and_keeps_the_controller(paused):
    controller_type, branch = type(paused.controller), paused.session.branch
    node, _ = latest_reply(paused.session.tip)
    body = {"candidates": [{"content": {"role": "model", "parts": [{"text": "No."}]}, "finishReason": "STOP"}]}
    paused.controller.edit_response(node, body)
    assert (paused.state.turn.reply.reading.text, type(paused.controller)) == ("No.", controller_type)
    assert paused.session.state_of(branch).turn.calls


async def test_resume_stops_at_a_call_that_may_write(paused, messages):
    await run_continuation(paused.controller.resume())
    assert count_refunds() == 0
    assert ["needs your decision" in message for message in messages] == [True]


async def test_a_call_that_is_no_longer_pending_is_refused(paused):
    controller, call = paused.controller, await wait_for_call(paused)
    controller.reject_call(call)
    await send_results(paused)
    step_count = len(paused.session.nodes)
    for stale_or_current in (controller, paused.controller):
        with pytest.raises(OutOfTurnError, match="no longer"):
            stale_or_current.fake_result(call, {})
    assert len(paused.session.nodes) == step_count


async def test_resolve_stop_rule_requires_a_fired_rule(paused):
    with pytest.raises(OutOfTurnError, match="(?i)stop rule"):
        paused.controller.resolve_stop_rule(Decision.GO_ON)


async def test_breakpoints_round_trip(paused):
    breakpoints = [parse_breakpoint("tool refund_course"), parse_breakpoint("turn 3")]
    paused.controller.set_breakpoints(breakpoints)
    assert paused.controller.get_breakpoints() == breakpoints


async def test_restart_asks_the_prompt_again_on_a_new_branch(paused, server):
    branch = paused.session.branch

    async def restart():
        await run_continuation(await paused.controller.restart(RestartPoint(paused.session.tip)))

    task = asyncio.create_task(restart())  # a restarted program keeps it running
    await until(lambda: len(server.seen) == 2 and paused.session.branch != branch)
    assert (await wait_for_call(paused)).call.name == "refund_course"
    assert server.seen[1].body["contents"] == server.seen[0].body["contents"]
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


async def test_a_program_accepts_arguments_that_violate_the_schema_but_its_fork_does_not(paused_program):
    engine, call = paused_program, await wait_for_call(paused_program)
    schema = {"type": "object", "properties": {"amount": {"type": "integer"}}}
    engine.tools.change("refund_course", declaration={"name": "refund_course", "parametersJsonSchema": schema})
    assert engine.controller.validate_arguments(call, {"amount": "all"}) == {"amount": "all"}
    engine.branches.start(engine.session.tip, "mine")
    with pytest.raises(InputError, match="amount"):
        engine.controller.validate_arguments(call, {"amount": "all"})


async def test_a_program_refuses_a_step_or_a_prompt_while_a_call_is_pending(paused_program):
    with pytest.raises(OutOfTurnError, match="A call waits for your decision"):
        paused_program.controller.step()
    with pytest.raises(OutOfTurnError, match="This conversation is the program's"):
        paused_program.controller.submit_prompt("Hello")
    assert paused_program.proxy.interceptor.shown_hold


async def test_an_edit_is_refused_if_the_program_disconnects_while_the_user_types(paused_program):
    controller, call = paused_program.controller, await wait_for_call(paused_program)
    await paused_program.proxy.program.stop()
    await until(lambda: not paused_program.proxy.interceptor.holds)
    branches = list(paused_program.session.branches)
    for operation in (lambda: controller.edit_call(call, {"a": 1}), lambda: controller.inject_response("Hi")):
        with pytest.raises(OutOfTurnError, match="The program no longer waits"):
            operation()
    assert list(paused_program.session.branches) == branches
