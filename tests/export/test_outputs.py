"""An output replaces only an earlier output of the same kind."""

import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

import playground
from playground.errors import InputError
from playground.export import FORMATS
from playground.export.output_kinds import FORMAT_KINDS, TEST_RECORDING
from playground.host.junit import DRILL_REPORT, PROBE_REPORT, serialize_junit
from playground.host.outputs import Output, OutputKind, check_destination, write_outputs
from playground.host.secrets import REMOVED, remember
from playground.report.sarif import SARIF_REPORT
from playground.store.session_files import open_session
from tests.drill.support import CALL_OPTIONS, planted
from tests.loopback import answer, calls
from tests.support import ROOT, cli, request, write

NOTE = OutputKind("note")
CHAIN = "sessions/chain.jsonl"
TOOLS = 'def rain():\n    """Forecast the rain."""\n'
RELEASED_OUTPUTS = json.loads(Path(__file__).with_name("released_outputs.json").read_text())
USER_FILES = [
    "import sys\nprint(sys.argv)\n",
    '"""A Gemini tool loop that I wrote."""\n',
    "# My project\n\n# A Gemini function-calling session\n",
    "#!/bin/sh\ncurl localhost\n",
    '[{"name": "refund"}]\n',
    "- calls: [{name: refund}]\n",
    '{\n "nbformat": 4,\n "cells": [{"source": ["# My notebook\\n"]}]}',
    '<?xml version="1.0"?><testsuites><testsuite name="pytest" tests="1"/></testsuites>',
    '<testsuites>\n  <testsuite name="a" tests="1" failures="0" errors="0">\n    <testcase classname="a" name="b" time="1" />',
    '{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{"tool": {"driver": {"name": "ruff",',
    '{"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {"name": "my-app", "version": "1"}}]}]}',
    (ROOT / CHAIN).read_text(),
    b"\x89PNG\xff\xfe",
]
COMMANDS = {
    "export": ["export", CHAIN, "--format", "markdown", "-o", "out"],
    "drill": ["drill", "--junit", "out", "--call", "refund_course={}", "--", "touch", "started"],
    "probe": ["probe", "suite.yaml", "--yes", "--junit", "out"],
    "fix a request": ["doctor", "request.json", "--fix", "-o", "out"],
    "fix a session": ["doctor", CHAIN, "--fix", "-o", "out"],
    "doctor": ["doctor", CHAIN, "--sarif", "out"],
    "check": ["check", "tools.py", "--sarif", "out"],
    "suite": ["suite", "tools.py", "--yes", "-o", "out"],
}


@pytest.fixture
def project(server):
    write("tools.py", TOOLS + "open('started', 'w').close()")
    write("suite.yaml", json.dumps({"tools": ["tools.py"], "runs": 1, "cases": [{"prompt": "Hi", "expect": []}]}))
    write("request.json", json.dumps(request().body))
    server.model = lambda _: answer("Will it rain?")


@pytest.mark.parametrize("name", COMMANDS)
def test_command_refuses_a_user_file_before_any_work(project, server, name):
    write("out", "mine\n")
    stderr = cli(*COMMANDS[name], status=2).stderr
    assert "out: " in stderr
    assert "--force" in stderr
    assert Path("out").read_text() == "mine\n"
    assert not server.seen
    assert not Path("started").exists()


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "drill"])
def test_command_replaces_with_force_and_then_its_own_output(project, name):
    write("out", "mine\n")
    cli(*COMMANDS[name], "--force")
    assert "mine\n" not in Path("out").read_text()
    os.utime("out", (0, 0))
    cli(*COMMANDS[name])
    assert Path("out").stat().st_mtime > 0


def test_drill_replaces_with_force_and_then_its_own_report():
    write("out", "mine")
    for options in (["--force"], []):
        os.utime("out", (0, 0))
        cli("drill", "--only", "one-call", *CALL_OPTIONS, "--junit", "out", *options, "--", *planted())
        assert ElementTree.parse("out").find(".//testcase").get("name") == "one-call"
        assert Path("out").stat().st_mtime > 0


