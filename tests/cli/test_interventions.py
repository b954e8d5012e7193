"""`run` injects, tampers, switches and retries."""

import json
from pathlib import Path

import pytest

from tests.loopback import SIGNATURE, answer, calls, error
from tests.support import KEY, cli, cli_json, write

TOOLS = """
READ_ONLY = ["look"]
tries = []
def look():
    "Fails once."
    tries.append(1)
    return 1 / (len(tries) - 1)
def act(): "Writes."
"""
RUN = ("run", "Go", "--tools=t.py")


@pytest.fixture(autouse=True)
def tools():
    write("t.py", TOOLS)


def test_injected_replies_send_nothing_and_a_tool_is_retried(server):
    result = cli_json(*RUN, "--inject", '{"name": "look"}', "--inject", "2=text:a=b", "--tool-retries", "look=1")
    assert (result["text"], result["calls"][0]["response"], server.seen) == ("a=b", {"output": 1.0}, [])


def test_an_injected_failure_ends_the_run_unless_it_is_resent(server):
    assert cli_json(*RUN, "--inject=503", "--inject=malformed", "--resend=1", status=1)["stop"] == "malformed-call"
    assert not server.seen
    assert "Injected" in cli(*RUN, "--inject=503", "--resend=5").stderr
    assert len(server.seen) == 1


def test_one_request_is_tampered_with_and_the_resent_one_is_sound(server):
    server.play(calls(("act", {})), error(400), answer())
    done = cli(*RUN, "--tamper=drop the signature", "--resend=1", "--phase=a=act", "--phase=b=look", "--switch=2=b")
    assert "Tampered: drop the signature on act" in done.stderr
    assert [(SIGNATURE.encode() in seen.raw, seen.declared) for seen in server.seen[1:]] == [
        (False, ["look"]),
        (True, ["look"]),
    ]


def test_each_tampering_gets_a_request_of_its_own(server):
    server.play(calls(("act", {})), error(400))
    cli(*RUN, "--tamper=drop", "--tamper=change the id", "--resend=1")
    assert [(SIGNATURE.encode() in seen.raw, b"tampered" in seen.raw) for seen in server.seen[1:]] == [
        (False, False),
        (True, True),
    ]


def test_a_key_in_an_injected_reply_is_sent_as_typed_and_not_saved(server):
    done = cli(*RUN, "--save=s.jsonl", "--inject", json.dumps({"name": "act", "args": {"key": KEY}}))
    assert KEY.encode() in server.seen[0].raw
    assert KEY not in done.stderr + Path("s.jsonl").read_text()


def test_what_was_never_done_fails_the_run(server):
    assert "--tamper 3=cut was never done" in cli(*RUN, "--tamper=3=cut", status=1).stderr


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("--inject=2=malfromed", "one of these failures"),
        ("--inject=0=503", "count from 1"),
        ("--tamper=lose the id", "begin with one of these"),
        ("--switch=2=rest", "no phase rest"),
        ("--tool-retries=act=2", "never retried"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(server, option, said):
    assert said in cli(*RUN, option, status=2).stderr
    assert not server.seen
