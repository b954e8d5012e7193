"""Named sets of tools."""

import pytest

import playground
from playground.errors import InputError
from tests.export.running import conversation, run_here
from tests.loopback import answer, calls
from tests.support import cli, write
from tests.ui import driver

TOOLS = 'def search(): "Searches."\ndef read(): "Reads."\ndef send(): "Sends."\n'
PHASES = {"research": ["search", "read"], "act": ["read", "send"]}


@pytest.fixture(autouse=True)
def tools():
    write("t.py", TOOLS)


def test_a_switch_holds_from_the_next_request_and_is_saved_and_exported(server):
    server.play(calls(("search", {})), calls(("search", {})), answer())
    with playground.start("t.py", phases=PHASES, mode="VALIDATED", allow=["search", "read"]) as session:
        session.send("Go").configure(phase="act").run()
        assert session.calls[0].response == {"output": None}
        assert "Unknown function search" in session.calls[1].response["error"]
        session.save("s.jsonl")
        session.export("python", "script.py")
    assert [seen.declared for seen in server.seen] == [PHASES["research"], PHASES["act"], PHASES["act"]]
    assert server.seen[1].body["toolConfig"]["functionCallingConfig"]["allowedFunctionNames"] == ["read"]
    sent = conversation(server)
    server.play(calls(("search", {})), calls(("search", {})), answer())
    run_here("script.py")
    assert conversation(server) == sent
    server.play(calls(("send", {})), answer())
    run_here("script.py")
    assert b"Unknown function send" in server.seen[1].raw
    with (
        playground.open("s.jsonl") as reopened,
        playground.open("s.jsonl", phases={"all": "search,read,send"}) as other,
    ):
        reopened.send("More")
        other.send("More")
    assert [seen.declared for seen in server.seen[-2:]] == [PHASES["act"], ["search", "read", "send"]]


@pytest.mark.parametrize(
    ("config", "options"),
    [
        ("", ["--phase", "a=read, send", "--phase", "b=search"]),
        ("phases = {a = ['read', 'send'], b = ['search']}", []),
        ("phase = ['a=read,send', 'b=search']", []),
    ],
)
def test_the_first_phase_is_active_however_it_is_written(server, config, options):
    write("pyproject.toml", f"[tool.playground]\n{config}")
    cli("run", "Go", "--tools", "t.py", *options)
    assert server.seen[0].declared == ["read", "send"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"phases": {"a": ["serch"]}}, "In the phase a, serch is not declared.*Did you mean search"),
        ({"phases": ["search"]}, "NAME=TOOL,TOOL"),
        ({"phases": ["a=read", "a=send"]}, "twice"),
        ({"phases": {"a": [1]}}, "a list of the names"),
        ({"phases": PHASES, "phase": "rest"}, "no phase rest"),
    ],
)
def test_a_mistake_in_the_phases_is_named(settings, said):
    with pytest.raises(InputError, match=said):
        playground.start("t.py", **settings)


def test_a_projects_phases_do_not_block_other_tools_and_a_new_tool_is_off(server):
    write("pyproject.toml", "[tool.playground]\nphases = {a = ['elsewhere']}")
    with pytest.warns(UserWarning, match="not used"):
        session = playground.start("t.py")
    with session:
        session.send("Go").configure(phases={"a": ["read"]})
        write("t.py", TOOLS + 'def wipe(): "New."')
        session.send("Go").configure(phases={}).send("Go")
    assert [len(seen.declared) for seen in server.seen] == [3, 1, 4]


async def test_one_key_names_the_phases_and_then_switches_them(server):
    async with driver.playground(tools=("t.py",)) as user:
        await user.press("escape", "N")
        await user.write("research=search,read\nact=read,send")
        await user.sees("phase: research")
        await user.press("N")
        await user.sees("phase: act")
        await user.send("Go")
    assert server.seen[0].declared == PHASES["act"]
