import random

import pytest

from playground.backends.backend import Backend
from playground.backends.connection import Connection, connect
from playground.errors import InputError
from playground.probe.experiment import Experiment
from tests.loopback import answer, calls, error
from tests.simulation import Simulated
from tests.support import declaration, request, user

FIRES = calls(("get_weather", {}))
SYSTEM = "Be kind. Be brief. Answer from memory. Use metric units."
SAID = user("Noted.") | {"role": "model"}


def crowded(tools=8):
    history = [user("Hello"), SAID, user("No more lookups"), SAID, user("Thanks"), SAID, user("Weather in Oslo?")]
    declarations = [declaration(), *(declaration(f"tool_{n}", "Something else.") for n in range(tools - 1))]
    return request(*history, declarations=declarations).with_setup(system=SYSTEM, max_output=50)


async def why(server, model, asked=None, **options):
    server.model = model
    experiment = Experiment(asked or crowded(), Backend(connect()), **{"expected": "get_weather", **options})
    result = experiment.as_json(await experiment.run())
    assert (
        result["requests"] == len(server.seen) == sum(trial["runs"] for trial in result["trials"]) <= experiment.budget
    )
    return result


@pytest.mark.parametrize(
    ("blocked", "kind", "name"),
    [
        (lambda seen: "tool_5" in seen.declared, "tool", "tool_5"),
        (lambda seen: b"from memory" in seen.raw, "system", "Answer from memory."),
        (lambda seen: b"No more lookups" in seen.raw, "history", "contents[2] to [3]"),
        (lambda seen: seen.body["generationConfig"]["maxOutputTokens"] < 100, "setting", "maxOutputTokens"),
        (lambda seen: True, "mode", "ANY"),
    ],
)
async def test_a_planted_cause_is_found_although_forcing_always_works(server, blocked, kind, name):
    result = await why(server, lambda seen: answer() if blocked(seen) and seen.mode != "ANY" else FIRES)
    assert result["culprit"] == {"kind": kind, "name": name}


async def test_mode_none_is_found(server):
    result = await why(
        server, lambda seen: answer() if seen.mode == "NONE" else FIRES, request().with_setup(mode="NONE")
    )
    assert result["culprit"] == {"kind": "mode", "name": "NONE"}


@pytest.mark.parametrize("guilty", [0, 37, 62])
async def test_one_refused_tool_among_64_takes_at_most_20_requests(server, guilty):
    refusal = error(400, "Request contains an invalid argument.")
    result = await why(
        server, lambda seen: refusal if f"tool_{guilty}" in seen.declared else answer(), crowded(64), expected=""
    )
    assert result["culprit"] == {"kind": "tool", "name": f"tool_{guilty}"}


@pytest.mark.parametrize("tools", [1, 8])
@pytest.mark.parametrize(
    ("mark", "culprit"), [(b'"ANY"', ("mode", "ANY")), (b"maxOutputTokens", ("setting", "maxOutputTokens"))]
)
async def test_a_refused_setting_is_not_blamed_on_the_tools(server, tools, mark, culprit):
    refusing = lambda seen: error(400) if mark in seen.raw and seen.declared else answer()  # noqa: E731
    result = await why(server, refusing, crowded(tools).with_setup(mode="ANY"))
    assert tuple(result["culprit"].values()) == culprit


async def test_two_causes_that_hide_each_other(server):
    asked = request().with_setup(mode="NONE", system="No.")
    result = await why(server, lambda seen: answer() if seen.mode == "NONE" or b"No." in seen.raw else FIRES, asked)
    assert "use mode AUTO, and remove the system instruction" in result["summary"]


async def test_a_refused_turn_is_found(server):
    result = await why(server, lambda seen: error(400) if b"Thanks" in seen.raw else answer())
    assert result["culprit"] == {"kind": "history", "name": "contents[4] to [5]"}


@pytest.mark.parametrize(
    "model", [lambda seen: answer(), lambda seen: FIRES, lambda seen: error(400), lambda seen: error(403)]
)
async def test_with_no_cause_it_is_inconclusive(server, model):
    result = await why(server, model)
    assert result["culprit"] is None
    assert result["summary"].startswith("Inconclusive")


async def simulated(rate_of, budget, seed):
    chance = random.Random(seed)
    backend = Simulated(lambda asked: FIRES if chance.random() < rate_of(asked) else answer())
    verdict = await Experiment(crowded(), backend, "get_weather", budget).run()
    assert len(backend.seen) <= budget
    return verdict


@pytest.mark.parametrize("budget", [20, 200])
async def test_noise_alone_rarely_gets_the_blame(budget):
    verdicts = [await simulated(lambda asked: 0.4, budget, seed) for seed in range(20)]
    assert sum(bool(each.kind) for each in verdicts) <= 1
    assert any("no cause proved" in each.summary for each in verdicts)


async def test_a_noisy_cause_is_mostly_found():
    verdicts = [await simulated(lambda asked: 0.05 if asked.view.system else 0.9, 20, seed) for seed in range(20)]
    assert sum(each.kind == "system" for each in verdicts) >= 15


async def test_a_tool_that_makes_a_call_intermittent_is_named():
    verdicts = [
        await simulated(lambda asked: 0.35 if "tool_5" in asked.view.names else 0.9, 200, seed) for seed in range(20)
    ]
    assert sum(each.name == "tool_5" for each in verdicts) >= 16


async def test_it_stops_at_the_budget(server):
    assert "budget" in (await why(server, lambda seen: answer(), budget=3))["summary"]


def test_it_refuses_the_stand_in():
    with pytest.raises(InputError, match="prove nothing"):
        Experiment(request(), Backend(Connection()))
