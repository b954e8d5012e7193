"""Plays each scenario on the offline stand-in, and saves it in sessions/."""

import asyncio
from pathlib import Path

from playground.core.session import Session
from playground.emulator.scenarios import SCENARIOS, Scenario
from playground.engine import Engine
from playground.launch import Launch
from playground.store.saver import save_whole

FOLDER = Path(__file__).parent.parent / "sessions"


async def play(scenario: Scenario) -> Session:
    async with Engine(Session(), Launch().or_samples()) as engine:
        await engine.start()
        engine.session.configure(scenario.settings)
        engine.loop.prompt(scenario.prompt)
        # The write is left waiting, which is the point of that example.
        await (engine.loop.keep_going() if scenario.name == "write" else engine.loop.finish())
    return engine.session


for each in SCENARIOS:
    path = FOLDER / f"{each.name}.jsonl"
    path.unlink(missing_ok=True)
    save_whole(asyncio.run(play(each)), path).chmod(0o644)
    # A tool's traceback names its file in full.
    path.write_text(path.read_text().replace(f"{FOLDER.resolve().parent}/", ""))
    path.with_name(f".{path.name}.lock").unlink(missing_ok=True)
