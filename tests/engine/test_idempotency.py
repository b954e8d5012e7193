"""Idempotency keys for tools that write."""

import importlib
import json
import os
import sys
from pathlib import Path

import pytest

import playground
from tests.export.running import assert_tidy, conversation, run_here
from tests.loopback import answer, calls
from tests.processes import python
from tests.support import cli, write

TOOLS = """
from pathlib import Path
INJECTED = ["idempotency_key"]
def pay(amount: int, idempotency_key: str):
    "Pays. An amount of 13 fails twice with each key."
    with open("keys", "a") as log:
        print(idempotency_key, file=log)
    if amount == 13 and Path("keys").read_text().count(idempotency_key) < 3:
        raise TimeoutError("The bank is slow.")
    return "paid"
"""
PAY, UNLUCKY = calls(("pay", {"amount": 5})), calls(("pay", {"amount": 13}))


@pytest.fixture(autouse=True)
def tools():
    write("bank.py", TOOLS)


def take_keys():
    keys = Path("keys").read_text().split()
    Path("keys").unlink()
    return keys


def pattern(keys):
    return [keys.index(each) for each in keys]


def test_a_key_is_hidden_and_changes_for_each_operation_but_not_for_a_retry(server):
    server.play(PAY, PAY, UNLUCKY, UNLUCKY, answer(), PAY, answer())
    with playground.start("bank.py", max_repeats=0) as session:
        session.configure_tool("pay", retries=1).run("Pay").save("s.jsonl")
        session.export("python", "script.py")
        session.export("pytest", "test_it.py")
        described = session.as_json()["calls"]
    keys, sent = take_keys(), conversation(server)
    assert pattern(keys) == [0, 1, 2, 2, 2]
    assert described[0]["idempotency_key"] == keys[0]
    assert not [seen for seen in server.seen if b"idempotency" in seen.raw or keys[0].encode() in seen.raw]
    playground.start("bank.py").run("Pay")
    assert take_keys()[0] not in keys

    assert "No difference" in cli("replay", "s.jsonl", "--writes").stdout
    assert take_keys() == keys
    python("-m", "pytest", "-q", "test_it.py", env=os.environ | {"RUN_WRITES": "1"})
    assert set(take_keys()) == set(keys)
    server.play(PAY, PAY, UNLUCKY, UNLUCKY, answer())
    run_here("script.py")
    assert (take_keys(), conversation(server)) == (keys, sent)
    assert_tidy("script.py")


def test_the_same_call_keeps_its_key_on_another_branch_unless_it_is_edited(server):
    server.play(PAY)
    with playground.start("bank.py") as session:
        session.send("Pay").branch("same").branch("edited")
        session.pending[0].edit(amount=6)
        for branch in ("main", "same", "edited"):
            session.branch(branch).run()
    assert pattern(take_keys()) == [0, 0, 2]


def test_of_two_identical_calls_only_one_retries_the_one_that_failed(server):
    server.play(UNLUCKY, calls(("pay", {"amount": 13}), ("pay", {"amount": 13})))
    playground.start("bank.py").run("Pay")
    assert pattern(take_keys()) == [0, 0, 2]


def test_it_needs_the_listing_and_other_listed_names_are_said_to_be_seen():
    write("bank.py", TOOLS.replace('["idempotency_key"]', '["amount"]'))
    done = cli("tools", "bank.py", "--json")
    assert json.loads(done.stdout)[0]["parametersJsonSchema"]["required"] == ["amount", "idempotency_key"]
    assert "--bind amount=VALUE" in done.stderr
    with pytest.warns(UserWarning, match="INJECTED"), pytest.raises(playground.InputError, match="never retried"):
        playground.start("bank.py").configure_tool("pay", retries=1)


def test_an_imported_function_and_a_written_declaration_get_a_key_too(server, monkeypatch):
    declared = {"name": "pay", "parameters": {"type": "object", "properties": {"amount": {"type": "integer"}}}}
    write("app.py", f"from bank import pay\ntools = [{declared}]")
    server.play(PAY, answer(), PAY)
    done = cli("run", "Pay", "--tools", "app.py:tools")
    assert "--bind" not in done.stderr
    monkeypatch.syspath_prepend(".")
    playground.start([importlib.import_module("bank").pay]).run("Pay")
    del sys.modules["bank"]
    assert pattern(take_keys()) == [0, 1]


def test_an_exported_script_follows_the_sessions_rules_for_calls_that_it_has_not_seen(server):
    five, six, unlucky = (("pay", {"amount": amount}) for amount in (5, 6, 13))
    server.play(calls(five, six), answer(), answer())
    playground.start("bank.py").run("Pay").run("Again").export("python", "script.py")
    recorded = take_keys()
    server.play(calls(six, five), calls(unlucky, unlucky), calls(unlucky), answer(), calls(unlucky), answer())
    run_here("script.py")
    keys = take_keys()
    assert (keys[:2], pattern(keys)[2:]) == (recorded[::-1], [2, 3, 2, 5])


def test_a_failure_that_is_only_a_status_counts_and_a_docstring_does_not_name_the_key(server):
    write("bank.py", TOOLS.replace('return "paid"', 'return {"status": "error"}'))
    server.play(PAY, PAY)
    playground.start("bank.py").run("Pay")
    assert pattern(take_keys()) == [0, 0]
    described = "Pays.\n\nArgs:\n  idempotency_key (str): Unique,\n    and long.\n  amount: How much."
    write("app.py", f"from bank import pay\ntools = [{{'name': 'pay', 'description': {described!r}}}]")
    assert (
        json.loads(cli("tools", "app.py:tools", "--json").stdout)[0]["description"]
        == "Pays.\n\nArgs:\n  amount: How much."
    )
