from playground.core.kinds import Service
from playground.core.schema import example, to_json_schema
from playground.core.signatures import PLACEHOLDER
from playground.core.state import State
from playground.core.steps import Media, Pin, Prompt, Result
from playground.core.validation import argument_problem
from playground.dialects.broken_requests import tamperings
from playground.dialects.injection import injected_reply, parse_calls
from playground.dialects.requests import build_request, tamper_step
from playground.doctor import case_at, diagnose
from playground.inputs.conversations import Exchange, session_from
from tests.loopback import answer, as_interaction, calls, error
from tests.support import play, received, request, started, user


def test_settings_reach_the_generate_body():
    settings = {"system": "Be brief.", "mode": "validated", "allowed": ["read"], "thinking": "low", "max_output": 99}
    body = build_request(started(**settings, builtins=["google_search"]).state).body
    assert body["systemInstruction"] == {"parts": [{"text": "Be brief."}]}
    assert body["tools"][1] == {"googleSearch": {}}
    assert body["toolConfig"] == {
        "includeServerSideToolInvocations": True,
        "functionCallingConfig": {"mode": "VALIDATED", "allowedFunctionNames": ["read"]},
    }
    assert body["generationConfig"] == {
        "maxOutputTokens": 99,
        "thinkingConfig": {"thinkingLevel": "LOW", "includeThoughts": True},
    }


def test_names_wait_unsent_under_auto():
    assert build_request(started(allowed=["read"]).state).body["toolConfig"] == {
        "functionCallingConfig": {"mode": "AUTO"}
    }


def test_interactions_is_stateless_unless_asked():
    for stateful, length in ((False, 4), (True, 1)):
        session = started(api="interactions", mode="ANY", allowed=["read"], stateful=stateful)
        session.append(received(as_interaction(calls(("read", {})), 1), "interactions"))
        session.append(Result(0, {"error": "No."}))
        body = build_request(session.state).body
        assert body["generation_config"]["tool_choice"] == {"allowed_tools": {"mode": "any", "tools": ["read"]}}
        assert (body["store"], len(body["input"]), "previous_interaction_id" in body) == (stateful, length, stateful)
        result = {
            "type": "function_result",
            "call_id": "c0",
            "name": "read",
            "result": {"error": "No."},
            "is_error": True,
        }
        assert body["input"][-1] == result


def test_switching_the_api_carries_the_history_over():
    session = started()
    play(session, "read", {"city": "Oslo"}, {"ok": 1})
    session.configure({"api": "interactions"})
    steps = build_request(session.state).history
    assert [step["type"] for step in steps] == ["user_input", "thought", "function_call", "function_result"]
    assert steps[1]["signature"] == PLACEHOLDER


def test_media_goes_with_prompts_and_results():
    session, image = started(), Media("image/png", "AAAA")
    session.append(Prompt("Look", (image,)))
    play(session, "read", {})
    session.append(Result(0, {}, media=(image,)))
    history, inline = build_request(session.state).history, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
    assert history[1]["parts"][0] == inline == history[3]["parts"][0]["functionResponse"]["parts"][0]


def test_injected_calls_have_ids_and_the_first_has_the_placeholder():
    found = injected_reply(
        "generate", Service.DEVELOPER, calls=parse_calls([{"name": "a"}, {"name": "b"}])
    ).reading.calls
    assert [call.signature for call in found] == [PLACEHOLDER, ""]
    assert len({call.id for call in found}) == 2


def test_each_tampering_is_a_fault_and_lasts_one_request():
    session = started()
    session.append(received(calls(("read", {"n": 1}), ("read", {"n": 2}))))
    session.append(Result(0, {}))
    base, causes = session.append(Result(1, {})), set()
    clean = build_request(base.state)
    for why, body in tamperings(clean).items():
        session.fork(base)
        session.append(tamper_step(session.state, body, why))
        assert build_request(session.state).body == body
        causes.add(diagnose(case_at(session.tip))[0].cause)
        session.append(received(error(400)))
        assert build_request(session.state).body == clean.body
    assert causes == {
        "signature-missing",
        "signature-corrupt",
        "response-id-or-name-mismatch",
        "response-count-mismatch",
    }


def test_a_captured_request_keeps_what_we_do_not_model_when_it_goes_on():
    captured = request(generation_config={"temperature": 0}, safetySettings=[{"new": 1}])
    session = session_from([Exchange(captured, received(answer()))])
    session.configure({"max_output": 50})
    session.append(Prompt("More"))
    body = build_request(session.state).body
    assert body["generation_config"] == {"temperature": 0, "maxOutputTokens": 50}
    assert body["safetySettings"] == [{"new": 1}]
    assert len(body["contents"]) == 3


def test_the_subset_converts_to_json_schema():
    subset = {
        "type": "OBJECT",
        "properties": {"n_max": {"type": "INTEGER", "enum": ["1"], "nullable": True}},
        "min_properties": "1",
    }
    assert to_json_schema(subset) == {
        "type": "object",
        "properties": {"n_max": {"type": ["integer", "null"], "enum": [1, None]}},
        "minProperties": 1,
    }


def test_a_drafted_example_fits_its_schema():
    properties = {
        "n": {"type": "integer", "minimum": 5},
        "tags": {"type": "array", "minItems": 2, "items": {"enum": ["a"]}},
        "who": {"$ref": "#/$defs/Who"},
    }
    who = {"type": "object", "properties": {"name": {"type": "string", "minLength": 9}}, "required": ["name"]}
    schema = {"type": "object", "properties": properties, "required": list(properties), "$defs": {"Who": who}}
    assert argument_problem(schema, example(schema)) == ""


def test_a_history_that_a_program_trims_is_rebuilt_without_a_look_at_what_it_dropped(monkeypatch):
    history, exchanges = [], []
    for number in range(30):
        history.append(user(f"Question {number}"))
        exchanges.append(Exchange(request(*history[-3:]), received(answer(f"Answer {number}"))))
        history.append(user(f"Answer {number}") | {"role": "model"})
    session, looked_at = session_from(exchanges), []
    backwards = State.entries_backwards
    monkeypatch.setattr(State, "entries_backwards", lambda state: (looked_at.append(e) or e for e in backwards(state)))
    assert case_at(session.tip).request.body == exchanges[-1].request.body
    assert len(session.branches) == 1
    assert len(looked_at) < 15


def test_each_of_many_parallel_calls_keeps_its_own_result_and_an_earlier_step_keeps_its_state():
    session = started()
    session.append(received(calls(*[("read", {"city": str(n)}) for n in range(40)])))
    steps = [session.append(Result(n, {"n": n})) for n in reversed(range(40))]
    sent = build_request(session.state).body["contents"][-1]["parts"]
    assert [part["functionResponse"]["response"] for part in sent] == [{"n": n} for n in range(40)]
    assert [len(step.state.turn.waiting) for step in steps] == [*reversed(range(40))]


def test_a_pin_in_the_form_of_another_api_takes_nothing_from_the_history():
    session = started()
    play(session, "read", {"city": "Oslo"}, {"celsius": 3})
    session.append(Pin("generate", 0, [user("Something else")]))
    assert len(build_request(session.state).history) == 1
    session.configure({"api": "openai"})
    assert [each["role"] for each in build_request(session.state).history] == ["user", "assistant", "tool"]
