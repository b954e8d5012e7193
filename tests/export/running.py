"""Running exports, and comparing what they send with what a session sent."""

import base64
import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

from playground.core.kinds import Service
from playground.core.loop import Halt
from playground.core.schema import camel
from playground.core.steps import Declare, Edit, Media, Result, Tool
from playground.dialects.injection import injected_failure, injected_reply, parse_calls
from tests.loopback import answer, calls
from tests.processes import python
from tests.support import PNG, declaration

HOSTILE = "\"\"\" ''' \\ \\n\n$(touch pwned) `touch pwned` ${x} {{ 7 }}\nEND_OF_REQUEST\n# cell\n{0} é \u202e \x1b[2J"
TOOLS = f"""
import datetime, enum
from typing import TypedDict
READ_ONLY = ["look"]
class Size(enum.Enum):
    S = "s"
class Order(TypedDict):
    size: Size
async def look(text: str): return {{"echo": text, "at": datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC)}}
def order(what: Order): return what["size"].name
def fail(): raise KeyError("nope")
def chart(): return {PNG!r}
"""
REPLIES = [
    calls(
        ("look", {"text": "one"}), ("order", {"what": {"size": "s"}}), ("a.b-c", {}), ("class", {}), ("look", {"x": 1})
    ),
    calls(("fail", {}), ("chart", {}), ("look", {"text": "edited later"})),
    answer(HOSTILE),
    *[calls(("look", {"text": "again"}))] * 6,
    answer("Wrapped."),
]
BACKENDS = [
    {},
    {"vertex": True},
    {"api": "interactions"},
    {"api": "interactions", "stateful": True, "vertex": True},
    {"api": "openai"},
]
_USERS_OWN = ("args", "arguments", "response", "result", "parametersJsonSchema", "parameters", "labels")
_NO_PLAYGROUND = (
    "import os, runpy, sys; sys.modules['playground'] = None; sys.argv = sys.argv[1:];"
    "sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0])); runpy.run_path(sys.argv[0], run_name='__main__')"
)


async def eventful(engine, server):
    """A session with an edit, fakes, a rejection, injections, a change of settings and both ways past a rule."""
    session, api = engine.session, engine.state.settings.api
    session.append(Declare((Tool(declaration("a.b-c", HOSTILE), fake={"fake": HOSTILE}), Tool(declaration("class")))))
    session.configure({"mode": "ANY", "once": True, "system": HOSTILE * 3})
    server.play(*REPLIES)
    engine.loop.prompt(HOSTILE, (Media("image/png", "AAAA"),))
    await engine.loop.send()
    session.append(Edit(0, {"text": HOSTILE}))
    session.append(Result(3, {"error": "Rejected."}, "rejected"))
    for _ in range(2):
        for call in engine.state.turn.waiting:
            engine.calls.approve(call)
        await engine.runner.run_approved()
        if len(server.seen) == 1:
            await engine.loop.send()
    session.append(Result(2, {"mine": 1}, "edited"))
    engine.calls.receive(injected_failure(api, Service.DEVELOPER, "429 rate limit"))
    engine.calls.receive(
        injected_reply(api, Service.DEVELOPER, calls=parse_calls({"name": "look", "args": {"text": "injected"}}))
    )
    await engine.loop.finish()
    session.configure({"model": "gemini-3.5-flash", "max_output": 900})
    engine.loop.prompt("Second")
    await engine.loop.keep_going()
    assert isinstance(engine.action, Halt)
    engine.loop.choose("go-on")
    assert (await engine.loop.finish()).reason == "repeat"
    return conversation(server)


def conversation(server, streaming=True):
    """The requests, as the server understands them."""
    return [
        (
            seen.path if streaming else seen.path.partition(":")[0],
            _meaning(seen.body | {"stream": {}, "stream_options": {}}),
        )
        for seen in server.seen
    ]


def _meaning(value, key=""):
    """The SDK writes some keys in snake_case, bytes in the other base64 alphabet, and an empty config as {}."""
    if key in _USERS_OWN:
        return value
    if key in ("thoughtSignature", "data"):
        return base64.urlsafe_b64decode(value.replace("+", "-").replace("/", "_"))
    if isinstance(value, dict):
        pairs = ((camel(name), item) for name, item in value.items())
        return {
            name: _meaning(item, name)
            for name, item in pairs
            if item or name not in ("stream", "streamOptions", "generationConfig")
        }
    return [*map(_meaning, value)] if isinstance(value, list) else value


def without_key():
    return {name: value for name, value in os.environ.items() if name != "GEMINI_API_KEY"}


def run_script(*arguments, **options):
    done = python("-c", _NO_PLAYGROUND, *arguments, **options)
    assert done.returncode == 0, done.stderr
    assert not Path("pwned").exists()
    return done.stdout


def run_here(script, *arguments, in_a_loop=False):
    """In this process, which saves importing the SDK again. The project's modules are forgotten afterwards."""
    here, script = str(Path.cwd()), Path(script).resolve()
    with (
        mock.patch.object(sys, "path", [str(script.parent), *sys.path]),
        mock.patch.object(sys, "argv", [str(script), *arguments]),
        mock.patch("typing.TypedDict", sys.modules["typing"].TypedDict),
    ):
        try:
            run = partial(runpy.run_path, str(script), run_name="__main__")
            with ThreadPoolExecutor() as thread:  # the test's own thread has an event loop running
                run() if in_a_loop else thread.submit(run).result()
        finally:
            for name, module in list(sys.modules.items()):
                if here in str(vars(module).get("__file__") or vars(module).get("__path__")):
                    del sys.modules[name]
    assert not Path("pwned").exists()


def assert_tidy(*names):
    for command in (["check"], ["format", "--check"]):
        done = python("-m", "ruff", *command, "--isolated", "--no-cache", *names)
        assert done.returncode == 0, done.stdout
