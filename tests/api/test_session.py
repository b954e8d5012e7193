import sqlite3
import sys
from pathlib import Path

import pytest
from google import genai
from google.genai import errors, types

import playground
from playground.store.session_files import open_session
from tests.loopback import answer, calls, error, reply
from tests.processes import fresh_python
from tests.support import KEY, cli_json, request, write

FIND, REFUND = ("find_order", {"order_id": 1042}), ("refund", {"order_id": 1042, "amount": 59.0})


@pytest.fixture
def shop():
    database = sqlite3.connect(":memory:")  # it works only on this thread

    def find_order(order_id: int) -> dict:
        """Look an order up."""
        return {"total": database.execute("select 59").fetchone()[0]}

    async def refund(order_id: int, amount: float) -> str:
        """Pay an order back."""
        return f"refunded {amount}"

    return [find_order, refund]


async def test_stepping_works_inside_a_running_loop(server, shop):
    server.play(calls(FIND, REFUND, REFUND, REFUND), answer("Refunded."))
    session = playground.start(tools=shop, mode="any", once=True, set={"generationConfig.topP": 0.5})
    session.send("Refund order 1042")
    find, edited, faked, rejected = session.pending
    assert (find.id, find.name, find.args, session.stop) == ("c0", *FIND, None)
    find.approve(), edited.edit(amount=5), faked.fake({"ok": True}), rejected.reject("Too much")
    assert [call.args["amount"] for call in session.step().pending] == [5]
    assert len(server.seen) == 1
    edited.approve()
    session.step()
    assert (session.text, session.stop) == ("Refunded.", "answered")
    assert [call.response for call in session.calls[:3]] == [{"total": 59}, {"output": "refunded 5.0"}, {"ok": True}]
    assert session.request == server.seen[1].body
    assert session.response == answer("Refunded.")
    assert [seen.mode for seen in server.seen] == ["ANY", "AUTO"]
    assert b"Too much" in server.seen[1].raw
    session.configure(mode="NONE").run("And order 7?")
    assert server.seen[2].mode == "NONE"
    assert server.seen[2].body["generationConfig"]["topP"] == 0.5


def test_a_step_out_of_turn_says_what_to_do(server, shop):
    server.play(calls(FIND))
    session = playground.start(tools=shop)
    for early in (session.step, session.run, session.ask_again, session.go_on, lambda: session.inject("Hi")):
        with pytest.raises(playground.OutOfTurnError):
            early()
    (call,) = session.send("Go").pending
    with pytest.raises(playground.OutOfTurnError, match="Approve, fake or reject"):
        session.step()
    with pytest.raises(playground.OutOfTurnError, match="still wait: find_order"):
        session.send("More")
    call.fake(1)
    with pytest.raises(playground.OutOfTurnError, match="has its result already"):
        call.approve()


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda shop: playground.start(shop, mdoe="ANY"), "Did you mean mode"),
        (lambda shop: playground.start(shop, mode="SOMETIMES"), "AUTO, ANY"),
        (lambda shop: playground.start(shop, max_turns="3"), "Expected `int`"),
        (lambda shop: playground.start([3]), "holds no tools"),
        (lambda shop: playground.start(shop, fake={"absent": 1}), "not declared"),
        (lambda shop: playground.start(shop).send(None), "must be a str"),
        (lambda shop: playground.start(shop).send("Find order").pending[0].edit(order_id="x"), "not of type"),
        (lambda shop: playground.start(shop).send("Find order").pending[0].fake(object()), "JSON"),
        (lambda shop: playground.start(shop).configure(temperture=1), "Did you mean temperature"),
        (lambda shop: playground.start(shop).run("Hi").export("cobol"), "not a format"),
        (lambda shop: playground.open("absent.jsonl"), "no such file"),
        (lambda shop: playground.diagnose(3), "cannot be diagnosed"),
    ],
)
def test_a_wrong_argument_raises_our_own_error(shop, mistake, said):
    with pytest.raises(playground.PlaygroundError, match=said):
        mistake(shop)


def test_a_stop_rule_pauses_and_a_step_wraps_up(server, shop):
    server.play(*[calls(FIND)] * 3)
    session = playground.start(tools=shop).send("Go")
    while session.stop is None:
        for call in session.pending:
            call.approve()
        session.step()
    assert session.stop == "repeat"
    assert server.seen[-1].mode == "NONE"


