"""Cases that expect a sequence of replies."""

import json
from pathlib import Path

import pytest

from playground.core.kinds import Outcome
from playground.core.session import Session, replies_of, turns_of
from playground.core.steps import Declare, Result, Tool
from playground.dialects.requests import build_request
from playground.errors import InputError
from playground.host.files import read_data
from playground.probe.suite import outline_of, read_suite
from playground.probe.suite_edits import add_case, whole_run, why_no_whole_run
from playground.probe.suite_run import SuiteRun, add_run
from playground.probe.suite_settings import SettingsAround
from playground.probe.tuner import Tuning
from playground.report.lines import plain
from playground.report.measures import suite_items
from playground.tools.toolbox import Toolbox
from tests.loopback import SIGNATURE, answer, calls, error, reply
from tests.simulation import Simulated
from tests.support import cli, cli_json, declaration, play, received, started, write
from tests.ui import driver

PATH = Path("suite.json")
TOOLS = [
    declaration("find_order", "Finds.", email={"type": "string"}),
    declaration("refund", "Poor.", order_id={"type": "integer"}),
]
CASE = {
    "prompt": "Refund my order",
    "fake": {"find_order": {"order_id": 1042}, "refund": "done"},
    "steps": [["find_order"], [{"name": "refund", "args": {"order_id": 1042}}], []],
}
FIND, REFUND = calls(("find_order", {"email": "a"})), calls(("refund", {"order_id": 1042}))


async def read(*cases, **fields):
    write(PATH, json.dumps({"declarations": TOOLS, "runs": 1, "cases": cases or [CASE]} | fields))
    async with Toolbox() as toolbox:
        return await read_suite(PATH, toolbox, SettingsAround({}, {}))


