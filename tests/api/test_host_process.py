"""The Python API is a guest in its caller's process."""

from tests.loopback import answer, calls
from tests.processes import fresh_python, python
from tests.support import write

STATE = """
import gc, logging, playground

def state():
    levels = {name: logging.getLogger(name).level for name in ("", "google_genai", "uvicorn.error")}
    return gc.isenabled(), gc.get_freeze_count(), levels, list(logging.getLogger().handlers)

gc.disable()
before = state()
playground.open(playground.start(offline=True).run("Hello").save("s.jsonl"))
from playground.api.emulated_gemini import in_geminis_place, replaying
with in_geminis_place(replaying("s.jsonl", strict=False), {}.__setitem__):
    pass
assert state() == before, (before, state())
"""

FORKING = """
import gc, os, signal, playground

async def wave() -> str:
    return "hi"

def works(session):
    session.run("Go")
    return [call.response for call in session.calls[-2:]] == [{"output": "paid"}, {"output": "hi"}]

signal.alarm(30)
session = playground.start(tools=["shop.py", wave])
assert works(session)
if not (child := os.fork()):
    signal.alarm(30)
    is_fine = works(session) and works(playground.start(tools=["shop.py", wave]))
    session.close(), gc.collect()
    os._exit(0 if is_fine else 1)
assert os.waitpid(child, 0)[1] == 0
assert works(session)
"""


def test_the_collector_and_the_loggers_are_left_as_they_were():
    done = fresh_python(write("host.py", STATE))
    assert done.returncode == 0, done.stderr


def test_a_session_works_on_both_sides_of_a_fork(server):
    write("shop.py", "def refund() -> str: return 'paid'")
    server.play(*[calls(("refund", {}), ("wave", {})), answer("Done.")] * 4)
    done = python(write("host.py", FORKING))
    assert done.returncode == 0, done.stderr
