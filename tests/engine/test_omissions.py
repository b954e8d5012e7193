"""Notes on the parts of a result that the model does not get."""

import sys

import pytest

from playground.core.steps import Note
from tests.loopback import calls
from tests.support import ROOT


@pytest.mark.parametrize(("api", "expected_count"), [("generate", 0), ("openai", 1)])
async def test_media_that_the_api_cannot_send_gets_a_note(server, make_engine, api, expected_count):
    server.play(calls(("note_colour", {})))
    engine = await make_engine(mcp=(f"{sys.executable} {ROOT / 'sample_tools/servers/notes.py'}",), api=api)
    engine.loop.prompt("Show the colour")
    await engine.loop.finish()
    notes = [node.step.text for node in engine.session.nodes if isinstance(node.step, Note)]
    assert sum("does not get the media in the result of note_colour" in note for note in notes) == expected_count
