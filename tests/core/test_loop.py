import pytest

from playground.core.endings import FINISH_REASONS
from playground.core.loop import Decide, Halt, Idle, Run, Send, Stop, counters, next_action, says_sufficient
from playground.core.models import drift, family
from playground.core.state import State
from playground.core.steps import Approve, Edit, Prompt, Result, Start
from playground.dialects.requests import build_request
from playground.errors import InputError
from tests.loopback import answer, calls, error, reply, retry_after
from tests.support import play, received, started


def test_a_turn_goes_from_prompt_to_answer():
    assert isinstance(next_action(State()), Idle)
    session = started()
    expected = [
        (received(calls(("read", {}))), Decide),
        (Approve(0), Run),
        (Result(0, {"a": 1}), Send),
        (received(answer()), Stop),
    ]
    for step, action in expected:
        session.append(step)
        assert isinstance(next_action(session.state), action)
    assert next_action(session.state).reason == "answered"


def test_reads_run_together_and_writes_alone_in_order():
    session = started()
    session.append(
        received(calls(*[(name, {"n": n}) for n, name in enumerate(["read", "read", "write", "read", "write"])]))
    )
    for position in range(5):
        session.append(Approve(position))
    batches = []
    while isinstance(action := next_action(session.state), Run):
        batches.append([call.position for call in action.calls])
        for call in action.calls:
            session.append(Result(call.position, {}))
    assert batches == [[0, 1], [2], [3], [4]]


def test_a_write_waits_for_an_undecided_write_before_it():
    session = started()
    session.append(received(calls(("write", {"n": 1}), ("write", {"n": 2}))))
    session.append(Approve(1))
    assert [call.position for call in next_action(session.state).calls] == [0]
    assert isinstance(next_action(session.state), Decide)


def test_a_started_call_never_runs_again_by_itself():
    session = started()
    for step in (received(calls(("write", {}))), Approve(0), Start(0)):
        session.append(step)
    assert isinstance(next_action(session.state), Decide)


def test_the_third_equal_call_fires_whatever_the_key_order():
    session = started()
    assert isinstance(play(session, "write", {"a": 1, "b": 2}, {}), Decide)
    assert isinstance(play(session, "write", {"b": 2.0, "a": 1}, {}), Decide)
    assert play(session, "write", {"a": 1, "b": 2}).rule == "repeat"
    assert ("repeat", 3, 3) in counters(session.state)


def test_asking_about_one_full_day_after_another_is_progress():
    session, days = started(), [f"2027-01-0{n}" for n in range(1, 8)]
    actions = [play(session, "read", {"day": day}, {"day": day, "slots": []}) for day in days]
    assert [type(action) for action in actions] == [Decide] * 7


def test_a_cycle_fires_even_with_the_repeat_rule_off():
    session = started(max_repeats=0)
    actions = [play(session, "write", {"n": n % 2}, {}) for n in range(5)]
    assert [type(action) for action in actions] == [Decide] * 4 + [Halt]
    assert "cycle of 2" in actions[-1].why


@pytest.mark.parametrize(
    "result",
    [
        lambda n: {"hits": ["a", "b"]},
        lambda n: {"hits": ["a", "b"][:: 1 if n % 2 else -1]},
        lambda n: {"hits": ["a"], "fetched_at": n, "note": f"as of 2027-01-01T10:00:0{n}Z"},
        lambda n: {"query": f"q{n}", "hits": []},
        lambda n: {"status": "running", "updatedAt": f"2027-01-01T10:00:0{n}Z", "timestamp": 1798797600 + n},
        lambda n: {"results": [], "meta": {"retrieved": f"2027-01-0{n + 1}", "elapsed_ms": 30 + n}},
        lambda n: {"hits": [{"title": "Refunds", "fetchedAt": f"2027-01-01 10:00:0{n}"}]},
        lambda n: {"output": f"No results (checked at 2027-01-01 10:00:0{n})"},
        lambda n: {"data": {"query": f"q{n}", "hits": []}},
    ],
)
def test_reads_that_bring_nothing_new_stall(result):
    session = started()
    actions = [play(session, "read", {"query": f"q{n}"}, result(n)) for n in range(5)]
    assert [getattr(action, "rule", None) for action in actions] == [None] * 4 + ["stall"]


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("write", lambda n: {"ok": True}),
        ("read", lambda n: {"n": n}),
        ("read", lambda n: {"time": n}),
        ("read", lambda n: {"flight": "EI 105", "departs_at": f"2027-01-0{n + 1}T09:30:00Z"}),
        ("read", lambda n: {"status": "open", "created_at": f"2027-01-0{n + 1}T09:30:00Z"}),
        ("read", lambda n: {"free": [f"2027-01-0{n + 1}T09:30:00"]}),
        ("read", lambda n: {"events": [{"kind": "login", "timestamp": f"2027-01-01T0{n}:00:00Z"}]}),
        ("read", lambda n: {"time": f"2027-01-01T0{n}:00", "celsius": 4}),
        ("read", lambda n: {"output": f"The next delivery is on 2027-01-0{n + 1} 09:30."}),
        ("read", lambda n: {"output": f"2027-01-01T1{n}:00"}),
    ],
)
def test_writes_and_new_results_are_progress_until_the_cap(name, result):
    session = started()
    actions = [play(session, name, {"n": n}, result(n)) for n in range(8)]
    assert [getattr(action, "rule", None) for action in actions] == [None] * 7 + ["cap"]


