import pytest

from playground.proxy.resume import Resume
from tests.loopback import error
from tests.processes import python
from tests.support import cli, desk_app, desk_model, received, started

INPUT = "Find it\nRefund it\nquit\n"


def record(server, *options, stdin=INPUT):
    server.play()
    server.model = desk_model
    return cli("proxy", "--headless", *options, "--", *server.command, stdin=stdin).stdout


@pytest.fixture(autouse=True)
def first_run(server):
    server.command = desk_app()
    record(server, "--save", "s.jsonl")


def test_an_unchanged_run_costs_nothing_and_says_so(server):
    assert record(server, "--resume", "s.jsonl").count("· replayed") == 4
    assert not server.seen


@pytest.mark.parametrize(
    ("change", "sent", "said"),
    [
        (('"refunded": 120', '"refunded": 99'), 1, "the result of refund_course.refunded: [-120-] {+99+}"),
        (("the money", "all the money"), 4, "refund_course: Give {+all+} the money back."),
        (("after orders", "after refunds"), 4, "instruction: You look after [-orders.-] {+refunds.+}"),
        (('"contents": history,', '"contents": history, "generationConfig": {"seed": 7},'), 4, "seed: {+7+}"),
    ],
)
def test_it_goes_upstream_from_the_first_difference_and_names_it(server, change, sent, said):
    desk_app(*change)
    assert said in record(server, "--resume", "s.jsonl")
    assert len(server.seen) == sent


def test_until_replays_that_many_although_a_description_has_changed(server):
    desk_app("the money", "all the money")
    assert "Replayed 2 exchanges" in record(server, "--resume", "s.jsonl", "--until", "2", "--save", "s.jsonl")
    assert [seen.descriptions["refund_course"] for seen in server.seen] == ["Give all the money back."] * 2
    assert record(server, "--resume", "s.jsonl").count("· replayed") == 4  # the file's latest run


def test_until_never_replays_for_another_prompt_or_a_tool_that_is_gone(server):
    record(server, "--resume", "s.jsonl", "--until", "4", stdin="Find another\nquit\n")
    assert len(server.seen) == 2
    desk_app("(find_course, refund_course)", "(find_course,)")
    assert "refund_course: [-declared-]" in record(server, "--resume", "s.jsonl", "--until", "4")
    assert len(server.seen) == 2


def test_a_failure_is_not_replayed(server):
    server.queue = [None, error(429)]
    assert python(
        "-m", "playground", "proxy", "--headless", "--save", "t.jsonl", *server.command, stdin=INPUT
    ).returncode
    record(server, "--resume", "t.jsonl")
    assert len(server.seen) == 3


def test_a_run_that_only_failed_has_nothing_to_replay():
    session = started()
    session.append(received({"error": {"code": 429, "message": "Wait."}}))
    assert Resume(session).is_empty
