"""`gemini_script` and a strict `gemini_replay`, in a pytest run of their own."""

import re

import pytest

from playground.store.saver import save_whole
from tests.api.test_fixture_and_notebook import SHOP
from tests.loopback import answer
from tests.processes import fresh_python
from tests.support import LOOPBACK_ONLY, received, started, write

TESTS = """
import contextlib, os, pytest, shop

REFUND = [{"calls": [{"name": "refund", "args": {"order_id": 1}}, {"name": "refund", "args": {"order_id": 2}}]}, {"text": "Refunded."}]

def look_up(order_id: int) -> dict:
    return {"status": f"delivered {order_id}"}

def ask_badly():
    bare_array = {"name": "f", "parameters": {"type": "OBJECT", "properties": {"x": {"type": "ARRAY"}}}}
    with contextlib.suppress(Exception):
        return shop.early.models.generate_content(model="gemini-3.8-flash", contents="Weather?", config={"tools": [{"function_declarations": [bare_array]}]}).text

def test_passes(gemini_script):
    gemini = gemini_script(REFUND)
    assert shop.ask("Refund") == "Refunded."
    assert [(each.name, each.args["order_id"], each.response) for each in gemini.calls] == [("refund", n, {"result": "paid"}) for n in (1, 2)]
    assert [len(each["contents"]) for each in gemini.requests] == [1, 3]

def test_passes_with_a_file_and_a_wrapped_result(gemini_script):
    gemini = gemini_script("replies.yaml")
    shop.early.models.generate_content(model="gemini-2.5-flash", contents="Hi", config={"tools": [look_up]})
    assert [each.response["status"] for each in gemini.calls] == ["delivered 1", "delivered 2"]
    assert gemini.calls[0].response.get("status") == "delivered 1"

def test_fails_though_swallowed(gemini_script):
    gemini_script(REFUND)
    ask_badly()

def test_fails_by_itself(gemini_script):
    gemini_script(REFUND)
    assert ask_badly()

def test_passes_once_the_refusal_is_taken(gemini_script):
    gemini = gemini_script(REFUND)
    ask_badly()
    assert "array-without-items" in gemini.refusals.pop()

def test_fails_on_a_bad_script(gemini_script):
    gemini_script([{"text": "Hi"}, {"call": []}])

def test_fails_when_strict(gemini_replay):
    gemini_replay("bug.jsonl")
    assert ask_badly() is None

@pytest.mark.filterwarnings("error")
def test_passes_with_a_warning(gemini_replay):
    gemini_replay("bug.jsonl", strict=False)
    assert ask_badly() == "Done."

def test_passes_with_its_own_variables(monkeypatch, gemini_replay):
    gemini_replay("bug.jsonl")
    monkeypatch.delenv("GOOGLE_API_KEY", raising=False)

def test_passes_with_none_left_over():
    assert "GOOGLE_API_KEY" not in os.environ

@pytest.fixture
def late(gemini_script):
    yield gemini_script(REFUND)
    ask_badly()

def test_passes_and_then_errs(late):
    pass
"""


@pytest.mark.parametrize("has_own_module", [False, True])
def test_a_refusal_fails_the_test_unless_the_replay_is_lenient(has_own_module, tmp_path):
    write("suite/shop.py", SHOP), write("suite/test_shop.py", LOOPBACK_ONLY + TESTS)
    write(
        "suite/replies.yaml",
        "- calls: [{name: look_up, args: {order_id: 1}}, {name: look_up, args: {order_id: 2}}]\n- text: Ok",
    )
    (session := started("Weather?")).append(received(answer()))
    save_whole(session, tmp_path / "bug.jsonl")
    if has_own_module:
        write("playground.py", "SWINGS = 2")
    said = fresh_python("-m", "pytest", "-v", "-p", "no:hypothesispytest", "suite").stdout
    outcomes = re.findall(r"::test_(passes|fails)\w* (PASSED|FAILED)", said)
    assert sorted(outcomes) == [("fails", "FAILED")] * 4 + [("passes", "PASSED")] * 7, said
    assert "1 error" in said
    assert "Captured Gemini emulator call" in said
    assert "the script, reply 2: unknown key 'call'" in said
    assert re.search(r"GeminiWarning: Gemini would refuse this request.*items: missing field", said)
