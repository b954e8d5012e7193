"""The model turn that a program sends back is compared with the response, and so is the unknown tool's result."""

import json

import pytest

from playground.core.session import Session
from playground.doctor import case_for, diagnose
from playground.drill.saving import add_branches
from tests.drill.support import drilled

PART, ID = "part-not-sent-back", "response-id-or-name-mismatch"


@pytest.mark.parametrize(
    ("flags", "drill", "cause", "expected"),
    [
        ("drops-text", "text-before-call", PART, "The text “Let me look that up.” was dropped"),
        ("drops-text drops-ids", "text-before-call", PART, "turn. The id of the call to `reserve` was dropped."),
        ("stream drops-text", "text-between-calls", PART, "was dropped"),
        ("repeats-text", "text-before-call", PART, "came back 2 times"),
        ("text-first", "text-between-calls", PART, "another order: text, text, call, call"),
        ("thoughts drops-text", "thought-before-call", PART, "The thought “Weighing which tool fits.” was dropped"),
        ("thoughts unmarks-thoughts", "thought-before-call", PART, "came back as ordinary text"),
        ("drops-ids", "one-call", ID, "The id of the call to `reserve` was dropped"),
        ("renames-ids", "parallel-calls", ID, "to `own-0`"),
        ("adds-argument", "one-call", PART, '"user": "ada"}, which the model did not send'),
        ("placeholder", "one-call", "signature-missing", "replaced with a placeholder"),
    ],
)
async def test_altered_turn_gets_a_warning_that_names_the_change(flags, drill, cause, expected):
    (verdict,) = (await drilled(flags, drill)).verdicts
    assert (verdict.grade, verdict.cause) == ("warning", cause), verdict.message
    assert expected in verdict.message


@pytest.mark.parametrize(
    ("flags", "drill"),
    [("splits-text", "text-before-call"), ("renames-ids", "call-without-id"), ("old-model drops-ids", "one-call")],
)
async def test_change_that_loses_nothing_passes(flags, drill):
    assert (await drilled(flags, drill)).verdicts[0].grade == "passed"


async def test_interleaved_calls_are_not_reported_as_a_changed_id():
    run = await drilled("interleaves", "parallel-calls")
    (verdict,) = run.verdicts
    assert (verdict.grade, "2 model turns, with a result between them" in verdict.message) == ("failed", True)
    assert ("changed" in verdict.message, "dropped" in verdict.message) == (False, False)

    add_branches(run, session := Session())
    node = [node for node in session.path() if hasattr(node.step, "reading")][-1]
    assert {finding.cause for finding in diagnose(case_for(node.before, node.step))} & {ID, PART} == set()


@pytest.mark.parametrize("flags", ["", "fresh-ids", "tool-fails", "failed-status"])
@pytest.mark.parametrize("only", ["unknown-tool", "one-call,unknown-tool", "unknown-tool-beside-a-call"])
async def test_unknown_tool_answered_with_a_real_result_does_not_pass(flags, only):
    verdict = (await drilled(f"ignores-name {flags}", only)).verdicts[-1]
    assert (verdict.grade, verdict.cause) == ("warning", "undeclared-function-called")
    assert "answered it with the result of `reserve`" in verdict.message


@pytest.mark.parametrize(
    ("result", "grade"),
    [
        ({"result": None}, "warning"),
        ({"opens": "09:00", "error": None}, "inconclusive"),
        ({"result": "Esa herramienta no existe"}, "inconclusive"),
        ({"result": "Esa herramienta no existe", "arguments": {"title": "Dune"}}, "inconclusive"),
        ({"tool": "playground_no_such_tool", "opens": "09:00"}, "inconclusive"),
        ({"error": "Unknown name", "done": {"title": "Dune"}}, "passed"),
        ({"tool": "playground_no_such_tool", "done": {"title": "Dune"}}, "warning"),
        ({"result": "Function not found"}, "passed"),
        ({"success": False}, "passed"),
        ({"result": "Ei työkalua playground_no_such_tool"}, "passed"),
    ],
)
async def test_unknown_tool_needs_a_result_that_reports_an_error(monkeypatch, result, grade):
    monkeypatch.setenv("RESULT", json.dumps(result))
    assert (await drilled("", "unknown-tool")).verdicts[0].grade == grade


@pytest.mark.parametrize("flags", ["random-status", "ignores-name random-status"])
async def test_error_term_that_the_real_result_has_too_is_not_an_error_report(flags):
    (verdict,) = (await drilled(flags, "unknown-tool")).verdicts
    assert (verdict.grade, "payment failed" in verdict.message) == ("inconclusive", True)


async def test_error_for_the_unknown_tool_passes_although_the_real_result_is_an_error_too(monkeypatch):
    monkeypatch.setenv("RESULT", json.dumps({"error": "Unknown name"}))
    assert (await drilled("tool-fails", "unknown-tool")).verdicts[0].grade == "passed"


@pytest.mark.parametrize("drill", ["one-call", "text-before-call"])
@pytest.mark.parametrize(
    ("part", "grade", "expected"),
    [
        ({"text": "Invented text"}, "warning", "the text “Invented text”, which the model did not send"),
        ({"text": "Invented thought", "thought": True}, "warning", "“Invented thought”"),
        ({"inlineData": {"mimeType": "image/png", "data": "AAAA"}}, "warning", "an added part"),
        ({"functionCall": {"name": "opening_hours"}}, "failed", "`opening_hours` that the model did not make"),
        ({"text": " "}, "passed", "came back whole"),
    ],
)
async def test_part_added_to_the_models_turn_is_reported(monkeypatch, drill, part, grade, expected):
    monkeypatch.setenv("ADDED_PART", json.dumps(part))
    (verdict,) = (await drilled("", drill)).verdicts
    assert (verdict.grade, expected in verdict.message) == (grade, True), verdict.message
