import json
import os
import shlex
import sys
from pathlib import Path

from playground.core.breakpoints import parse_breakpoint
from playground.core.session import Session
from playground.host.secrets import remember
from playground.inputs.conversations import Exchange, session_from
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from playground.store.saver import Saver, save_whole
from tests.loopback import answer, calls
from tests.processes import python
from tests.support import PNG, ROOT, received, request, write
from tests.ui.driver import playground

OSLO = ("get_weather", {"city": "Oslo"})


async def test_branch_sharpen_compare_measure_and_leave_with_a_test(server):
    server.model = lambda seen: (
        calls(OSLO) if b"any coat" in seen.raw and b"functionResponse" not in seen.raw else answer()
    )
    async with playground() as user:
        await user.send("Do I need a coat in Oslo?")
        await user.select("step", 1)
        await user.press("b")
        await user.fill("sharper")
        await user.press("t", "e")
        await user.choose("description")
        await user.write("Current weather. Use it for any coat question.")
        await user.press("escape", "c", "D")
        await user.sees('+          "functionResponse"')
        await user.press("escape", "C")
        await user.sees("From where they part", "any coat question", 'city="Oslo"', "30 tokens")
        server.play()
        await user.press("P")
        await user.sees("Each run sends turn 1 of main and turn 1 of sharper")
        assert not server.seen
        await user.fill("20")
        await user.sees("open a run", "20/20", 'city: "Oslo" ×20', "beyond noise")
        assert len(server.seen) == 40
        await user.press("escape", "v")
        await user.sees("○ main", "└ ● sharper")
        await user.press("escape", "E")
        await user.choose("pytest")
        await user.dialog("Viewer")
        await user.press("enter")
        await user.fill("test_coat.py")
        await user.sees("Wrote")
    tested = python("-m", "pytest", "test_coat.py", env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert tested.returncode == 0
    assert " passed" in tested.stdout


async def test_editing_the_past_branches_and_runs_no_earlier_tool_again(server):
    Path("t.py").write_text("def write(n: int): open('log', 'a').write(str(n))")
    server.play(calls(("write", {"n": 1}), ("write", {"n": 2})))
    async with playground(tools=("t.py",)) as user:
        await user.send("Go")
        await user.press("a", "a", "n")
        await user.select("call", 1)
        await user.press("e")
        await user.write('{"n": 3}')
        await user.press("a", "n")
        await user.select("piece")
        await user.press("e")
        await user.write("My words.")
        await user.select("step", 1)
        await user.press("e")
        await user.write("Other")
        assert Path("log").read_text() == "123"
        assert len(user.app.session.branches) == 4
        assert user.app.session.state_of("edited reply").turn.reply.reading.text == "My words."


async def test_the_experiment_runs_from_the_doctor_tab_and_its_cure_becomes_a_branch(server):
    server.model = lambda seen: answer() if "search_docs" in seen.declared else calls(OSLO)
    async with playground() as user:
        await user.send("What is the weather in Oslo?")
        await user.sees("seems to fit")
        await user.press("escape", "d")
        await user.sees("No errors or warnings")
        await user.press("W")
        await user.fill()
        await user.sees("remove the tool search_docs", "branch with this change")
        await user.press("enter", "n")
        assert user.state.turn.calls[0].call.name == "get_weather"


async def test_suites_replay_and_stats_are_on_the_screen(server):
    server.play(calls(OSLO))
    async with playground() as user:
        await user.send("Weather?")
        await user.press("c")
        await user.press("P")
        await user.sees("Each run sends turn 1 of main")
        await user.press("escape")
        await user.select("call")
        await user.act("to a probe suite")
        await user.fill("s.yaml")
        await user.act("Replay")
        await user.choose("today's tools")
        await user.sees("No difference in 1 result")
        await user.press("escape")
        await user.act("Statistics")
        await user.sees("1.0 calls each", "Readiness")
        await user.press("escape")
        await user.act("Run a probe suite")
        await user.fill("s.yaml")
        await user.choose("Send")
        await user.sees("0/20", "open a failed run")
        await user.press("enter")
        await user.choose("(no call)")
        await user.sees("⎇ failed run")


async def test_the_api_the_backend_the_model_list_and_attachments_are_on_the_screen(server):
    Path("a.png").write_bytes(PNG)
    server.play({"models": [{"name": "models/listed"}]})
    async with playground() as user:
        await user.press("escape", "M")
        await user.choose("List this account")
        await user.sees("Models ·")
        await user.choose("listed")
        await user.press("I")
        await user.choose("stored at Google")
        await user.act("Switch the backend")
        await user.fill("demo", "global")
        await user.press("@")
        await user.fill("a.png")
        await user.send("Look")
        await user.sees("Interactions, stored", "Vertex demo/global", "a.png image/png · 1.0 kB", "Asked for listed")
    assert server.seen[-1].path == "/v1beta1/projects/demo/locations/global/interactions"


async def test_a_pasted_request_opens_with_the_doctors_findings():
    async with playground() as user:
        await user.act("Import")
        await user.write(json.dumps(request().with_setup(allowed=("get_weather",)).body))
        await user.sees("allowed-names-misuse", "Weather in Oslo?")


async def test_an_unmodified_program_is_held_edited_and_released(server):
    server.play(calls(OSLO), answer("It snows."))
    saver = Saver(Session())
    proxy = Proxy(Interceptor(saver.session), server.url, 0)
    proxy.interceptor.rules.breakpoints = [parse_breakpoint("request")]
    proxy.set_program((sys.executable, str(ROOT / "tests/fixtures/weather_app.py")))
    async with playground(saver=saver, proxy=proxy) as user:
        await user.sees("Held (request)", "Weather in Oslo?", "1 held")
        await user.press("escape", "m", "n")
        await user.sees("Held (step)", "Oslo", "waiting")
        await user.press("e")
        await user.write('{"city": "Lima"}')
        await user.press("c")
        await user.sees("Held (request)", "✓ get_weather")
        await user.press("c")
        await user.sees("ended with status 0")
        assert proxy.program.output == "looking up Lima\nIt snows.\n"
        assert [seen.mode for seen in server.seen] == ["ANY", "ANY"]
        await user.select("reply")
        await user.press("b")
        await user.fill("mine")
        await user.press("n")
        assert len(server.seen) == 3
        assert user.app.session.branch == "mine"


async def test_the_palette_starts_the_proxy_with_a_program_and_a_recording(server):
    save_whole(session_from([Exchange(request(), received(answer("Recorded.")))]), Path("r.jsonl"))
    command = shlex.join([sys.executable, str(ROOT / "tests/fixtures/weather_app.py")])
    async with playground() as user:
        await user.act("Start the proxy")
        await user.fill("0", server.url, command, "r.jsonl")
        await user.sees("ended with status 0", "replayed")
        assert user.app.proxy.program.output == "Recorded.\n"
        assert not server.seen


async def test_the_palette_starts_a_program_on_a_script():
    write("replies.yaml", "- calls: [{name: get_weather, args: {city: Oslo}}]\n- text: It snows.")
    command = shlex.join([sys.executable, str(ROOT / "tests/fixtures/weather_app.py")])
    async with playground() as user:
        await user.act("Start the proxy")
        await user.fill("0", "", "", "", "gone.yaml")
        await user.sees("gone.yaml: no such file")
        await user.press("escape")
        await user.act("Start the proxy")
        await user.fill("0", "", command, "", "replies.yaml")
        await user.sees("ended with status 0", "simulated", "replies.yaml")
        assert user.app.proxy.program.output == "looking up Oslo\nIt snows.\n"


async def test_the_palette_copies_the_whole_line_for_the_emulator(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "the-users-own-key-0123456789")
    monkeypatch.setattr("pyperclip.copy", (copied := []).append)
    write("replies.yaml", "- text: It snows.")
    async with playground() as user:
        await user.act("Start the proxy")
        await user.fill("0", "", "", "", "replies.yaml")
        await user.sees("Waiting for your program")
        remember("playground-dummy-key")  # as the program's first request does
        await user.act("Copy the line")
        await user.sees("Copied")
        assert copied == [user.app.proxy.paste_line]
        assert "GEMINI_API_KEY=playground-dummy-key" in shlex.split(copied[0])


async def test_a_program_that_crashes_under_the_proxy_is_shown(server):
    proxy = Proxy(Interceptor((saver := Saver(Session())).session), server.url, 0)
    proxy.set_program((sys.executable, "-c", "import no_such_module"))
    async with playground(saver=saver, proxy=proxy) as user:
        await user.sees("ModuleNotFoundError")
        assert "gRPC" not in user.screen
        await user.sees("Your program has ended")


async def test_a_suite_whose_code_is_declined_is_neither_run_nor_trusted(server):
    Path("t.py").write_text("open('ran', 'w')\ndef f(): ...")
    Path("s.yaml").write_text("tools: [t.py]\ncases: [{prompt: Hi, expect: []}]")
    async with playground() as user:
        await user.act("Run a probe suite")
        await user.fill("s.yaml")
        await user.sees("Run this code?", "names code that you have not used")
        await user.choose("No")
        assert user.app.engine._parts.toolbox.untrusted(["t.py"]) == ["t.py"]
    assert not Path("ran").exists()