@pytest.mark.parametrize("content", USER_FILES, ids=range(len(USER_FILES)))
def test_no_kind_claims_a_user_file(content):
    path = Path(write("out", content))
    for kind in (*FORMAT_KINDS.values(), TEST_RECORDING, DRILL_REPORT, PROBE_REPORT, SARIF_REPORT):
        with pytest.raises(InputError, match="--force"):
            check_destination(path, kind)


@pytest.mark.parametrize("sample", RELEASED_OUTPUTS, ids=lambda sample: f"{sample['commit']}-{sample['format']}")
def test_released_export_is_replaced_only_by_its_own_format(sample):
    path = Path(write("out", sample["head"]))
    for form in FORMATS.keys() - {sample["format"]}:
        with pytest.raises(InputError, match="--force"):
            check_destination(path, FORMAT_KINDS[form])
    write_outputs([Output(path, FORMAT_KINDS[sample["format"]], "new")])
    assert path.read_text() == "new"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            PROBE_REPORT,
            (
                '<testsuites>\n  <testsuite name="baseline" tests="1" failures="1" errors="0">\n'
                '    <testcase classname="baseline" name="Hi">\n      <failure message="\x1b" />'
            ),
        ),
        (
            DRILL_REPORT,
            (
                '<testsuites>\n  <testsuite name="drills" tests="1" failures="0" errors="0" skipped="0">\n'
                '    <testcase classname="drills" name="parallel" />'
            ),
        ),
        (TEST_RECORDING, '{\n  "declared": [],\n  "calls": [],\n  "settings": [],\n  "turns": []\n}\n'),
    ],
)
def test_released_report_is_replaced(kind, text):
    write_outputs([Output(Path(write("out", text)), kind, "new")])
    assert Path("out").read_text() == "new"


@pytest.mark.parametrize("form", FORMATS)
def test_export_is_replaced_until_the_user_edits_it(form):
    with playground.open(CHAIN) as first, playground.open("sessions/never-fires.jsonl") as second:
        first.export(form, "out")
        assert second.export(form, "out") == Path("out").read_text()
        if form != "otlp":
            write("out", edited := Path("out").read_text() + "# mine\n")
            with pytest.raises(InputError, match="force=True"):
                first.export(form, "out")
            assert Path("out").read_text() == edited
        assert first.export(form, "out", force=True) == Path("out").read_text()


@pytest.mark.parametrize("form", FORMATS)
def test_export_in_another_checkout_is_recognized_if_it_has_a_header(form, monkeypatch):
    with playground.open(CHAIN) as first, playground.open("sessions/never-fires.jsonl") as second:
        first.export(form, "out")
        monkeypatch.setenv("XDG_DATA_HOME", str(Path("other").resolve()))
        if form in ("json", "script"):
            with pytest.raises(InputError, match="--force"):
                check_destination(Path("out"), FORMAT_KINDS[form])
            second = first  # an identical file may be replaced
        assert second.export(form, "out") == Path("out").read_text()


def test_refused_recording_leaves_every_file_unwritten():
    write("tests/test_it.recording.json", '{"mine": 1}')
    assert (
        "test_it.recording.json" in cli("export", CHAIN, "--format=pytest", "-o", "tests/test_it.py", status=2).stderr
    )
    assert os.listdir("tests") == ["test_it.recording.json"]


def test_edited_sample_copy_is_kept():
    write("sample_tools/weather.py", "mine")
    cli("export", CHAIN, "-o", "loop.py")
    assert Path("sample_tools/weather.py").read_text() == "mine"


def test_two_outputs_cannot_share_a_path(project, server):
    assert "two outputs" in cli(*COMMANDS["probe"], "--failures", "./out", "--force", status=2).stderr
    assert "not a session" in cli(*COMMANDS["probe"], "--failures", "tools.py", "--force", status=2).stderr
    assert not server.seen


