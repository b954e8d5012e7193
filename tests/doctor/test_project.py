"""`doctor FOLDER`."""

import json
import os
from pathlib import Path

import pytest

import playground
from playground.core.kinds import Severity
from playground.doctor.cause import Finding
from playground.report.sarif import build_sarif
from tests.doctor.programs import PROGRAMS, SOUND_PYTHON
from tests.support import cli, cli_json, diagnose_file, write

FAULTY = PROGRAMS["unknown-field: a misspelled keyword"]
SUSPECT = PROGRAMS["turn-order: the turn is never kept"]
SCHEMA = '{\n  "type": "object",\n  "properties": {"tags": {"type": "array", "description": "Its tags."}}\n}'
DECLARED = '{"name": "tag", "description": "Put tags on one note.", "parameters": %s}'


def found(folder="."):
    return [(each.file, each.line, each.cause) for each in playground.diagnose(Path(folder)) if each.severity != "hint"]


def test_each_finding_names_its_file_and_only_an_error_fails_the_build():
    write("app/loop.py", SUSPECT)
    write("app/sound.py", SOUND_PYTHON)
    assert "turn-order · app/loop.py:15 · google-genai" in cli("doctor", ".").stdout
    cli("doctor", "app", "--strict", status=1)
    write("web/my ask.py", FAULTY)
    first, second = cli_json("doctor", ".", "--sarif", "out/d.sarif", status=1)["findings"]
    assert (first["file"], first["client"]["name"], second["file"]) == ("web/my ask.py", "google-genai", "app/loop.py")
    (run,) = json.loads(Path("out/d.sarif").read_text())["runs"]
    assert [each["id"] for each in run["tool"]["driver"]["rules"]] == ["unknown-field", "turn-order"]
    assert [(each["ruleId"], each["level"]) for each in run["results"]] == [
        ("unknown-field", "error"),
        ("turn-order", "warning"),
    ]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "web/my%20ask.py"},
        "region": {"startLine": 8},
    }


def test_what_git_ignores_and_what_is_installed_is_skipped():
    write(".git/info/exclude", "mine.py\n")
    write(".gitignore", "/app/built/\n*.gen.py\n")
    write("app/env/pyvenv.cfg", "")
    for name in ("built/a.py", "a.gen.py", "mine.py", "env/lib/a.py", "node_modules/x/a.py", "kept.py"):
        write(f"app/{name}", FAULTY)
    assert found() == found("app") == [("app/kept.py", 8, "unknown-field")]
    assert found("app/built") == [("app/built/a.py", 8, "unknown-field")]


@pytest.mark.parametrize(
    ("module", "definition", "user", "opening"),
    [
        ("shop/schemas.py", f"TAGS = {SCHEMA}", "shop/ask.py", "from .schemas import TAGS"),
        ("shop/schemas.py", f"TAGS = {SCHEMA}", "ask.py", "from shop import schemas\nTAGS = schemas.TAGS"),
        ("schemas.ts", f"export const TAGS = {SCHEMA};", "web/ask.ts", 'import { TAGS } from "../schemas.js";'),
        ("src/schemas.ts", f"export const TAGS = {SCHEMA};", "web/ask.ts", 'import { TAGS } from "@/schemas";'),
        ("schemas/index.mjs", f"export default {SCHEMA};", "ask.mjs", 'import TAGS from "./schemas";'),
        ("schemas.cjs", f"module.exports = {{ TAGS: {SCHEMA} }};", "ask.cjs", 'const { TAGS } = require("./schemas");'),
    ],
)
def test_a_value_is_followed_into_the_module_that_defines_it_and_named_once(module, definition, user, opening):
    write(module, f"\n{definition}\n")
    for name in (user, user.replace("ask", "again")):
        write(name, f'{opening}\ntools = [{{"functionDeclarations": [{DECLARED % "TAGS"}]}}]\n')
    assert found() == [(module, 4, "array-without-items")]


