"""A finding that no drill's response causes is reported once, apart from the drills."""

import json
from xml.etree import ElementTree

from tests.drill.support import CALL_OPTIONS, drilled, get_grades, planted
from tests.support import cli


def set_request_fields(monkeypatch, **fields):
    monkeypatch.setenv("REQUEST_FIELDS", json.dumps(fields))


def run_command(only, flags, status):
    options = ("--only", only, *CALL_OPTIONS, "--json", "--junit", "report.xml")
    process = cli("drill", *options, "--", *planted(flags), status=status)
    return json.loads(process.stdout), process.stderr, ElementTree.parse("report.xml").find("testsuite")


def test_unknown_model_is_one_note_in_every_format_and_hides_no_crash(monkeypatch):
    monkeypatch.setenv("MODEL", "gemini-3.1-flash-lite-preview")
    report, terminal, suite = run_command("one-call,rate-limit-after-tool", "no-catch", status=0)
    assert [drill["result"] for drill in report["drills"]] == ["passed", "warning"]
    assert "crashed: NoReplyError: HTTP 429" in report["drills"][1]["message"]
    assert [(note["severity"], note["cause"]) for note in report["notes"]] == [("warning", "request-failed")]
    texts = (json.dumps(report), terminal, ElementTree.tostring(suite, "unicode"))
    assert [text.count("gemini-3.1-flash-lite-preview") for text in texts] == [1, 1, 1]
    assert "flash-lite-preview" in suite.find("system-out").text


async def test_remark_on_the_instruction_is_one_note(monkeypatch):
    set_request_fields(monkeypatch, systemInstruction={"parts": [{"text": "Call the `cancel_order` tool."}]})
    run = await drilled("", "one-call,empty-reply,malformed-call")
    assert get_grades(run) == ["passed"] * 3
    assert [(note.cause, "cancel_order" in note.message) for note in run.notes] == [("tools-not-sent", True)]


def test_misspelled_model_fails_the_run_and_the_drills_still_run(monkeypatch):
    monkeypatch.setenv("MODEL", "gemini-3.8-flsah")
    report, _, suite = run_command("one-call,chain", "", status=1)
    assert [drill["result"] for drill in report["drills"]] == ["passed", "passed"]
    assert [note["severity"] for note in report["notes"]] == ["error"]
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert "no model named" in suite.find("testcase[@name='requests']/failure").get("message")


def test_rejected_first_request_fails_the_run_and_no_drill(monkeypatch):
    set_request_fields(monkeypatch, toolConfig={"functionCallingConfig": {"allowedFunctionNames": ["reserve"]}})
    report, terminal, _ = run_command("one-call,chain", "", status=1)
    assert [drill["result"] for drill in report["drills"]] == ["skipped", "skipped"]
    assert [(note["severity"], note["cause"]) for note in report["notes"]] == [("error", "allowed-names-misuse")]
    assert "Nothing was checked" not in terminal


async def test_crash_in_a_later_turn_is_a_note_if_it_follows_valid_responses_too():
    run = await drilled("second-prompt crashes-at-exit", "one-call,signed-empty-part,rate-limit")
    assert get_grades(run) == ["passed"] * 3
    assert ["RuntimeError: no receipt" in note.message for note in run.notes] == [True]


async def test_crash_in_an_unreported_baseline_run_is_a_note():
    run = await drilled("crashes-at-exit", "rate-limit")
    assert get_grades(run) == ["passed"]
    assert ["RuntimeError: no receipt" in note.message for note in run.notes] == [True]


async def test_program_that_keeps_running_is_a_note():
    run = await drilled("lingers", "one-call", timeout=2)
    assert get_grades(run) == ["passed"]
    assert ["does not exit" in note.message for note in run.notes] == [True]


async def test_fault_of_every_round_is_not_attributed_to_a_faulty_response():
    run = await drilled("drops-signatures", "one-call,unknown-tool,rate-limit-after-tool")
    assert get_grades(run) == ["failed", "inconclusive", "inconclusive"]
    assert "429" not in run.verdicts[2].message  # that response was never sent