def test_wrapping_up_answers_every_call_then_sends_in_mode_none():
    session = started(max_turns=1, mode="ANY", allowed=["read"])
    session.append(received(calls(("read", {}), ("write", {}))))
    session.append(next_action(session.state).answered("wrap-up"))
    body = build_request(session.state).body
    assert body["toolConfig"] == {"functionCallingConfig": {"mode": "NONE"}}
    answers = [part["functionResponse"] for part in body["contents"][-1]["parts"]]
    assert [each["id"] for each in answers] == ["c0", "c1"]
    assert all("turn cap of 1" in each["response"]["error"] for each in answers)
    session.append(received(answer()))
    assert next_action(session.state).reason == "cap"
    session.append(Prompt("More"))
    assert build_request(session.state).view.setup.mode == "ANY"


def test_going_on_counts_afresh():
    session = started(max_turns=2)
    play(session, "write", {"n": 1}, {})
    session.append(play(session, "write", {"n": 2}).answered("go-on"))
    session.append(Result(0, {}))
    assert isinstance(play(session, "write", {"n": 3}, {}), Decide)
    assert counters(session.state)[0] == ("turn", 3, 4)
    assert play(session, "write", {"n": 4}).rule == "cap"


def test_sufficient_is_advice_only():
    session = started()
    play(session, "read", {}, {"status": "sufficient"})
    assert says_sufficient(session.state, session.state.turn.calls[0])
    assert isinstance(next_action(session.state), Send)


def test_with_the_no_calls_rule_off_an_answer_is_nudged():
    session = started(stop_on_answer=False)
    session.append(received(answer()))
    assert next_action(session.state).nudge


def test_force_once_outlasts_a_failure_but_not_a_reply():
    session = started(mode="ANY", allowed=["read"], once=True)
    session.append(received(error(503)))
    assert build_request(session.state).view.setup.allowed == ("read",)
    play(session, "read", {}, {})
    assert build_request(session.state).body["toolConfig"] == {"functionCallingConfig": {"mode": "AUTO"}}


def test_edited_arguments_leave_the_models_own_in_the_history():
    session = started()
    play(session, "read", {"city": "Oslo"})
    session.append(Edit(0, {"city": "Lima"}))
    assert session.state.turn.calls[0].args == {"city": "Lima"}
    assert build_request(session.state).history[1]["parts"][0]["functionCall"]["args"] == {"city": "Oslo"}


def test_retries_back_off_then_stop():
    session, delays = started(), []
    for _ in range(4):
        session.append(received(error(503)))
        delays.append(getattr(next_action(session.state), "delay", None))
    assert delays == [1, 2, 4, None]


def test_the_servers_delay_is_honoured_but_a_daily_quota_is_not_retried():
    session = started()
    session.append(received(error(429, details=[retry_after(34.4)])))
    assert next_action(session.state).delay == 34.4
    daily = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}
    session.append(received(error(429, details=[retry_after(1), daily])))
    assert "daily" in next_action(session.state).move


@pytest.mark.parametrize("finish", [*FINISH_REASONS, "OTHER", "NEVER_SEEN_BEFORE", "STOP"])
def test_every_ending_has_an_explanation_and_a_next_move(finish):
    session = started()
    session.append(received(reply(finish=finish)))
    stop = next_action(session.state)
    assert stop.why
    assert stop.move
    assert stop.can_resend
    assert stop.reason != "answered"
    assert len(build_request(session.state).history) == 1


@pytest.mark.parametrize(
    ("asked", "served", "warns"),
    [
        ("gemini-3.5-flash", "models/gemini-3.5-flash", False),
        ("gemini-2.0-flash", "gemini-2.0-flash-001", False),
        ("gemini-3.5-flash", "gemini-3.5-flash-lite", True),
        ("gemini-flash-latest", "gemini-flash-latest", True),
    ],
)
def test_drift(asked, served, warns):
    assert bool(drift(asked, served)) == warns


def test_an_unknown_model_is_the_newest_family():
    assert family("gemini-helium") == family("gemini-4-neon") != family("gemini-2.5-flash")


@pytest.mark.parametrize("changes", [{"mode": "x"}, {"max_turns": "8"}, {"mdoe": "ANY"}, {"breakpoints": ["when"]}])
def test_bad_settings_are_refused(changes):
    with pytest.raises(InputError):
        started().configure(changes)


def test_a_long_run_is_counted_when_it_is_first_looked_at_and_each_branch_counts_its_own():
    session = started(max_turns=0)
    for n in range(1500):
        session.extend([received(calls(("read", {"city": str(n)}))), Result(0, {"n": min(n, 1497)})])
    fork = session.tip
    for city, times in (("7", 2), ("new", 1)):
        session.fork(fork)
        play(session, "read", {"city": city})
        assert counters(session.state)[1:] == [("repeat", times, 3), ("stall", 2, 3)]
