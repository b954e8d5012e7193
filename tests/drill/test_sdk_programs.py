"""Manual loops on the real google-genai SDK."""

import sys

import pytest

from tests.drill.support import drilled, get_grades
from tests.support import LOOPBACK_ONLY, write

PRELUDE = f"""{LOOPBACK_ONLY}
from google import genai
client, history = genai.Client(), [{{"role": "user", "parts": [{{"text": "Reserve Dune."}}]}}]
schema = {{"type": "object", "properties": {{"title": {{"type": "string"}}}}}}
config = {{"tools": [{{"function_declarations": [{{"name": "reserve", "parameters_json_schema": schema}}]}}]}}

def advance():
    response = client.models.generate_content(model="gemini-3.8-flash", contents=history, config=config)
    history.append(response.candidates[0].content)
    for call in response.function_calls or []:
        result = {{"id": call.id, "name": call.name, "response": {{"reserved": True}}}}
        history.append({{"role": "user", "parts": [{{"function_response": result}}]}})
    return response
"""
RETRIES_ANY_EXCEPTION = """
for attempt in range(4):
    try:
        if text := advance().text:
            sys.exit(print(text))
    except Exception as error:
        print(error)
"""
READS_AFTER_CALL = "advance()\nprint('reserved')\ninput('You: ')"
READS_AFTER_CALL_AND_HANDLES_EOF = "advance()\ntry:\n    input('You: ')\nexcept EOFError:\n    pass"


async def run_drills_on_source(source, only):
    return await drilled("", only, command=(sys.executable, write("app.py", PRELUDE + source)))


async def test_empty_turn_in_the_history_gets_one_consistent_fix():
    verdict, blocked = (await run_drills_on_source(RETRIES_ANY_EXCEPTION, "blocked-prompt,malformed-call")).verdicts
    assert (blocked.grade, "an error in its own code: 'NoneType'" in blocked.message) == ("warning", True)
    assert (verdict.drill.name, verdict.cause) == ("malformed-call", "empty-parts")
    assert "only if it has text or a call" in verdict.fix
    assert "unchanged" not in verdict.fix


@pytest.mark.parametrize("source", [READS_AFTER_CALL, READS_AFTER_CALL_AND_HANDLES_EOF], ids=["raises", "handles"])
async def test_program_that_reads_input_after_the_call_gets_that_reason_and_no_node_advice(source):
    run = await run_drills_on_source(source, "one-call")
    (verdict,) = run.verdicts
    assert (get_grades(run), run.has_checked) == (["inconclusive"], False)
    assert "after the call and before it sent a result" in verdict.message
    assert verdict.fix == "Give it more lines with --input."


async def test_httpx_log_line_is_not_a_message_to_the_user():
    source = """
import contextlib, logging
logging.basicConfig(level=logging.INFO)
with contextlib.suppress(Exception):
    while (response := advance()).function_calls:
        pass
    print(response.text)
"""
    (verdict,) = (await run_drills_on_source(source, "rate-limit")).verdicts
    assert (verdict.grade, "A library's log line" in verdict.message) == ("warning", True)
    assert "429 Too Many Requests" in verdict.excerpt[-1]