def by_step(*replies):
    return lambda asked: replies[len(asked.history) // 2]


async def probed(model, *cases, **fields):
    backend = Simulated(model)
    run = SuiteRun(await read(*cases, **fields), PATH, backend)
    await run.run()
    return run, backend.seen


async def test_each_reply_goes_back_untouched_with_its_fakes():
    run, seen = await probed(by_step(FIND, REFUND, answer()))
    assert run.as_json()["variants"][0]["rate"] == 1
    _, called, found, _, refunded = seen[2].history
    assert called["parts"][0]["thoughtSignature"] == SIGNATURE
    assert found["parts"] == [{"functionResponse": {"id": "c0", "name": "find_order", "response": {"order_id": 1042}}}]
    assert refunded["parts"][0]["functionResponse"]["response"] == {"output": "done"}


@pytest.mark.parametrize(
    ("replies", "how", "detail"),
    [
        ([answer()], "no-call", "made no call"),
        ([FIND, answer()], "stopped-early", "stopped early"),
        ([FIND, FIND], "repeated", "repeated an earlier call to find_order"),
        ([FIND, REFUND, REFUND], "repeated", "repeated an earlier call to refund"),
        ([FIND, calls(*[("refund", {"order_id": 1042})] * 2)], "repeated", "refund more often than expected"),
        ([calls(("find_order", {}), ("find_order", {"email": "b"}))], "repeated", "more often than expected"),
        ([REFUND], "other-call", "called refund"),
        ([FIND, calls(("refund", {"order_id": 1024}))], "wrong-arguments", "order_id=1024, not 1042"),
        ([FIND, calls(("refund", {}))], "wrong-arguments", "no order_id, not 1042"),
        ([calls(("find_order", {"email": 3}))], "invalid-call", "is not of type 'string'"),
        ([FIND, reply(finish="MALFORMED_FUNCTION_CALL")], "malformed-call", "malformed"),
        ([FIND, REFUND, reply()], "empty", "empty"),
        ([FIND, REFUND, reply(finish="SAFETY")], "blocked", "blocked"),
        ([FIND, reply(finish="MAX_TOKENS")], "max-tokens", "output limit"),
    ],
)
async def test_a_run_ends_at_the_step_where_it_leaves_the_path(replies, how, detail):
    run, seen = await probed(by_step(*replies))
    (variant,) = run.as_json()["variants"]
    steps = variant["cases"][0]["steps"]
    assert [step["reached"] for step in steps] == [1] * len(replies) + [0] * (3 - len(replies))
    (left,) = steps[len(replies) - 1]["left"]
    assert (left["how"], len(seen), variant["rate"]) == (how, len(replies), 0)
    assert detail in left["detail"]
    assert f"1 run {left['detail']}" in "\n".join(map(plain, suite_items(run.as_json())))
    assert variant["malformed_rate"] == (how == "malformed-call") / len(replies)
    assert variant["empty_rate"] == (how == "empty") / len(replies)
    assert f"step {len(replies)}" in run.junit(1)


async def test_parallel_calls_get_their_own_fakes_in_any_order():
    both = [{"name": "find_order", "args": {"email": each}, "fake": {"of": each}} for each in "ab"]
    case = {"prompt": "Both", "steps": [both, []]}
    _, seen = await probed(
        by_step(calls(("find_order", {"email": "b"}), ("find_order", {"email": "a"})), answer()), case
    )
    assert [part["functionResponse"]["response"]["of"] for part in seen[1].history[2]["parts"]] == ["b", "a"]
    run, _ = await probed(by_step(FIND), case)
    assert run.failed_runs()[0].departure.way == "missing-call"


async def test_a_failed_request_makes_its_run_an_error_and_is_named():
    run, _ = await probed(by_step(FIND, error(400, "Too long.")))
    (variant,) = run.as_json()["variants"]
    assert (variant["cases"][0]["errors"], variant["rate"]) == (1, None)
    assert "Too long." in variant["request_errors"][0]["message"]


async def test_a_spent_quota_leaves_whole_runs_and_none_is_paid_for_twice():
    usual, other = (
        by_step(FIND, REFUND, answer()),
        CASE | {"fake": {"find_order": {"order_id": 1042, "a": 1}, "refund": 1}},
    )
    spent = Simulated(lambda asked: error(402) if len(spent.seen) > 7 else usual(asked))
    first = SuiteRun(await read(CASE, other, runs=3), PATH, spent, concurrency=1)
    assert "at most 18 requests" in first.notice
    assert await first.run()
    assert first.scores[0].cases[0].tally == (2, 2)
    rest, seen = await probed(usual, CASE, other, runs=3)
    assert (rest.budget, len(seen), rest.as_json()["variants"][0]["rate"]) == (11, 11, 1)


async def test_a_kept_reply_serves_only_the_case_that_it_was_asked_for():
    spent = Simulated(lambda asked: error(402) if spent.seen[1:] else FIND)
    await SuiteRun(await read(), PATH, spent).run()
    other = CASE | {"fake": {"find_order": {}, "refund": 1}}
    resumed = SuiteRun(await read(other, CASE), PATH, spent)
    assert [len(case.runs[0].replies) for case in resumed.scores[0].cases] == [0, 1]


async def test_a_forced_mode_holds_for_one_reply_with_once_and_is_warned_of_without():
    _, seen = await probed(by_step(FIND, REFUND, answer()), mode="ANY", once=True)
    assert [each.view.setup.mode for each in seen] == ["ANY", "AUTO", "AUTO"]
    assert "Add once: true" in (await read(mode="ANY")).notes[0]


async def test_rates_are_given_for_each_kind():
    cases = [{"prompt": word, "expect": [], "kind": word[:-1]} for word in ("typos1", "typos2", "plain1")]
    run, _ = await probed(lambda asked: FIND if asked.view.prompt == "typos1" else answer(), *cases)
    kinds = run.as_json()["variants"][0]["kinds"]
    assert {kind: (each["cases"], each["rate"]) for kind, each in kinds.items()} == {"typos": (2, 0.5), "plain": (1, 1)}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"fake": {"find_order": {}}}, "steps[1]: no tool runs, so refund needs a result"),
        ({"fake": {"find_ordr": {}}}, "Did you mean find_order?"),
        ({"fake": [1]}, "fake: expected each function's name"),
        ({"steps": [[], ["refund"]]}, "steps[0]: [] is an answer"),
        ({"steps": []}, "steps: expected the calls of each reply"),
        ({"expect": []}, "not both"),
        ({"kind": 3}, "kind: invalid value"),
    ],
)
async def test_a_bad_case_names_its_place_and_cause(change, said):
    with pytest.raises(InputError, match=r"cases\[0\]: ") as caught:
        await read(CASE | change)
    assert said in str(caught.value)


