"""With no command, each new conversation gets the next drill."""

import asyncio
import os

import pytest

from playground.drill.calls import parse_named
from playground.drill.run import choose_drills
from playground.drill.waiting_run import WaitingRun
from tests.drill.support import CALLS, graded, planted


async def converse(run, habits, prompt):
    variables = os.environ | run.server.variables.for_a_program
    pipe = asyncio.subprocess.PIPE
    app = await asyncio.create_subprocess_exec(*planted(f"reads {habits}"), env=variables, stdin=pipe, stdout=pipe)
    return (await app.communicate(prompt.encode()))[0].decode()


async def test_conversations_get_the_drills_in_turn_and_other_requests_a_plain_answer():
    drills = choose_drills(["one-call,parallel-calls,chain,cut-stream,overloaded"])
    async with WaitingRun(drills, 0, timeout=10) as run:
        playing = asyncio.ensure_future(run.play(parse_named(CALLS)))
        said = [await converse(run, "first-call titles", f"Prompt {index}.") for index in range(4)]
        await asyncio.wait_for(playing, 5)
    assert all("Title: A plain reply" in each for each in said)
    assert [list(graded(run, grade)) for grade in ("passed", "failed", "skipped")] == [
        ["one-call", "chain", "overloaded"],
        ["parallel-calls"],
        ["cut-stream"],
    ]


async def test_a_call_that_is_never_answered_fails_once_the_time_is_up():
    async with WaitingRun(choose_drills(["text-before-call"]), 0, timeout=0.3) as run:
        await asyncio.gather(run.play(parse_named(CALLS)), converse(run, "first-part", "Hi."))
    assert "No further request came" in graded(run, "failed")["text-before-call"]


async def drill_running_app(only, flags, prompts):
    async with WaitingRun(choose_drills([only]), 0, timeout=1.5) as run:
        playing = asyncio.ensure_future(run.play(parse_named(CALLS)))
        for prompt in prompts:
            await converse(run, flags, prompt)
        await asyncio.wait_for(playing, 10)
    return run


async def test_outcome_that_only_the_apps_output_would_show_is_inconclusive():
    only = "signed-empty-part,unknown-tool,empty-reply,rate-limit-after-tool,endless-calls"
    run = await drill_running_app(only, "no-catch trusts-the-name", [f"Prompt {index}." for index in range(5)])
    assert graded(run, "inconclusive").keys() == set(only.split(","))
    assert all("HTTP 500" in verdict.message and verdict.output is None for verdict in run.verdicts)
    assert not run.has_checked


async def test_repeated_prompt_is_not_counted_as_a_retry():
    run = await drill_running_app("rate-limit,overloaded", "no-catch", ["The same prompt."] * 4)
    assert [("may not be a retry" in message) for message in graded(run, "inconclusive").values()] == [True, True]


@pytest.mark.parametrize(("flags", "grade"), [("", "passed"), ("ignores-name failed-status", "inconclusive")])
async def test_error_must_be_about_the_tool_if_no_real_result_is_known(flags, grade):
    assert (await drill_running_app("unknown-tool", flags, ["Prompt."])).verdicts[0].grade == grade
