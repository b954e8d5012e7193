"""What real frameworks record against `serve`, when they are set up as the manual says."""

import re
from pathlib import Path

import pytest

from playground.inputs.exchanges import import_text
from tests.frameworks.test_clients import command_for
from tests.support import ROOT, cli, write

SCRIPT = """
- {thought: I should look., calls: [{name: look, args: {city: Oslo}}]}
- error: 403
"""
RECORDER = '''
import json, logging, sys
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

def encoded(value):
    if isinstance(value, (list, tuple)):
        return {"arrayValue": {"values": [encoded(each) for each in value]}}
    return {"kvlistValue": {"values": pairs(value)}} if hasattr(value, "items") else {"stringValue": str(value)}

def pairs(values):
    return [{"key": key, "value": encoded(value)} for key, value in values.items()]

class Recorder(SpanProcessor):
    def on_end(self, span):
        written = {
            "spanId": f"{span.context.span_id:016x}",
            "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
            "startTimeUnixNano": str(span.start_time),
            "attributes": pairs(span.attributes),
            "status": {"code": span.status.status_code.value, "message": span.status.description},
        }
        with open("trace.jsonl", "a") as file:
            print(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [written]}]}]}), file=file)

logging.disable()
sys.excepthook = lambda *_: None
provider = TracerProvider()
provider.add_span_processor(Recorder())
trace.set_tracer_provider(provider)

def look(city: str) -> dict:
    """Look at a city."""
    return {"sky": "snow"}
'''
PROGRAMS = {
    "adk": """
import asyncio
from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
config = {"thinking_config": {"include_thoughts": True}}
agent = Agent(name="guide", model="gemini-3.8-flash", tools=[look], generate_content_config=config)
asyncio.run(InMemoryRunner(agent=agent).run_debug("Go"))
""",
    "pydantic-ai": """
from pydantic_ai import Agent
Agent.instrument_all()
settings = {"google_thinking_config": {"include_thoughts": True}}
Agent("google:gemini-3.8-flash", tools=[look], model_settings=settings).run_sync("Go")
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_its_thought_and_its_failed_request_are_imported(name, monkeypatch):
    for variable, value in re.findall(r"export ((?:OTEL|ADK)_\w+)=(\w+)", (ROOT / "docs/proxy.md").read_text()):
        monkeypatch.setenv(variable, value)
    command = command_for(Path(write("app.py", RECORDER + PROGRAMS[name])), monkeypatch)
    cli("serve", "--script", write("replies.yaml", SCRIPT), "--", *command, status=1)
    called, failed = import_text(Path("trace.jsonl").read_text())
    assert [piece.kind for piece in called.reply.reading.pieces] == ["thought", "call"]
    assert (failed.reply.status, failed.request.view.parts[-1].payload.value) == (403, {"sky": "snow"})
