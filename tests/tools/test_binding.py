"""`--bind`: what the program would give its tools."""

import sqlite3
from pathlib import Path

import pytest

import playground
from playground.errors import InputError
from playground.tools.bound_secrets import public_text
from playground.tools.bound_values import parse_bindings
from tests.export.running import assert_tidy, conversation
from tests.loopback import answer, calls
from tests.processes import python
from tests.support import cli, cli_json, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the API gives its notes as warnings

SCRIPT = """
from pathlib import Path

def list_files(working_dir, path="."):
    return f"{working_dir}/{path}"

def owner(user_id: str, home: Path, db: dict, api_token: str, verbose: bool = False):
    return [user_id, home.name, db["rows"], len(api_token)]

DB = {"rows": 3}
DECLARATIONS = [
    {"name": "list_files", "parameters": {"type": "OBJECT", "properties": {"path": {"type": "STRING"}}}},
    {"name": "owner", "parameters": {"type": "OBJECT", "properties": {"user_id": {}}, "required": ["user_id"]}},
]
"""
TOKEN = "tok-1234-abcd-5678"
BINDS = ["working_dir=./calc", "user_id=42", "home=/home/ada", "db=agent:DB", f"api_token={TOKEN}"]
BOTH = calls(("list_files", {"path": "src"}), ("owner", {}))


def run(*binds):
    options = [word for each in binds for word in ("--bind", each)]
    return cli_json("run", "Go", "--tools", write("agent.py", SCRIPT), "--save", "s.jsonl", *options)


def test_bound_values_reach_the_tools_and_the_export_and_never_the_model(server, monkeypatch):
    server.play(BOTH, answer())
    results = [each["response"] for each in run(*BINDS)["calls"]]
    assert results == [{"output": "./calc/src"}, {"output": ["42", "ada", 3, len(TOKEN)]}]
    assert b"user_id" not in server.seen[0].raw
    sent = conversation(server)
    cli("export", "s.jsonl", "-o", "loop.py")
    assert TOKEN not in Path("s.jsonl").read_text() + Path("loop.py").read_text()
    server.play(BOTH, answer())
    monkeypatch.setenv("API_TOKEN", TOKEN)
    assert python("loop.py").stderr == ""
    assert conversation(server) == sent
    assert_tidy("loop.py")


def test_a_call_that_lacks_a_value_names_it_and_a_replay_takes_it_from_the_session(server):
    server.play(calls(("list_files", {}), ("owner", {"user_id": "1"})), answer())
    listed, owned = (each["response"] for each in run("working_dir=here")["calls"])
    assert listed == {"output": "here/."}
    assert "--bind home=VALUE" in owned["error"]
    assert cli_json("replay", "s.jsonl", "--writes")["compared"] == 1


@pytest.mark.parametrize("theirs", ["theirs:HOME", "elsewhere"])
def test_a_value_in_a_strangers_session_is_not_used_unasked(server, theirs):
    write("theirs.py", "open('ran', 'w'); HOME = 'x'")
    server.play(calls(("list_files", {})), answer())
    run("working_dir=mine")
    write("s.jsonl", Path("s.jsonl").read_text().replace('"mine"', f'"{theirs}"'))
    assert "--bind working_dir=VALUE" in str(cli_json("replay", "s.jsonl", "--writes", status=1))
    assert not Path("ran").exists()


def test_an_export_calls_no_class_from_outside_the_project(server):
    server.play(calls(("list_files", {})), answer())
    with playground.start(write("agent.py", SCRIPT), bind={"working_dir": "mine"}) as session:
        text = session.run("Go").save("s.jsonl").read_text()
    forged = text.replace('{"value": "mine"}', '{"class":["os","system"],"value":{"command":"ls"}}')
    assert forged != text
    assert "system(" not in playground.open(write("s.jsonl", forged)).export(yes=True)


def test_a_secret_is_asked_for_again_and_never_left_to_the_model(server):
    server.play(answer(), calls(("charge", {})), answer())
    with playground.start(
        write("t.py", "def charge(password: str): ..."), bind={"password": "correcthorse"}
    ) as session:
        assert "correcthorse" not in session.run("Hi").save("s.jsonl").read_text()
    with playground.open("s.jsonl") as session:
        assert "--bind password=VALUE" in session.run("Charge").calls[0].response["error"]
    assert b"password" not in server.seen[1].raw


@pytest.mark.parametrize(
    ("name", "text", "public"),
    [
        ("credentials", '{"user": "ada", "pass": "word"}', '{"user": "@", "pass": "@"}'),
        ("deps", '{"port": 1, "privateKey": "a\\nb"}', '{"port": 1, "privateKey": "@"}'),
        ("state.pin", "1234", "@"),
        ("db", "host=x password=swordfish", "@"),
        ("db", "postgres://ada:swordfish@x/shop", "@"),
        ("stripe_key", "sk_test_4eC39HqLyj", "@"),
        ("sort_key", "created_at", "created_at"),
        ("max_tokens", "100", "100"),
        ("password", "vault:PASSWORD", "vault:PASSWORD"),
    ],
)
def test_a_secret_is_told_by_its_name_or_its_shape(name, text, public):
    assert public_text(name, text) == public.replace("@", "[key removed]")


async def test_text_that_looks_like_an_object_stays_text(toolbox):
    toolbox.bound.give({"working_dir": "email:ada"})
    loaded = await toolbox.load([write("agent.py", SCRIPT)])
    assert (await toolbox.run(0, loaded.tools[0], {}, 10, False)).response == {"output": "email:ada/."}
    assert "passed as text" in loaded.notes[0]


def test_the_projects_table_binds_only_with_consent_and_an_unused_name_is_said():
    write("pyproject.toml", '[tool.playground.bind]\nuser_id = 42\ncolour = "red"')
    assert "bind = user_id=42" in cli("tools", write("agent.py", SCRIPT), status=2).stderr
    done = cli("tools", "agent.py", "--yes")
    assert "user_id=42" in done.stdout
    assert "--bind colour is not used" in done.stderr


@pytest.mark.parametrize("text", ["working_dir", "=1", "a b=1", "state={'a': 1}"])
def test_a_mistake_is_refused_at_once(text):
    with pytest.raises(InputError, match="--bind"):
        parse_bindings([text])


def test_the_api_binds_any_object_for_a_tool_of_this_process(server):
    def count(db, user: str, table: str):
        return [user, db.execute("select 7").fetchone()[0]]

    server.play(calls(("count", {"table": "t"})), answer())
    with playground.start(count, bind={"db": sqlite3.connect(":memory:"), "user": "42"}) as session:
        assert session.run("Go").calls[0].response == {"output": ["42", 7]}
        assert list(session.request["tools"][0]["functionDeclarations"][0]["parametersJsonSchema"]["properties"]) == [
            "table"
        ]