async def test_fakes_may_be_shared_and_every_step_counts_toward_the_limit(toolbox):
    suite = await read(CASE | {"fake": {"refund": 1}}, fake={"find_order": {"a": 1}, "refund": 2}, runs=2)
    assert [call.fake for call in suite.cases[0].expected_calls] == [{"a": 1}, {"output": 1}]
    assert outline_of(PATH, toolbox).requests == 6
    with pytest.raises(InputError, match="more than the limit"):
        await read(runs=40_000)


async def test_a_mistake_in_a_schema_is_named_before_anything_is_sent():
    tools = [*TOOLS, declaration("broken", n={"type": "strng"})]
    with pytest.raises(InputError, match="no call to broken could pass.*strng"):
        await read({"prompt": "Go", "expect": ["broken"]}, declarations=tools)
    assert "strng" in (await read(declarations=tools)).notes[-1]


async def test_an_expected_value_that_the_schema_refuses_is_warned_of():
    suite = await read({"prompt": "Go", "expect": [{"name": "refund", "args": {"order_id": "1042"}}]})
    assert "cases[0] cannot pass" in suite.notes[0]


async def test_a_failed_run_becomes_a_branch_that_rebuilds_what_was_sent():
    run, seen = await probed(by_step(FIND, REFUND, REFUND), mode="ANY", once=True)
    add_run(session := Session(), "failed", run.failed_runs()[0])
    assert [build_request(node.before).body for node, _ in replies_of(session.path())] == [each.body for each in seen]
    assert [turn.calls[0].result.origin for turn in turns_of(session.path())[:2]] == [Outcome.FAKED] * 2
    assert "At step 3 the suite expected an answer" in session.tip.step.text


@pytest.mark.parametrize("api", ["interactions", "openai"])
async def test_the_command_follows_a_run_on_every_api_and_saves_its_failures(server, api):
    await read(api=api)
    server.play(FIND, REFUND, FIND)
    assert "step 3" in cli("probe", str(PATH), "--yes", "--failures", "f.jsonl").stdout
    assert all(text.encode() in server.seen[2].raw for text in (SIGNATURE, "1042", "done"))
    assert "repeated an earlier call" in Path("f.jsonl").read_text()


async def test_tuning_mends_a_later_step_within_its_budget():
    def model(asked):
        if not asked.view.names:
            return answer("Better.")
        is_better = asked.view.setup.declarations[1]["description"] == "Better."
        # Once it gets to the third step, it sometimes slips there, which the old description had no chance to.
        last = REFUND if asked.view.prompt[-1] in "036" else answer()
        return by_step(FIND, REFUND if is_better else answer(), last)(asked)

    suite, backend = await read(*(CASE | {"prompt": f"Refund order {n}"} for n in range(1, 22))), Simulated(model)
    tuning = Tuning(suite, PATH, backend, 250)
    outcome = await tuning.run()
    assert (outcome.improved, [change.tool for change in outcome.changes]) == (True, ["refund"])
    assert tuning.requests == len(backend.seen) <= tuning.budget <= 250
    assert (
        "find_order, then refund, then an answer"
        in next(each for each in backend.seen if not each.view.names).view.prompt
    )
    for budget in (74, 80, 110):
        assert not (await Tuning(suite, PATH, Simulated(model), budget).run()).stopped
    with pytest.raises(InputError, match="The least is 74"):
        Tuning(suite, PATH, backend, 73)