def test_fixed_session_is_private_and_opens():
    cli(*COMMANDS["fix a session"])
    assert stat.S_IMODE(Path("out").stat().st_mode) == 0o600
    assert len(open_session(Path("out")).session.nodes) == len(open_session(Path(CHAIN)).session.nodes)


def test_replacement_keeps_the_mode_and_the_symbolic_link():
    Path(write("real/file", "old")).chmod(0o751)
    Path("link").symlink_to("real/file")
    remember("dummy-secret-123")
    write_outputs([Output(Path("link"), NOTE, "dummy-secret-123")], force=True)
    assert Path("link").is_symlink()
    assert Path("real/file").read_text() == REMOVED
    assert stat.S_IMODE(Path("real/file").stat().st_mode) == 0o751


def test_failed_write_leaves_every_file_intact(monkeypatch):
    paths, descriptors = [Path(write(f"out/{name}", "old")) for name in "ab"], []

    def fail_second_sync(descriptor):
        descriptors.append(descriptor)
        if len(descriptors) == 2:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_second_sync)
    with pytest.raises(InputError, match="No space"):
        write_outputs([Output(path, NOTE, "new") for path in paths], force=True)
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"a": "old", "b": "old"}


@pytest.mark.parametrize("name", ["directory", "file/out", "loop"])
def test_unwritable_destination_is_refused_even_with_force(name):
    write("file", "mine")
    Path("directory").mkdir()
    Path("loop").symlink_to("loop")
    with pytest.raises(InputError, match=name):
        check_destination(Path(name), NOTE, force=True)


def test_named_pipe_is_written_to():
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as executor:
        received = executor.submit(Path("pipe").read_text)
        write_outputs([Output(Path("pipe"), NOTE, "text")])
        assert received.result() == "text"


def test_redirected_stdout_is_appended_to_and_gets_a_self_contained_test():
    write("log", "before\n")
    command = [sys.executable, "-m", "playground", "export", CHAIN, "--format=pytest", "-o", "/dev/stdout"]
    with open("log", "a") as log:
        subprocess.run(command, stdout=log, check=True)
    assert Path("log").read_text().startswith('before\n"""Checks')
    assert "CALLS: list" in Path("log").read_text()


def test_probe_report_is_well_formed(project, server):
    text = "a\x1b\ufffe\uffff"
    case = {"prompt": text, "expect": ["rain"]}
    write("suite.json", json.dumps({"tools": ["tools.py"], "runs": 1, "cases": [case]}))
    server.model = lambda _: calls((text, {}))
    cli("probe", "suite.json", "--yes", "--junit", "out")
    assert ElementTree.parse("out").find(".//testcase").get("name") == r"a\u001b\ufffe\uffff"


def test_junit_escapes_invalid_characters_and_redacts_before_escaping():
    remember("dummy&secret<123")
    root = ElementTree.Element("testsuites", message="\x00\ud800\ufffe dummy&secret<123")
    root.text = "\x0b\uffff"
    parsed = ElementTree.fromstring(serialize_junit(root).encode())
    assert (parsed.get("message"), parsed.text) == (rf"\u0000\ud800\ufffe {REMOVED}", r"\u000b\uffff")


@pytest.mark.parametrize("form", ["python", "pytest", "notebook", "markdown", "html", "curl"])
def test_an_export_from_another_path_is_replaced_only_until_it_is_edited(form):
    text = cli("export", "sessions/chain.jsonl", "--format", form).stdout
    cli("export", "sessions/parallel.jsonl", "--format", form, "-o", write("copy", text.replace("\n", "\r\n")))
    cli("export", "sessions/parallel.jsonl", "--format", form, "-o", write("edited", f"{text}# Mine.\n"), status=2)
    assert Path("edited").read_text().endswith("# Mine.\n")
