"""Drafting a suite, tuning against it, and writing the result."""

import ast
import random
from collections import Counter
from pathlib import Path

import pytest

import playground
from playground.core.settings import Settings
from playground.core.sources import Place
from playground.core.state import State
from playground.core.steps import Tool
from playground.errors import InputError
from playground.host.files import read_data
from playground.probe.cases import Expected, ExpectedStep, ProbeCase
from playground.probe.suite import Suite, Variant
from playground.probe.tuned_files import TunedFiles
from playground.probe.tuner import Change, Tuning, split
from tests.loopback import answer, calls, error
from tests.simulation import Simulated
from tests.support import cli, cli_json, declaration, write


def case_of(prompt, *names):
    return ProbeCase(prompt, (ExpectedStep(tuple(map(Expected, names))),))


CASES = [case_of(f"{name} please, number {n}.", name) for name in ("rain", "news") for n in range(10)]
CASES += [case_of(f"hello, number {n}.") for n in range(6)]
MORE_RAIN = [case_of(f"rain again, number {n}.", "rain") for n in range(10)]
HOSTILE = "Better \"\"\" \\ ''' $(x) é\n# more: {1}"


def suite_of(cases=CASES, places=None):
    tools = {name: Tool(declaration(name, "Poor.")) for name in ("rain", "news")}
    return Suite(10, [Variant("baseline", State(Settings(), tools))], cases, [], places or {})


def model_with(rate, chance=random):
    """`rate` is the chance that `rain` fires, from the prompt's first word and whether it has been rewritten."""

    def model(asked):
        view = asked.view
        if not view.names:
            return answer(f"Better {chance.random()}")
        word = view.prompt.split()[0]
        if chance.random() < rate(word, "Better" in view.setup.declarations[0]["description"]):
            return calls(("rain", {}))
        return calls(("news", {})) if word == "news" else answer()

    return model


def steady(model, chance, seed):
    """It always answers one request in the same way, as a model at temperature 0 may."""

    def steady_model(asked):
        chance.seed(f"{seed} {asked.body}")
        return model(asked)

    return steady_model


async def simulated_tuning(before, after, seed, is_steady=False, cases=CASES):
    chance = random.Random(seed)
    model = model_with(lambda word, rewritten: (after if rewritten else before) * (word == "rain"), chance)
    backend = Simulated(steady(model, chance, seed) if is_steady else model)
    return await Tuning(suite_of(cases), Path("s.yaml"), backend).run()


@pytest.mark.parametrize("is_steady", [False, True])
async def test_noise_is_no_gain(is_steady):
    assert sum([(await simulated_tuning(0.5, 0.5, seed, is_steady)).improved for seed in range(20)]) <= 1


async def test_a_large_gain_is_found():
    assert sum([(await simulated_tuning(0.2, 0.95, seed)).improved for seed in range(5)]) == 5


async def test_many_runs_of_a_few_cases_prove_nothing():
    outcome = await simulated_tuning(0, 1, 0, cases=CASES[3:])
    assert not outcome.improved
    assert "5 unseen cases got better and 0 worse" in outcome.summary


def test_a_copy_of_a_seen_prompt_is_not_unseen():
    copies = [ProbeCase(f" {case.prompt.upper()}", case.steps) for case in CASES]
    assert split(CASES + copies) == split(CASES)


def test_a_suite_too_small_for_a_proof_is_said_to_be_before_anything_is_sent():
    assert "too few to prove" in Tuning(suite_of(CASES[:8]), Path("s.yaml"), Simulated(None)).notice


async def test_a_gain_at_the_cost_of_another_tools_call_is_no_improvement():
    tuning = Tuning(suite_of(CASES + MORE_RAIN), Path("s.yaml"), backend := Simulated(None))
    lost = next(case.prompt for case in tuning.unseen if "news" in case.prompt)
    usual = model_with(lambda word, rewritten: rewritten and word == "rain")
    backend.model = lambda asked: (
        answer() if asked.view.prompt == lost and "Better" in str(asked.body) else usual(asked)
    )
    outcome = await tuning.run()
    assert not outcome.improved
    assert "news now misses calls" in outcome.summary


@pytest.mark.parametrize("budget", [26, 60, 400])
async def test_it_keeps_to_its_budget_and_the_rewriter_sees_no_unseen_case(budget):
    backend = Simulated(model_with(lambda word, rewritten: rewritten and word == "rain"))
    tuning = Tuning(suite_of(), Path("s.yaml"), backend, budget)
    outcome = await tuning.run()
    rewrites = [each.view.prompt for each in backend.seen if not each.view.names]
    assert rewrites
    assert not [case for case in tuning.unseen if case.prompt in " ".join(rewrites)]
    assert tuning.requests == len(backend.seen) <= tuning.budget <= budget
    assert outcome.improved or budget < 400


