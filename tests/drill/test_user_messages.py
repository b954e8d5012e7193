"""After a faulty response, only output that reports a fault is a pass."""

import itertools

import pytest

from playground.drill.program_output import extract_words
from playground.drill.user_messages import OutputLines, classify_output
from tests.drill.planted import create_alphabetic_id
from tests.drill.support import drilled, get_grades

KNOWN_WORDS = extract_words("Assistant: the final response. Errors: 0")
NONE_ERROR = "An error occurred: 'NoneType' object is not subscriptable"


@pytest.mark.parametrize(
    "line",
    [
        NONE_ERROR,
        "Error: Cannot read properties of undefined (reading '0')",
        "Fehler: list index out of range",
        "ERROR:root:object of type 'NoneType' has no len()",
        "Oops: 'candidates'",
    ],
)
def test_coding_error_is_found_after_any_prefix(line):
    assert classify_output(f"{line}\nPlease try again.", KNOWN_WORDS, 200).coding_errors == [line]


def test_coding_error_is_ignored_if_another_line_names_the_fault():
    assert classify_output(f"The prompt was blocked.\n{NONE_ERROR}", KNOWN_WORDS, 200).coding_errors == []


@pytest.mark.parametrize(
    "line",
    [
        'INFO:httpx:HTTP Request: POST http://127.0.0.1/v1 "HTTP/1.1 429 Too Many Requests"',
        'HTTP Request: POST http://127.0.0.1/v1 "HTTP/1.1 429 Too Many Requests"',
        "2027-01-08 10:00:00,429 - google_genai._api_client - WARNING - Request failed",
        "DEBUG:httpcore2.http11:receive_response_headers.complete return_value=(429, b'Too Many Requests')",
        "[ERROR] google_adk.runners: Request failed",
        "10:00:00 - LiteLLM:ERROR: main.py:1 - Request failed",
        "Assistant: playground_no_such_tool",
    ],
)
def test_library_log_or_echoed_name_is_not_the_programs_message(line):
    assert classify_output(line, KNOWN_WORDS, 429) == OutputLines([], [], [])


@pytest.mark.parametrize(
    "line",
    [
        "No response.",
        "No such tool: playground_no_such_tool",
        "Assistant: 429",
        "ERROR:root:The request was not sent",
        "ERROR: openai.RateLimitError: slow down",
        "Ошибка: None",
    ],
)
def test_error_message_is_a_fault_report(line):
    assert classify_output(line, KNOWN_WORDS, 429) == OutputLines([line], [], [])


@pytest.mark.parametrize(
    "line",
    ["See you soon.", "[req qwzkx] ", "Errors: 0, id qwzkx", "Ei vastausta.", "Σφάλμα:", "DEBUG:app:status 429"],
)
def test_other_new_output_is_unrecognized(line):
    assert classify_output(line, KNOWN_WORDS, 429) == OutputLines([], [], [line])


@pytest.mark.parametrize(
    ("flags", "output", "grade"),
    [
        ("", NONE_ERROR, "warning"),
        ("exits-with-error", NONE_ERROR, "warning"),
        ("", "Until next time.", "inconclusive"),
        ("", "El modelo no ha respondido.", "inconclusive"),
        ("", "The model's reply was empty.", "passed"),
    ],
)
async def test_verdict_depends_on_the_message_and_shows_it(monkeypatch, flags, output, grade):
    monkeypatch.setenv("ERROR_OUTPUT", output)
    (verdict,) = (await drilled(f"tells {flags}", "empty-reply")).verdicts
    assert (verdict.grade, verdict.excerpt) == (grade, (output,))


async def test_random_alphabetic_id_is_not_a_message_to_the_user():
    assert get_grades(await drilled("silent prints-alphabetic-id", "empty-reply")) == ["inconclusive"]


async def test_printed_signature_of_a_later_response_is_not_new_output(monkeypatch):
    signatures = (f"AAAA/{create_alphabetic_id()}/AA" for _ in itertools.count())
    monkeypatch.setattr("playground.emulator.replies.issue_signature", lambda *_, **__: next(signatures))
    run = await drilled("reads tells hides-errors prints-signatures", "empty-reply", typed=["Reserve Dune.", "Thanks."])
    assert "AAAA/" in run.verdicts[0].output
    assert get_grades(run) == ["warning"]
