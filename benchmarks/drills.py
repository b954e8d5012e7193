"""The whole set of drills, against the time that the program itself takes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PLAYGROUND, Figure, wall_time
from tests.drill.support import planted
from tests.support import write

# Processor time leaves out the time in which the program waits for us.
_TIMED = ("bash", "-c", """TIMEFORMAT="%U %S"; { time "$@" 2>&1; } 2>>times.txt""", "bash")
_WITH_THE_SDK = '''
from google import genai

def check_stock(title: str) -> dict:
    """Count a book's copies."""
    return {"title": title, "copies": 3}

client = genai.Client()
chat = client.chats.create(model="gemini-3.8-flash", config={"tools": [check_stock]})
print(*(chunk.text for chunk in chat.send_message_stream("Any Dune?")), sep="")
'''


def drills_on(what: str, tool: str, *command: object) -> Figure:
    Path("times.txt").write_text("")
    calls = [word for title in ("Dune", "Emma") for word in ("--call", f'{tool}={{"title": "{title}"}}')]
    ours = wall_time(*PLAYGROUND, "drill", *calls, "--", *_TIMED, *command)
    own = sum(map(float, Path("times.txt").read_text().split()))
    return Figure(f"All drills on {what}, against its own time in them", ours, own, "s", 1.2)


def figures() -> Iterator[Figure]:
    yield drills_on("a google-genai program", "check_stock", sys.executable, write("drilled.py", _WITH_THE_SDK))
    yield drills_on("a program with no library", "reserve", *planted("stream"))
