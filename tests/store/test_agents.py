"""A program's agents share one cell for each prompt."""

from pathlib import Path

import pytest

from playground.core.session import Session, replies_of, thread_ends
from playground.dialects.requests import build_request
from playground.doctor import case_at, diagnose
from playground.inputs.conversations import Conversations, Exchange, session_from
from playground.report.comparison import branch_tree
from playground.report.lines import plain
from playground.report.summary import summary
from playground.report.timeline import RowKind, Timeline
from playground.store.saver import save_whole
from playground.store.session_files import open_session
from tests.loopback import answer, calls
from tests.support import declaration, diagnose_file, model_calls, received, request, results, user

PROMPT, REFUND = user("Refund my course"), ("refund", {"course": "Pottery"})
TRANSFER, ASK = ("transfer_to_agent", {"agent_name": "orders"}), ("ask_orders", {"request": "Refund Pottery"})
LETTER = "Dear Ada, your money is on its way."


def agent(instruction, *tools):
    def exchange(*history, gets):
        asked = request(*history, systemInstruction={"parts": [{"text": instruction}]})
        return Exchange(asked.with_setup(declarations=tuple(map(declaration, tools))), received(gets))

    return exchange


def adk(name, *tools):
    return agent(f'Help.\n\nYou are an agent. Your internal name is "{name}".', *tools)


def context(text):
    return {"role": "user", "parts": [{"text": "For context: another agent did this."}, {"text": text}]}


def said(text):
    return {"role": "model", "parts": [{"text": text}]}


SUPPORT, ORDERS = adk("support", "transfer_to_agent"), adk("orders", "refund", "transfer_to_agent")
HANDED = (
    context("[support] called tool `transfer_to_agent` with parameters: {'agent_name': 'orders'}"),
    context("[support] `transfer_to_agent` tool returned result:\n<<<BEGIN_QUOTED_AGENT_CONTENT>>>\n{'result': None}"),
)
REFUNDED = (model_calls(REFUND), results(("refund", {"ok": True})))
TRANSFERRED = [
    SUPPORT(PROMPT, gets=calls(TRANSFER)),
    ORDERS(PROMPT, *HANDED, gets=calls(REFUND)),
    ORDERS(PROMPT, *HANDED, *REFUNDED, gets=answer(LETTER)),
]
DESK, CLERK, EDITOR = agent("Greet.", "ask_orders"), agent("See to orders.", "refund"), agent("Check letters.")


def cells(exchanges):
    """Each branch's prompts, and the agent of each reply."""
    session = open_session(save_whole(session_from(exchanges), None)).session
    assert [
        build_request(node.before).body for node, reply in replies_of(session.nodes) if reply.origin == "server"
    ] == [each.request.body for each in exchanges]
    found = []
    for tip in session.branches.values():
        (timeline := Timeline()).update(tip)
        begins = [timeline.rows[index] for index in timeline.cells]
        found.append([row.agent or row.text for row in timeline.rows if row in begins or row.kind is RowKind.REPLY])
        assert not [each for end in thread_ends(tip) for each in diagnose(case_at(end)) if each.severity != "hint"]
    return found


def test_a_transfer_is_one_cell_titled_by_the_users_prompt():
    assert cells(TRANSFERRED) == [["Refund my course", "support", "orders", "orders"]]
    session = session_from(TRANSFERRED)
    assert plain(branch_tree(session)[0][1]).endswith("Refund my course")
    assert [(each["name"], each["response"]) for each in summary(session, None)["calls"]] == [
        ("transfer_to_agent", {"result": None}),
        ("refund", {"ok": True}),
    ]


def test_an_agent_that_is_handed_a_later_prompt_does_not_repeat_it():
    later, back = user("And my locker?"), context("[orders] called tool `transfer_to_agent` with parameters: {}")
    own = (model_calls(TRANSFER), results(("transfer_to_agent", {"result": None})))
    exchanges = [
        *TRANSFERRED,
        ORDERS(PROMPT, *HANDED, *REFUNDED, said(LETTER), later, gets=calls(TRANSFER)),
        SUPPORT(PROMPT, *own, context(f"[orders] said: {LETTER}"), later, back, gets=answer()),
    ]
    assert cells(exchanges)[0][4:] == ["And my locker?", "orders", "support"]