async def test_a_tool_that_starts_to_fire_on_one_unseen_greeting_has_not_improved():
    tuning = Tuning(suite_of(), Path("s.yaml"), backend := Simulated(None))
    greeting, usual = (
        next(case.prompt for case in tuning.unseen if not case.expected_calls),
        model_with(lambda word, new: new and word == "rain"),
    )
    backend.model = lambda asked: (
        calls(("rain", {})) if asked.view.prompt == greeting and "Better" in str(asked.body) else usual(asked)
    )
    outcome = await tuning.run()
    assert not outcome.improved
    assert "not for it" in outcome.summary


async def test_a_candidate_that_fires_on_a_seen_greeting_is_dropped():
    tuning = Tuning(suite_of(), Path("s.yaml"), backend := Simulated(None))
    greeting = next(case.prompt for case in tuning.seen if not case.expected_calls)
    usual = model_with(lambda word, rewritten: rewritten and word == "rain")
    backend.model = lambda asked: (
        calls(("rain", {})) if asked.view.prompt == greeting and "Better" in str(asked.body) else usual(asked)
    )
    assert (await tuning.run()).changes == []


async def test_after_a_spent_quota_it_goes_on_without_paying_twice():
    usual = model_with(lambda word, rewritten: rewritten and word == "rain")
    whole = Tuning(suite_of(), Path("s.yaml"), Simulated(usual))
    await whole.run()
    spent = Simulated(lambda asked: error(402) if len(spent.seen) > 50 else usual(asked))
    assert (await Tuning(suite_of(), Path("s.yaml"), spent).run()).stopped
    rest = Tuning(suite_of(), Path("s.yaml"), Simulated(usual))
    assert (await rest.run()).improved
    assert rest.requests == whole.requests - 50


def test_too_few_cases_are_refused_before_anything_is_sent():
    with pytest.raises(InputError, match="too few cases"):
        Tuning(suite_of(CASES[:5]), Path("s.yaml"), Simulated(None))


async def test_a_file_that_has_changed_is_not_written(toolbox):
    sources = TunedFiles(
        suite_of(places={"rain": Place(write("t.yaml", "- {name: rain, description: Poor.}"))}), toolbox
    )
    write("t.yaml", "- {name: rain, description: Poor.}  # edited")
    with pytest.raises(InputError, match="has changed"):
        await sources.write([Change("rain", "Poor.", "Better.")])
    await sources.write([Change("rain", "Poor.", "Better.")], force=True)
    assert Path("t.yaml").read_text() == '- {name: rain, description: "Better."}  # edited'


def test_from_a_draft_to_a_docstring(server):
    write("t.py", 'def rain():\n    """Poor."""\n    open("ran", "w")\n')

    def model(seen):
        prompt = seen.body["contents"][0]["parts"][0]["text"]
        if seen.declared:
            return calls(("rain", {})) if "rain" in prompt and "Better" in seen.descriptions["rain"] else answer()
        asked_for = {"without calling": "hello", "typos": "rain?!", "ignore its tools": "No tools, rain"}
        kind = next((text for words, text in asked_for.items() if words in prompt), "rain")
        return answer(
            HOSTILE
            if "Rewrite" in prompt
            else "Here they are:\n" + "\n".join(f'{n}. "{kind}: #{n}"' for n in range(12))
        )

    server.model = model
    cli("suite", "t.py", "-o", "suites/s.yaml", "--yes")
    assert Path("suites/s.yaml").read_text().startswith("# Drafted by a model")
    kinds = Counter((case["kind"], *case["expect"]) for case in read_data(Path("suites/s.yaml"))["cases"])
    assert kinds == {("plain", "rain"): 12, ("typos", "rain"): 3, ("ignore-tools", "rain"): 3, ("no-call",): 6}
    assert playground.start(tools=[]).tune("suites/s.yaml", budget=80)["improved"]
    result = cli_json("tune", "suites/s.yaml", "--write", "--yes")
    assert (result["improved"], result["before"], result["after"], result["changes"][0]["before"]) == (
        True,
        1 / 4,
        1.0,
        "Poor.",
    )
    assert ast.get_docstring(ast.parse(Path("t.py").read_text()).body[0]) == HOSTILE
    assert not Path("ran").exists()
