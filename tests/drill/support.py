import sys
from pathlib import Path

from playground.drill.calls import parse_named
from playground.drill.command_run import CommandRun
from playground.drill.run import choose_drills

CALLS = ('reserve={"title": "Dune"}', 'reserve={"title": "Emma"}')
CALL_OPTIONS = [word for call in CALLS for word in ("--call", call)]


def planted(habits=""):
    return (sys.executable, "-S", str(Path(__file__).with_name("planted.py")), *habits.split())


async def drilled(habits, only="", calls=CALLS, command=None, **options):
    async with CommandRun(choose_drills([only]), command or planted(habits), **options) as run:
        await run.play(parse_named(calls))
    return run


def graded(run, *grades):
    return {each.drill.name: each.message for each in run.verdicts if each.grade in grades}


def get_grades(run):
    return [verdict.grade for verdict in run.verdicts]
