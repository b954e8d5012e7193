"""Tools that came from a framework are exported in that framework's way, and give the same results there."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.export.running import assert_tidy, conversation
from tests.frameworks.test_frameworks import PROJECTS, PYTHON, SAMPLES, enter, samples
from tests.loopback import calls
from tests.processes import python
from tests.support import cli, cli_json, needs_shared

CASES = [
    ("clinic", "clinic.assistant", [("book", {"patient": {"name": name, "animal": "cat"}}) for name in ("Tom", "Kit")]),
    ("library", "library.agent", [("lend", {"isbn": "1"}), ("shelf", {"subject": "Art"})]),
    ("garage", "garage.agent", [("quote", {"job": "oil", "hours": 2}), ("note_car", {"plate": "A"})] * 2),
    ("bakery", "app/agent.py", [("price", {"lines": [{"loaf": "rye", "count": 2}]})]),
    ("others", "with_openai_agents", [("convert", {"amount": 2, "to": "GBP"})]),
    ("others", "with_llama_index", [("multiply", {"a": 4})]),
    ("others", "with_smolagents", [("distance", {"start": "a"}), ("shout", {"text": "hi"})]),
    ("others", "with_fastmcp", [("high_tide", {"port": "Cobh"}), ("flood", {})]),
]


def assert_exports_work(spec, named, server, monkeypatch, *options):
    server.play(calls(*named))
    ran = cli_json("run", "Hello", "--tools", spec, "--python", PYTHON, "--save", "s.jsonl", *options)
    sent = conversation(server)
    cli("export", "s.jsonl", "-o", "loop.py")
    cli("export", "s.jsonl", "-o", "test_loop.py", "--format", "pytest")
    assert "As recorded" not in Path("loop.py").read_text()
    server.play(calls(*named))
    done = subprocess.run([PYTHON, "loop.py"], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert conversation(server) == sent
    assert_tidy("loop.py", "test_loop.py")
    monkeypatch.setenv("RUN_WRITES", "1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)  # for the `playground` command
    done = subprocess.run([PYTHON, "-m", "pytest", "-q", "test_loop.py"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    done = python(
        "-m", "mypy", "--python-executable", PYTHON, "--follow-imports=skip", "--ignore-missing-imports", "loop.py"
    )
    assert done.returncode == 0, done.stdout
    return [each["response"] for each in ran["calls"]]


@pytest.mark.parametrize(("project", "spec", "named"), CASES, ids=[each[1] for each in CASES])
def test_our_own_projects(project, spec, named, server, monkeypatch):
    enter(PROJECTS / project, monkeypatch)
    assert_exports_work(spec, named, server, monkeypatch)


@needs_shared
@pytest.mark.parametrize(
    "file", [name for name, expected in samples().items() if expected["call"] and name.endswith(".py")]
)
def test_the_shared_samples(file, server, monkeypatch):
    enter(SAMPLES, monkeypatch)
    call = samples()[file]["call"]
    assert_exports_work(file, [(call["name"], call["args"])], server, monkeypatch)


WITH_A_KEY = {
    "langchain": """
from typing import Annotated
from langchain_core.tools import InjectedToolArg, tool
INJECTED = ["idempotency_key"]
@tool
def pay(amount: int, idempotency_key: Annotated[str, InjectedToolArg]) -> dict:
    "Pays."
    return {"key": idempotency_key, "rows": list(range(900))}
""",
    "adk": """
from google.adk.agents import LlmAgent
INJECTED = ["idempotency_key"]
def pay(amount: int, idempotency_key: str) -> dict:
    '''Pays.

    Args:
        idempotency_key: Unique.
    '''
    return {"key": idempotency_key, "rows": list(range(900))}
root_agent = LlmAgent(name="bank", model="gemini-3.8-flash", tools=[pay])
""",
}


@pytest.mark.parametrize("framework", WITH_A_KEY)
def test_an_idempotency_key_and_a_summary(framework, server, monkeypatch):
    Path("bank.py").write_text(WITH_A_KEY[framework])
    assert_exports_work(
        "bank.py", [("pay", {"amount": 1})], server, monkeypatch, "--oversize=summarize", "--max-result-kb=1"
    )
    assert b"idempotency" not in server.seen[0].raw
    assert cli_json("show", "s.jsonl")["calls"][0]["idempotency_key"].encode() in server.seen[1].raw
