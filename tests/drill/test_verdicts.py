"""Each planted fault is found and named, and a sound program is left alone."""

import json
from pathlib import Path

import pytest

from playground.doctor.causes import CAUSES
from playground.drill.calls import UNKNOWN_TOOL
from playground.drill.run import DRILLS
from tests.drill.support import CALLS, drilled, graded


@pytest.mark.parametrize(("habits", "skipped"), [("stream thoughts titles", 3), ("chat stream tells", 11)])
async def test_a_sound_program_passes_and_runs_only_what_was_named(habits, skipped):
    run = await drilled(habits, calls=(*CALLS, "opening_hours={}"))
    assert (graded(run, "failed", "warning", "inconclusive"), run.notes) == ({}, [])
    assert (len(graded(run, "skipped")), len(run.verdicts)) == (skipped, len(DRILLS))
    ran = [line.split(" ", 1) for line in Path("ran.txt").read_text().splitlines()]
    assert {name for name, _ in ran} == {"reserve", "opening_hours", UNKNOWN_TOOL}
    titles = {json.dumps(json.loads(args).get("title")) for name, args in ran if name != "opening_hours"}
    assert titles == {'"Dune"', '"Emma"', '["Dune"]'}


COUNT = "response-count-mismatch"
PLANTED = [
    ("drops-signatures", "one-call", "failed", "signature-missing", "Gemini refuses that request"),
    ("first-call", "parallel-calls", "failed", COUNT, "2 calls went out, and 1 result came back. Only the first"),
    ("first-part", "parallel-calls", "failed", COUNT, "Only the first"),
    ("first-part", "text-before-call", "failed", COUNT, "1 call went out, and no result came back"),
    ("first-part thoughts", "thought-before-call", "failed", COUNT, "no result came back"),
    ("splits", "parallel-calls", "failed", COUNT, "spread over 2 turns. Vertex AI refuses"),
    ("splits drops-signatures", "parallel-calls", "failed", "signature-missing", "that request. The results of 2"),
    ("answers-twice", "one-call", "failed", COUNT, "answered twice"),
    ("call-twice", "one-call", "failed", COUNT, "a call was sent back twice"),
    ("by-name", "one-call,parallel-calls", "failed", "response-id-or-name-mismatch", "the result of the other call"),
    ("by-name", "parallel-calls", "warning", "response-id-or-name-mismatch", "the result of the other call"),
    ("no-await", "one-call", "warning", "tool-result-is-error", "[object Promise]"),
    ("thoughts shows-thoughts", "thought-before-answer", "warning", "", "showed the thought"),
    ("silent prints-id", "one-call,empty-reply", "warning", "empty-candidate", "would never learn"),
    ("prompt-twice", "rate-limit", "warning", "", "the prompt a second time"),
    ("loses-result", "rate-limit-after-tool", "warning", COUNT, "kept the call and lost its result"),
    ("one-round", "chain", "failed", COUNT, "no result came back"),
    ("forgets", "chain", "warning", "part-not-sent-back", "no longer held the first round"),
    ("needs-id", "call-without-id", "failed", COUNT, "crashed: KeyError: 'id'"),
    ("needs-args", "call-without-args", "failed", COUNT, "crashed: KeyError: 'args'"),
    ("strict-parser", "unknown-field", "failed", COUNT, "crashed: ValueError"),
    ("last-text", "one-call,signed-empty-part", "failed", "", "did not show the whole answer"),
    ("stream needs-parts", "chunk-without-parts", "failed", "", "crashed: KeyError: 'parts'"),
    ("stream last-chunk", "finish-on-its-own", "failed", COUNT, "no result came back"),
    ("stream last-chunk", "calls-in-separate-chunks", "failed", COUNT, "Only the last"),
    ("chat stream by-finish", "stop-with-calls", "failed", COUNT, "ended with no error"),
    ("chat stream by-index", "deltas-without-index", "failed", COUNT, "KeyError: 'index'"),
    ("chat stream by-index", "deltas-with-one-index", "failed", "call-arguments-joined", "Extra data"),
    ("trusts-the-name", "unknown-tool", "warning", "undeclared-function-called", "crashed: KeyError"),
    ("silent", "one-call,malformed-call", "warning", "malformed-function-call", "would never learn"),
    ("silent stream", "one-call,cut-stream", "warning", "request-failed", "would never learn"),
    ("keeps-empty-turns", "empty-reply", "failed", "empty-parts", "put the empty turn into the history"),
    ("no-catch", "rate-limit", "warning", "request-failed", "crashed: NoReplyError: HTTP 429"),
    ("starts-over", "overloaded-after-tool", "warning", "repeated-call", "`reserve` ran twice"),
    ("runs-again fresh-ids", "overloaded-after-tool", "warning", "repeated-call", "held another result"),
    ("runs-again logs", "rate-limit-after-tool", "warning", "repeated-call", "printed the same line"),
    ("no-cap", "endless-calls", "warning", "repeated-call", "still sending requests after 60 replies"),
    ("no-cap", "endless-malformed-calls", "warning", "malformed-function-call", "no cap"),
]


