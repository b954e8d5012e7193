"""The commands in a project with a .env file and a pyproject.toml."""

import json
import shutil
from pathlib import Path

import pytest

from playground.backends.connection import connect
from playground.dialects.extra_fields import checked_fields, parse_assignment
from playground.errors import InputError
from playground.host.environment import read_environment
from tests.loopback import calls
from tests.support import KEY, cli, cli_json, write

AGENT = """
import os
def region():
    "Old words."
    return [os.environ.get(name) for name in ("REGION", "SHELF", "DB_PASSWORD")]
config = {"tools": [region], "system_instruction": "From the object.", "temperature": 0.2, "top_k": 3, "top_p": 0.1}
"""


def test_tools_see_the_env_file_and_the_real_environment_wins(server, monkeypatch):
    monkeypatch.setenv("SHELF", "real")
    monkeypatch.delenv("GEMINI_API_KEY")
    text = '\ufeffexport REGION = "north west" # here\r\nSHELF=file\r\nDB_PASSWORD=hunter2-x\r\nGEMINI_API_KEY=file-key-1\r\n'
    write(".env", text), write("agent.py", AGENT)
    server.play(calls(("region", {})))
    (call,) = cli_json("run", "Go", "--tools", "agent")["calls"]
    assert call["response"] == {"output": ["north west", "real", "[key removed]"]}
    assert server.seen[0].headers["x-goog-api-key"] == "file-key-1"