def test_an_error_that_a_file_only_quotes_is_no_finding():
    write(
        "retry.py",
        '"""For gemini tools.\n\n400 Function call is missing a thought_signature\n"""\n# 429 RESOURCE_EXHAUSTED\n',
    )
    assert cli("doctor", ".").stdout == "✓ No findings.\n"


def test_what_was_not_read_is_named_and_a_key_is_never_repeated():
    key = "AIzaSyDUMMY" + "7" * 28
    write("half.py", f"import genai\nKEY = '{key}'\ndef broken(:\n")
    write("main.go", 'import "google.golang.org/genai"\nvar tools []*genai.Tool')
    Path("old.py").write_bytes(b"# caf\xe9")
    done = cli("doctor", ".", "--sarif", "d.sarif")
    for said in (
        "Line 3 could not be read as Python",
        "not parsed: main.go",
        "old.py was not read",
        "key-in-text · half.py:2",
    ):
        assert said in done.stdout
    assert key not in done.stdout + done.stderr + Path("d.sarif").read_text()


def test_a_folder_with_no_source_does_not_pass_and_the_input_is_never_overwritten():
    write("notes/a.txt", "gemini")
    assert "holds no source files" in cli("doctor", "notes", status=2).stderr
    assert "--force" in cli("doctor", "notes/a.txt", "--sarif", "notes/a.txt", status=2).stderr


def test_a_comment_makes_a_finding_a_hint():
    write("line.py", FAULTY.replace("config=v_config)", "config=v_config)  # playground: ignore"))
    write("file.py", f"# playground: ignore-file\n{FAULTY}")
    write("other.py", f"{FAULTY}# playground: ignore\n")
    assert found() == [("other.py", 8, "unknown-field")]
    assert len(playground.diagnose(Path())) == 3


def test_chat_completions_are_judged_only_if_they_go_to_gemini():
    stream = PROGRAMS["call-made-not-run: a chat stream"]
    write("ours.py", stream)
    write("theirs.py", stream.replace("gemini-3.8-flash", "gpt-5") + "# gemini-3.8-flash writes the titles\n")
    write("any.py", stream.replace('"gemini-3.8-flash"', "MODEL") + "# as on gemini\n")
    assert [file for file, _, _ in found()] == ["ours.py"]


def test_a_key_in_an_imported_module_is_never_repeated():
    key = "AIzaSyDUMMY" + "8" * 28
    write("names.py", f'TOOL = "{key} tool"\n')
    write("ask.py", 'from names import TOOL\ntools = [{"function_declarations": [{"name": TOOL}]}]\n')
    messages = [each.message for diagnosis in diagnose_file(".") for each in diagnosis.findings]
    assert "not a valid function name" in messages[0]
    assert key[:20] not in str(messages)


def test_sarif_takes_any_file_name_and_makes_no_link_of_a_text():
    finding = Finding(Severity.ERROR, "", "[x](http://y)", cause="unknown-field", file=os.fsdecode(b"caf\xe9.py"))
    (result,) = build_sarif([finding], "test")["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "caf%E9.py"
    assert result["message"]["text"].startswith("[x\\](")


def test_a_dict_that_only_looks_like_a_declaration_does_not_fail_the_build():
    write("routes.py", f"import genai\nMETHODS = [{DECLARED % SCHEMA}]\n")
    assert [(each.severity, each.cause) for each in playground.diagnose(Path())] == [("warning", "array-without-items")]


def test_findings_past_the_first_hundred_are_counted():
    send = "client.models.generate_content(model='m', config={'tools': [{'function_declarations': [%s]}]})\n"
    calls = "".join(send % (DECLARED % SCHEMA).replace('"tag"', f'"tag{n}"') for n in range(120))
    write("ask.py", "from google import genai\nclient = genai.Client()\n" + calls)
    findings = cli_json("doctor", ".", status=1)["findings"]
    assert len(findings) == 101
    assert findings[-1]["message"] == "Only the first 100 of 120 findings are listed."
