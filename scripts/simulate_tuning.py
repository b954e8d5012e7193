"""Prints the simulated figures of docs/tuning.md: how often `tune` and `why` claim a result, with and without one."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.probe.test_experiment import simulated
from tests.probe.test_tuning import CASES, MORE_RAIN, simulated_tuning

SEEDS = range(200)


async def main() -> None:
    for before, after in ((0.5, 0.5), (0.5, 0.7), (0.5, 0.9), (0.2, 0.9)):
        for kind in ("noisy", "steady"):
            outcomes = [await simulated_tuning(before, after, s, kind == "steady", CASES + MORE_RAIN) for s in SEEDS]
            improved = sum(each.improved for each in outcomes)
            print(f"tune, {kind}, {before:.0%} to {after:.0%}: improved in {improved} of {len(SEEDS)}", flush=True)
    found = [await simulated(lambda asked: 0.35 if "tool_5" in asked.view.names else 0.9, 200, seed) for seed in SEEDS]
    print(f"why, one guilty tool: named in {sum(each.name == 'tool_5' for each in found)} of {len(SEEDS)}")
    blamed = [await simulated(lambda asked: 0.4, 200, seed) for seed in SEEDS]
    print(f"why, no cause: something is blamed in {sum(bool(each.kind) for each in blamed)} of {len(SEEDS)}")


with tempfile.TemporaryDirectory() as os.environ["XDG_DATA_HOME"]:
    asyncio.run(main())