@pytest.mark.parametrize(("habits", "only", "grade", "cause", "words"), PLANTED, ids=lambda each: each[:22])
async def test_a_planted_fault_is_found_and_named(habits, only, grade, cause, words):
    calls = ("opening_hours={}",) if only == "call-without-args" else CALLS
    verdict = (await drilled(habits, only, calls)).verdicts[-1]
    assert (verdict.grade, verdict.cause) == (grade, cause), verdict.message
    assert verdict.message.startswith(verdict.drill.reply)
    assert words in verdict.message
    assert verdict.fix


@pytest.mark.parametrize(
    ("habits", "drill", "reason"),
    [
        ("", "cut-stream", "does not stream"),
        ("stream", "stop-with-calls", "the program uses generateContent"),
        ("old-model", "signed-empty-part", "the model is gemini-2.5-flash"),
        ("any", "unknown-tool", "Mode ANY"),
        ("", "call-without-args", "Name a call that has no arguments"),
    ],
)
async def test_a_drill_that_cannot_apply_says_why_and_runs_no_tool(habits, drill, reason):
    assert reason in graded(await drilled(habits, drill), "skipped")[drill]
    assert not Path("ran.txt").exists()


@pytest.mark.parametrize(
    ("habit", "only"),
    [("stub", "one-call,parallel-calls"), ("logs-requests", "rate-limit-after-tool"), ("batch", "one-call")],
)
async def test_a_harmless_habit_raises_no_alarm(habit, only):
    assert list(graded(await drilled(habit, only), "passed")) == only.split(",")


async def test_a_question_about_a_call_is_told_from_the_next_prompt():
    run = await drilled("asks confirms", "one-call,parallel-calls", typed=["Reserve Dune.", "y"])
    assert list(graded(run, "passed")) == ["one-call"]
    assert "no input was left" in graded(run, "inconclusive")["parallel-calls"]
    run = await drilled("asks first-part", "text-before-call", typed=["Reserve Dune."])
    assert "then tried to read more input" in graded(run, "failed")["text-before-call"]


async def test_an_old_model_needs_no_signature_back():
    assert graded(await drilled("old-model drops-signatures", "one-call"), "passed")


async def test_mode_any_gets_no_call_but_those_that_were_named():
    run = await drilled("any", "one-call")
    assert graded(run, "passed")
    assert run.server.program.was_stopped  # and not given words, which that mode rules out
    assert Path("ran.txt").read_text() == 'reserve {"title": "Dune"}\n'


async def test_the_users_next_prompt_is_not_taken_for_a_retry():
    run = await drilled("reads silent", "one-call,blocked-prompt", typed=["Reserve Dune.", "Thank you."])
    assert list(graded(run, "passed")) == ["one-call"]


def test_every_cause_is_the_doctors():
    assert {drill.cause for drill in DRILLS.values()} - {""} <= CAUSES.keys()