def test_a_base_url_from_the_file_never_gets_a_key_from_elsewhere(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    url = "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:9\n"
    alone = read_environment(Path(write(".env", url)))
    with pytest.raises(InputError, match="never sent to a URL from a file"):
        connect(env=alone)
    assert "GOOGLE_GEMINI_BASE_URL" not in alone.variables()
    paired = read_environment(Path(write(".env", url + "GOOGLE_API_KEY=file-key-2")))
    assert connect(env=paired).key.reveal() == "file-key-2"
    assert KEY not in paired.variables().values()
    assert connect(env=paired, base_url="http://127.0.0.1:8").key.reveal() == KEY


def test_a_broken_env_file_names_its_line_but_not_its_content():
    said = cli("run", "Go", "--env-file", write("a.env", 'A=1\n\nB="never closed\n'), status=2).stderr
    assert "a.env: line 3" in said
    assert "never closed" not in said


def test_options_beat_the_object_which_beats_the_table_which_beats_the_config(server, monkeypatch):
    write("home/config/gemini-tool-playground/config.toml", 'seed = 1\nmax_output = 5\nmodel = "mine"')
    table = 'tools = "app/agent.py:config"\nseed = 2\ntemperature = 1.5\nset.generationConfig.presencePenalty = 0.5'
    (
        write("pyproject.toml", f"[tool.playground]\n{table}"),
        write("app/agent.py", AGENT),
        write("rules.md", "From a file.\n"),
    )
    monkeypatch.chdir("app")
    assert "app/agent.py:config" in cli("run", "Go", status=2).stderr
    assert not server.seen
    cli("run", "Go", stdin="y\n")
    cli(
        "run",
        "Go",
        "--set",
        "generation_config.top_p=0.9",
        "--set",
        "labels.my_team=a b",
        "--system-file",
        "../rules.md",
    )
    first, second = server.seen
    sampling = {"maxOutputTokens": 5, "seed": 2, "temperature": 0.2, "topK": 3, "topP": 0.1, "presencePenalty": 0.5}
    assert first.body["generationConfig"].items() >= sampling.items()
    assert "/mine:" in first.path
    assert second.body["generationConfig"].items() >= (sampling | {"topP": 0.9}).items()
    assert (first.system, second.system, second.body["labels"]) == (
        "From the object.",
        "From a file.",
        {"my_team": "a b"},
    )


def test_sampling_settings_are_spelled_for_the_interactions_api(server):
    cli("run", "Go", "--api", "interactions", "--temperature", "0", "--set", "generationConfig.topP=0.9")
    assert server.seen[0].body["generation_config"].items() >= {"temperature": 0, "top_p": 0.9}.items()


@pytest.mark.parametrize(
    ("assignment", "said"),
    [
        ("generationConfig.topp=1", "Did you mean generationConfig.topP"),
        ("topP=1", "Did you mean generationConfig.topP"),
        ("generationConfg.topP=1", "Did you mean generationConfig.topP"),
        ("generationConfig.topP.x=1", "no fields of its own"),
        ("generationConfig..topP=1", "not a path"),
        ("safetySettings[0].threshold=OFF", "list whole"),
        ("generationConfig=3", "name one of them"),
        ("generationConfig.topP=abc", "must be a number"),
        ("generationConfig.stopSequences=END", "must be a JSON list"),
        ("contents=[]", "your prompts"),
        ("nonsense.x=1", "no field nonsense"),
        ("generationConfig.topP", "no value"),
    ],
)
def test_a_wrong_set_path(assignment, said):
    with pytest.raises(InputError, match=said):
        checked_fields("generate", dict([parse_assignment(assignment)]))


def test_a_field_that_is_new_to_us_is_sent_with_a_warning():
    fields, warnings = checked_fields("generate", {"generationConfig": {"wittiness": 2}})
    assert fields == {"generationConfig.wittiness": 2}
    assert len(warnings) == 1


def test_a_session_replays_in_a_colleagues_checkout_with_their_source(server, monkeypatch, tmp_path):
    write("mine/pyproject.toml", ""), write("mine/src/shop/agent.py", AGENT)
    monkeypatch.chdir("mine")
    server.play(calls(("region", {})))
    cli("run", "Go", "--tools", "src/shop/agent.py:config", "--save", "s.jsonl")
    assert str(tmp_path) not in Path("s.jsonl").read_text()
    monkeypatch.chdir(shutil.copytree(tmp_path / "mine", tmp_path / "theirs"))
    write("src/shop/agent.py", AGENT.replace("Old", "New"))
    assert "not used before" in cli("replay", "s.jsonl", status=2).stderr
    server.play(calls(("region", {})))
    assert "[-Old-] {+New+} words." in cli("replay", "s.jsonl", "--live", "--yes").stderr
    assert server.seen[0].descriptions == {"region": "New words."}
    server.play(calls(("region", {})))
    cli("replay", "s.jsonl", "--live", "--recorded")
    assert server.seen[0].descriptions == {"region": "Old words."}


def test_ones_own_session_finds_its_project_from_any_folder(monkeypatch, tmp_path):
    write("mine/t.py", "def f(): return 1"), write("other/t.py", "def f(): return 2")
    monkeypatch.chdir("mine")
    saved = cli_json("run", "Call f", "--tools", "t.py", "--execute-tool=f")["session"]
    monkeypatch.chdir(tmp_path / "other")
    assert cli_json("replay", saved, "--writes")["compared"] == 1


def test_sessions_are_listed_newest_first():
    assert json.loads(cli("sessions", "--json").stdout) == []
    paths = [cli_json("run", prompt)["session"] for prompt in ("First", "What is the weather in Atlantis?")]
    listed = cli_json("sessions")
    assert [(each["path"], each["stop"]) for each in listed] == [(paths[1], "repeat"), (paths[0], "answered")]
    assert listed[1]["title"] == "First"
    assert listed[0]["updated"] >= listed[1]["updated"]


def test_verbose_logs_requests_and_calls_but_no_key(server):
    write("t.py", f"raise ValueError('{KEY}')"), write("ok.py", "def f(): ...")
    server.play(calls(("f", {})))
    shown = (
        cli("--verbose", "run", "Go", "--tools", "ok.py").stderr + cli("tools", "t.py", "--verbose", status=2).stderr
    )
    logged = Path("home/data/gemini-tool-playground/playground.log").read_text()
    for text in (shown, logged):
        assert "with 200 in" in text
        assert "call to f: ran" in text
        assert "[key removed]" in text
        assert KEY not in text