def test_an_agent_used_as_a_tool_is_named_after_it_and_its_caller_gets_the_result():
    task = user("A student asks: Refund Pottery")
    exchanges = [
        DESK(PROMPT, gets=calls(ASK)),
        CLERK(task, gets=calls(REFUND)),
        CLERK(task, *REFUNDED, gets=answer(LETTER)),
        DESK(PROMPT, model_calls(ASK), results(("ask_orders", {"output": LETTER})), gets=answer()),
    ]
    assert cells(exchanges) == [["Refund my course", "agent 1", "ask_orders", "ask_orders", "agent 1"]]
    assert summary(session_from(exchanges), None)["calls"][0]["response"] == {"output": LETTER}


def test_a_draft_and_its_review_are_no_prompts_of_the_users():
    review = "It should name the course and the sum."
    exchanges = [
        CLERK(PROMPT, gets=answer(LETTER)),
        EDITOR(user(f"Check this: {LETTER}"), gets=answer(review)),
        CLERK(PROMPT, said(LETTER), user(review), gets=answer()),
    ]
    assert cells(exchanges) == [["Refund my course", "agent 1", "agent 2", "agent 1"]]


def test_agents_that_share_one_history_are_named_by_the_handoff():
    handoff = ("transfer_to_clerk", {})
    history = (PROMPT, model_calls(handoff), results(("transfer_to_clerk", {"output": "ok"})))
    exchanges = [agent("Greet.", "transfer_to_clerk")(PROMPT, gets=calls(handoff)), CLERK(*history, gets=answer())]
    assert cells(exchanges) == [["Refund my course", "agent 1", "clerk"]]


@pytest.mark.parametrize(
    "second",
    [
        CLERK(PROMPT, gets=answer()),
        agent("A wholly new instruction.", "refund")(PROMPT, gets=answer()),
        EDITOR(user("Something else"), gets=answer()),
    ],
)
def test_another_run_or_another_prompt_is_a_conversation_of_its_own(second):
    assert len(cells([CLERK(PROMPT, gets=answer(LETTER)), second])) == 2


def test_an_instruction_with_the_time_in_it_is_still_one_agent():
    exchanges = [
        agent("See to orders. It is 10:01.", "refund")(PROMPT, gets=calls(REFUND)),
        agent("See to orders. It is 10:02.", "refund")(PROMPT, *REFUNDED, gets=answer()),
    ]
    assert cells(exchanges) == [["Refund my course", "", ""]]


def test_agents_that_work_side_by_side_keep_their_own_requests():
    conversations, exchanges = (
        Conversations(Session()),
        [SUPPORT(PROMPT, gets=answer("A")), ORDERS(PROMPT, gets=answer("B"))],
    )
    places = [conversations.add_request(each.request) for each in exchanges]
    for place, each in zip(places, exchanges, strict=True):
        conversations.add_reply(place, each.reply)
    assert [(build_request(node.before).body, reply) for node, reply in replies_of(conversations.session.path())] == [
        (each.request.body, each.reply) for each in exchanges
    ]


def test_the_doctor_examines_an_agent_that_is_not_the_last_to_speak():
    task, unsigned = user("Refund Pottery"), {"role": "model", "parts": [{"functionCall": {"name": "refund"}}]}
    exchanges = [
        DESK(PROMPT, gets=calls(ASK)),
        CLERK(task, gets=calls(REFUND)),
        CLERK(task, unsigned, REFUNDED[1], gets=answer(LETTER)),
        DESK(PROMPT, model_calls(ASK), results(("ask_orders", {"output": LETTER})), gets=answer()),
    ]
    diagnoses = diagnose_file(save_whole(session_from(exchanges), Path("s.jsonl")))
    assert "signature-missing" in [finding.cause for each in diagnoses for finding in each.findings]
