"""Builders that many tests share."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from playground.core.loop import next_action
from playground.core.session import Session
from playground.core.steps import Declare, Prompt, Reply, Result, Tool
from playground.dialects import with_reading
from playground.dialects.requests import Request
from playground.doctor.diagnosis import judge
from playground.doctor.evidence import Given
from playground.inputs import evidence_in_file, evidence_in_text
from tests import loopback
from tests.processes import python

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
KEY = "dummy-key-for-tests"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4
LOOPBACK_ONLY = """
import sys
def guard(event, arguments):
    host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0] if event == "socket.connect" else "127.0.0.1"
    if host not in ("127.0.0.1", b"127.0.0.1"):
        raise SystemExit(f"refused {host}")
sys.addaudithook(guard)
"""
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="it needs the third-party recordings and samples in ../shared"
)


def declaration(name="get_weather", description="Current weather for one city.", **properties):
    properties = properties or {"city": {"type": "string", "description": "The city's name."}}
    return {
        "name": name,
        "description": description,
        "parametersJsonSchema": {"type": "object", "properties": properties},
    }


def received(body, api="generate", **fields):
    status = body["error"]["code"] if "error" in body else 200
    return with_reading(Reply(api, body=body, **{"status": status, **fields}))


def started(prompt="Weather?", **settings):
    """A session with the tools `read` and `write`, whose prompt waits to be sent."""
    session = Session()
    session.configure(settings)
    session.append(Declare((Tool(declaration("read"), read_only=True), Tool(declaration("write")))))
    session.append(Prompt(prompt))
    return session


def play(session, name, args, response=None):
    """One turn with one call. Returns what the loop would have done before the result."""
    session.append(received(loopback.calls((name, args))))
    action = next_action(session.state)
    if response is not None:
        session.append(Result(0, response))
    return action


def user(text):
    return {"role": "user", "parts": [{"text": text}]}


def model_calls(*named):
    return loopback.calls(*named)["candidates"][0]["content"]


def results(*named, role="user"):
    parts = [
        {"functionResponse": {"id": f"c{n}", "name": name, "response": value}} for n, (name, value) in enumerate(named)
    ]
    return {"role": role, "parts": parts}


def request(*contents, model="gemini-3.8-flash", declarations=None, **fields):
    tools = [{"functionDeclarations": declarations or [declaration()]}]
    return Request(
        "generate", model, {"contents": list(contents) or [user("Weather in Oslo?")], "tools": tools, **fields}
    )


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def cli(*arguments, status=0, run=python, **options):
    done = run("-m", "playground", *arguments, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def diagnose_text(text):
    return judge(evidence_in_text(text, Given()))


def diagnose_file(path):
    return judge(evidence_in_file(Path(path), Given()))


def conversations():
    return sorted(path for folder in ("pydantic-ai", "rig") for path in (SHARED / "recordings" / folder).glob("*.json"))


def exchanges():
    for path in conversations():
        yield from ((path.name, exchange) for exchange in json.loads(path.read_text())["exchanges"])


def is_alive(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return bool(re.match(r"\s*[^Z\s]", status))


async def until(condition):
    async with asyncio.timeout(10):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


def desk_app(*replacement):
    """Copies the program here, or with a `replacement` edits the copy. Returns its command."""
    source = Path("desk_app.py") if replacement else ROOT / "tests/fixtures/desk_app.py"
    assert not replacement or replacement[0] in source.read_text()
    write("desk_app.py", source.read_text().replace(*replacement or ("", "")))
    return (sys.executable, "desk_app.py")


def desk_model(seen):
    """Calls the tool that the prompt's first word names, and then answers."""
    text = seen.body["contents"][-1]["parts"][0].get("text")
    return loopback.calls((f"{text.split()[0].lower()}_course", {})) if text else loopback.answer("All done.")