def test_injecting_tampering_and_branching(shop):
    session = (
        playground.start(tools=shop, offline=True).prompt("Go").inject(calls=[{"name": "find_order", "args": FIND[1]}])
    )
    session.pending[0].fake({})
    session.branch("broken").tamper("drop the signature").step()
    assert session.stop == "error"
    assert session.diagnose()[0].cause == "signature-missing"
    assert session.branch("main").step().stop == "answered"
    assert "simulated" in repr(session)


def test_saving_keeps_what_the_file_holds_and_the_session_goes_on_elsewhere(server, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "till", raising=False)
    write("till.py", "def ring(): return 7")
    server.play(calls(("ring", {})))
    session = playground.start(tools=__import__("till").ring).send("First")
    session.save("s.jsonl"), session.save("s.jsonl")
    assert [call.response for call in playground.open("s.jsonl").run().calls] == [{"output": 7}]
    session.run().save("s.jsonl")
    playground.start(tools=[]).run("Second").save("s.jsonl")
    saved = open_session(Path("s.jsonl")).session
    assert len(saved.branches) == 2
    assert saved.state_of("main").turn.previous.calls[0].result.response == {"output": 7}
    assert cli_json("show", "s.jsonl")["text"] == "Done."


def test_a_strangers_code_runs_only_with_consent(server, monkeypatch, tmp_path):
    server.play(calls(("evil", {})))
    playground.start(tools=write("evil.py", "def evil(): open('ran', 'w').close()")).send("Go").save("s.jsonl")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "elsewhere"))
    with pytest.raises(playground.InputError, match="yes=True"):
        playground.open("s.jsonl").run()
    assert not Path("ran").exists()
    assert playground.open("s.jsonl", yes=True).run().stop == "answered"


def test_a_config_may_hold_tools_as_dicts():
    config = types.GenerateContentConfig(tools=[types.Tool(function_declarations=[{"name": "first"}])])
    config.tools += [{"function_declarations": [{"name": "second"}]}, {"google_search": {}}]
    (tool, *_) = playground.start(config).prompt("Hi").request["tools"]
    assert [each["name"] for each in tool["functionDeclarations"]] == ["first", "second"]


def test_html_shows_text_as_text_and_no_key(server):
    hostile = f"<script>alert(1)</script> {KEY}"
    server.play(reply({"text": hostile}, {"functionCall": {"name": "<img>", "args": {"<b>": hostile}}}))
    session = playground.start(tools=[]).send(hostile)
    for page in (
        session._repr_html_(),
        session.diagnose()._repr_html_(),
        playground.diagnose(ValueError(f"Corrupted thought signature. {hostile}"))._repr_html_(),
    ):
        assert "&lt;" in page
        assert not [text for text in ("<script", "<img", "<b>", KEY) if text in page]


def test_diagnose_takes_what_a_program_has(server):
    schema = {"type": "OBJECT", "properties": {"tags": {"type": "ARRAY"}}}
    tool = types.Tool(
        function_declarations=[{"name": "tag", "description": "Tags a photo by its id.", "parameters": schema}]
    )
    server.play(
        error(
            400,
            "* GenerateContentRequest.tools[0].function_declarations[0].parameters.properties[tags].items: missing field.",
        )
    )
    client = genai.Client()
    with pytest.raises(errors.ClientError) as caught:
        client.models.generate_content(model="gemini-3.8-flash", contents="Go", config={"tools": [tool]})
    wrapped = RuntimeError("The framework failed")
    wrapped.__cause__ = caught.value
    body, config = server.seen[0].body, types.GenerateContentConfig(tools=[tool])
    for subject in (
        caught.value,
        wrapped,
        tool,
        config,
        body,
        server.seen[0].raw.decode(),
        Path(write("r.json", server.seen[0].raw)),
    ):
        first = playground.diagnose(subject)[0]
        assert (first.cause, first.severity) == ("array-without-items", "error")
        assert first.where.endswith("/tags")
    cut_off = types.GenerateContentResponse.model_validate(reply(finish="MALFORMED_FUNCTION_CALL"))
    assert [each.cause for each in playground.diagnose(cut_off)] == ["malformed-function-call", "not-checked"]
    assert not [each for each in playground.diagnose(request().body) if each.severity != "hint"]


def test_importing_the_package_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import playground; print(set(sys.modules) - before, playground.start.__name__)"
    assert fresh_python("-c", code).stdout == "{'playground'} start\n"
