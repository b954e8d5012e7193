import asyncio
import itertools
import threading
from pathlib import Path

import pytest

from playground.backends.backend import Backend
from playground.backends.connection import connect
from playground.core.kinds import Service
from playground.dialects.requests import build_request
from playground.errors import InputError
from playground.probe.maths import differ, wilson
from playground.probe.stats import statistics
from playground.probe.suite import read_suite
from playground.probe.suite_edits import add_case
from playground.probe.suite_run import SuiteRun
from playground.probe.suite_settings import SettingsAround
from playground.tools.toolbox import Toolbox
from tests.loopback import answer, calls, error, retry_after
from tests.support import play, received, started

SUITE = """tools: [sample:weather.py]
runs: 10
variants:
  - name: baseline
  - name: sharper
    descriptions: {get_weather: Sharp.}
cases:
  - prompt: Coat in Zürich?  # a comment
    expect: [{name: get_weather, args: {city: Oslo}}]

  - prompt: Tell me a joke
    expect: []
"""
PATH = Path("suite.yaml")


async def read(text=SUITE, path=PATH):
    if text:
        path.write_bytes(text.encode())
    async with Toolbox() as toolbox:
        return await read_suite(path, toolbox, SettingsAround({}, {}))


def sharp_model(seen):
    if b"joke" in seen.raw:
        return answer()
    return calls(("get_weather", {"city": "Oslo"}) if b"Sharp." in seen.raw else ("get_forecast", {"city": 1}))


async def run_suite():
    run = SuiteRun(await read(), PATH, Backend(connect()))
    await run.run()
    return run


def test_intervals_match_published_values():
    assert wilson(15, 20) == pytest.approx((0.5313, 0.8881), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert differ((5, 20), (15, 20))
    assert not differ((12, 20), (15, 20))


async def test_rates_precision_recall_and_confusion(server):
    server.model = sharp_model
    run = await run_suite()
    baseline, sharper = run.as_json()["variants"]
    assert [case["passed"] for variant in (baseline, sharper) for case in variant["cases"]] == [0, 10, 10, 10]
    assert baseline["functions"] == {
        "get_weather": {"precision": None, "recall": 0},
        "get_forecast": {"precision": 0, "recall": None},
    }
    assert baseline["confused"] == [{"expected": "get_weather", "called": "get_forecast", "runs": 10}]
    assert (baseline["validation_failures"], sharper["better_cases"], len(server.seen)) == (10, 1, 40)
    assert run.junit(0.9).count("<failure") == 1
    assert len(list(run.failed_runs())) == 10


async def test_failures_are_errors_and_a_429_is_sent_again(server):
    server.model = sharp_model
    server.play(error(500), error(429, details=[retry_after(0.05)]))
    first = (await run_suite()).as_json()["variants"][0]["cases"][0]
    assert (first["runs"], first["errors"], len(server.seen)) == (10, 1, 41)
    assert first["interval"] == wilson(0, 9)


async def test_eight_run_at_a_time(server):
    barrier, inside, most = threading.Barrier(8), [], []

    def model(seen):
        inside.append(1)
        most.append(len(inside))
        barrier.wait(10)
        inside.pop()
        return answer()

    server.model = model
    await run_suite()
    assert max(most) == 8


async def test_an_interrupted_run_resumes_and_a_finished_one_starts_afresh(server):
    run = SuiteRun(await read(), PATH, Backend(connect()))
    running = asyncio.create_task(run.run())
    run.on_progress = lambda: run.requests == 15 and running.cancel()
    await asyncio.wait([running])
    server.play()
    resumed = await run_suite()
    assert resumed.resumed == run.requests >= 15
    assert resumed.sampler.sent == 40 - run.requests
    assert (await run_suite()).resumed == 0


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("runs: 10", "runs: many", "runs: expected a whole number"),
        ("expect: []", "expct: []", "cases[1]: unknown key 'expct'. Did you mean expect?"),
        ("expect: []", "expect: [get_wether]", "cases[1]: expect: get_wether is not declared"),
        ("{get_weather: Sharp.}", "{nope: x}", "variants[1]: descriptions: nope"),
        (
            "name: baseline",
            "{name: a, mode: sometimes}",
            "variants[0]: mode: invalid value 'SOMETIMES'. Expected one of",
        ),
        ("sample:weather.py", "gone.py", "tools: gone.py: no such file"),
        ("runs: 10", "runs: [", "line"),
    ],
)
async def test_a_bad_suite_names_its_file_place_and_cause(old, new, said):
    with pytest.raises(InputError, match=r"^suite\.yaml: ") as caught:
        await read(SUITE.replace(old, new))
    assert said in str(caught.value)


async def test_a_suite_reads_the_same_however_it_was_saved():
    assert (await read("\ufeff\r\n" + SUITE.replace("\n", "\r\n"))).cases == (await read()).cases


async def test_the_shipped_suite_has_twenty_prompts():
    suite = await read("", Path("sample_tools/suites/tools.yaml"))
    assert len(suite.cases) == 20
    assert any(not case.expected_calls for case in suite.cases)


async def test_any_step_can_be_added_and_comments_stay():
    session = started(system="Be brief.")
    play(session, "read", {}, {"a": 1})
    add_case(Path("new.yaml"), session.state, {"expect": ["write"]})
    suite = await read("", Path("new.yaml"))
    assert suite.variants[0].request(suite.cases[0]).body == build_request(session.state).body
    PATH.write_text(SUITE)
    add_case(PATH, started("New").state, {"expect": []})
    assert (await read("")).cases[2].prompt == "New"
    assert "# a comment" in PATH.read_text()


def test_stats_keep_simulated_runs_apart_and_flag_a_jump():
    def session(model, turns, backend=Service.DEVELOPER):
        made = started(max_turns=0)
        for n in range(turns):
            play(made, "write", {"n": n}, {})
        made.append(received(answer() | {"modelVersion": model}, backend=backend, seconds=1.0))
        return made

    kinds = [("steady", 1), ("jumpy", 4), ("steady", 9, Service.OFFLINE)]
    stats = statistics(session(*kind) for kind in itertools.chain(*[kinds] * 5))
    jumpy, steady, simulated = stats["models"]
    assert (steady["runs"], steady["average_calls"], steady["flags"], steady["tokens"]) == (5, 1, [], 150)
    assert "from 1.0 to 4.0" in jumpy["flags"][0]
    assert simulated["simulated"]
    assert jumpy["functions"] == {"write": 20}
    checks = {check["label"]: check for check in stats["readiness"]}
    assert checks["Every tool has fired"]["evidence"] == "never: read"
    assert checks["No call failed validation"]["passed"]
