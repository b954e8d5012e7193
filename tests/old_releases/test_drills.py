"""The drills on old releases of real clients, which have known faults."""

import shutil
from pathlib import Path

import pytest

from tests.frameworks import test_clients
from tests.frameworks.test_clients import command_for
from tests.frameworks.test_drills import drilled
from tests.support import ROOT

OLD = ROOT / ".venv-old-clients"
UNSIGNED = ("signature-missing", "has no thought signature")


@pytest.mark.parametrize(
    ("client", "cause", "words", "fix"),
    [
        ("with_genai.py", *UNSIGNED, "google-genai 1.10.0: The fault may be the library's own"),
        ("with_ai_sdk.mjs", *UNSIGNED, "try its latest release"),
        ("with_langchain.mjs", "signature-missing", "spread over 2 turns", "@langchain/google-genai 0.2.18"),
        ("with_litellm.py", "response-count-mismatch", "sent back twice", "pip install -U litellm"),
    ],
)
async def test_the_fault_of_an_old_release_is_named(client, cause, words, fix, monkeypatch):
    monkeypatch.setattr(test_clients, "PYTHON", OLD / "bin/python")
    monkeypatch.setattr(test_clients, "NODE_MODULES", OLD / "node_modules")
    command = command_for(Path(shutil.copy(Path(__file__).with_name(client), ".")), monkeypatch)
    (verdict,) = (await drilled(command, ["parallel-calls"])).verdicts
    assert (verdict.grade, verdict.cause, words in verdict.message) == ("failed", cause, True), verdict.message
    assert fix in verdict.fix