async def test_plus_on_a_finished_cell_adds_its_chain_which_then_passes(server):
    write("t.json", json.dumps(TOOLS))
    both = calls(("find_order", {"email": "a"}), ("find_order", {"email": "b"}))
    async with driver.playground(tools=("t.json",)) as user:
        server.play(both, REFUND, answer(), answer("You are welcome."))
        await user.send("Refund my order")
        for result in ({"order_id": 1042}, {"error": "None."}, {"ok": True}):
            user.app.engine.controller.fake_result(user.state.open_turn.waiting[0], result)
            if not user.state.open_turn.waiting:
                await user.app.engine.loop.send()
        await user.send("Thanks")
        await user.select("call", 2)
        await user.press("+")
        await user.sees("find_order, find_order → refund → an answer")
        await user.fill("s.yaml")
        await user.sees("Added to s.yaml")
    (case,) = read_data(Path("s.yaml"))["cases"]
    assert case["steps"][1:] == [[{"name": "refund", "args": {"order_id": 1042}}], []]
    sent = [seen.body for seen in server.seen[:3]]
    server.play(both, REFUND, answer())
    assert cli_json("probe", "s.yaml", "--runs=1", "--yes")["variants"][0]["rate"] == 1
    assert [seen.body for seen in server.seen] == sent


def test_only_carried_arguments_are_expected_and_a_changed_tool_set_is_no_whole_run():
    session = started()
    play(session, "read", {"city": "Oslo"}, {"items": [{"id": 7}]})
    play(session, "write", {"id": "7", "note": "Any words"}, {})
    assert "not ended" in why_no_whole_run(turns_of(session.path()))
    before_answer = session.tip
    session.append(received(answer()))
    assert whole_run(turns_of(session.path()), False)["steps"] == [
        ["read"],
        [{"name": "write", "args": {"id": "7"}}],
        [],
    ]
    session.fork(before_answer)
    session.extend([Declare(removed=("read",)), received(answer())])
    assert "tools or the agent changed" in why_no_whole_run(turns_of(session.path()))


def test_a_case_that_would_spoil_the_suite_is_not_added():
    with pytest.raises(InputError, match="made_up is not declared"):
        add_case(PATH, started().state, {"expect": ["made_up"]})
    assert not PATH.exists()
    add_case(PATH, started().state, {"expect": ["read"]})
    other = started()
    other.append(Declare((Tool(declaration("new")),)))
    with pytest.raises(InputError, match="does not declare new"):
        add_case(PATH, other.state, {"expect": ["new"]})
    assert len(read_data(PATH)["cases"]) == 1


def test_an_id_from_a_text_is_expected_and_an_invalid_call_is_no_step():
    session = started()
    play(session, "read", {}, {"output": "Found order A-1042 for Ann."})
    play(session, "write", {"id": "A-1042", "word": "order"})
    waiting = session.tip
    session.extend([Result(0, {}), received(answer())])
    assert whole_run(turns_of(session.path()), False)["steps"][1] == [{"name": "write", "args": {"id": "A-1042"}}]
    session.fork(waiting)
    session.extend([Result(0, {"error": "Bad."}, Outcome.INVALID), received(answer())])
    assert "invalid" in why_no_whole_run(turns_of(session.path()))


@pytest.mark.parametrize(("emails", "rate"), [("ab", 1), ("aa", 0)])
async def test_a_first_reply_may_call_an_expected_function_again_but_not_identically(emails, rate):
    both = calls(*[("find_order", {"email": each}) for each in emails])
    run, _ = await probed(by_step(both), {"prompt": "Go", "expect": ["find_order"]})
    assert run.as_json()["variants"][0]["rate"] == rate
