"""A drill passes only on an outcome that was observed."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.drill.support import CALL_OPTIONS, drilled, get_grades, planted
from tests.support import cli, write


@pytest.mark.parametrize(
    ("only", "flags", "results"),
    [("cut-stream", "", ["skipped"]), ("one-call,cut-stream", "confirms", ["inconclusive", "skipped"])],
)
def test_run_that_checked_nothing_exits_with_2_and_has_no_junit_pass(only, flags, results):
    options = ("--only", only, *CALL_OPTIONS, "--json", "--junit", "report.xml")
    process = cli("drill", *options, "--", *planted(flags), status=2)
    assert [drill["result"] for drill in json.loads(process.stdout)["drills"]] == results
    assert "Nothing was checked" in process.stderr
    suite = ElementTree.parse("report.xml").find("testsuite")
    assert len(suite.findall("testcase/skipped")) == int(suite.get("skipped")) == int(suite.get("tests"))


@pytest.mark.parametrize("flags", ["asks defers-result", "reads defers-result"])
async def test_result_that_waits_for_the_next_prompt_needs_another_input_line(flags):
    only = "one-call,text-before-call,unknown-tool"
    assert get_grades(await drilled(flags, only, typed=["Reserve Dune."])) == ["inconclusive"] * 3
    assert get_grades(await drilled(flags, only, typed=["Reserve Dune.", "Thanks."])) == ["passed"] * 3


async def test_chat_that_ignores_calls_fails_and_later_drills_do_not_repeat_it():
    run = await drilled("asks ignores-calls", "one-call,rate-limit-after-tool", typed=["Reserve Dune."])
    assert get_grades(run) == ["failed", "inconclusive"]


@pytest.mark.parametrize("drill", ["signed-empty-part", "empty-reply"])
async def test_output_decides_nothing_if_the_program_prints_no_answers(drill):
    assert get_grades(await drilled("tells hides-answer", drill)) == ["inconclusive"]


async def test_programming_error_after_several_rounds_is_not_a_cap():
    (verdict,) = (await drilled("needs-answer", "endless-calls")).verdicts
    assert (verdict.grade, "crashed: TypeError" in verdict.message) == ("warning", True)


@pytest.mark.parametrize(
    ("flags", "drill", "grade"),
    [
        ("silent says-goodbye", "empty-reply", "warning"),
        ("tells hides-errors second-prompt", "rate-limit", "warning"),
        ("last-text", "signed-empty-part", "failed"),
        ("tells says-goodbye", "empty-reply", "passed"),
    ],
)
async def test_baseline_is_run_when_only_omits_it(flags, drill, grade):
    run = await drilled(flags, drill)
    assert [(verdict.drill.name, verdict.grade) for verdict in run.verdicts] == [(drill, grade)]


@pytest.mark.parametrize(("flags", "grade"), [("", "passed"), ("no-catch", "warning")])
async def test_baseline_is_not_run_when_a_retry_or_a_crash_decides(flags, grade):
    assert get_grades(await drilled(flags, "rate-limit")) == [grade]
    assert not Path("ran.txt").exists()


async def test_retry_of_a_blocked_prompt_is_blocked_again():
    (verdict,) = (await drilled("hides-errors", "blocked-prompt")).verdicts
    assert (verdict.grade, "stopped after 2 rounds" in verdict.message) == ("warning", True)


async def test_message_that_repeats_with_each_retry_still_counts():
    (verdict,) = (await drilled("hides-errors logs-errors", "endless-malformed-calls")).verdicts
    assert (verdict.grade, verdict.excerpt) == ("passed", ("the reply ended with MALFORMED_FUNCTION_CALL",))


async def test_cap_is_counted_for_one_prompt():
    run = await drilled("reads", "endless-calls", typed=[f"Prompt {index}." for index in range(15)])
    assert (get_grades(run), "stopped after 5 rounds" in run.verdicts[0].message) == (["passed"], True)


async def test_unhandled_exception_that_the_process_survives_is_not_a_message_to_the_user():
    source = f"""
import runpy, sys, threading
sys.argv = ["", "no-catch"]
threading.Thread(target=runpy.run_path, args=[{planted()[2]!r}], kwargs={{"run_name": "__main__"}}).start()
"""
    (verdict,) = (await drilled("", "rate-limit", command=(sys.executable, write("app.py", source)))).verdicts
    assert (verdict.grade, "unhandled exception: NoReplyError: HTTP 429" in verdict.message) == ("warning", True)
