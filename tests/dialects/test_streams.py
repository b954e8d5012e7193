import json

from hypothesis import given
from hypothesis import strategies as st

from playground.core.endings import ending_of
from playground.core.steps import Reply
from playground.dialects import dialect_of, with_reading
from playground.dialects.dialect import Draft
from playground.dialects.sse import EventReader, read_events, write_events
from tests.fuzzing import mutations
from tests.loopback import calls, reply

texts = st.text(min_size=1, max_size=12)
leaves = st.none() | st.booleans() | st.integers(-99, 99) | st.text(max_size=8)
keys = st.sampled_from(["a", "b_c", "d.e", "it's", "ünï"])
values = st.recursive(
    leaves, lambda inner: st.lists(inner, min_size=1, max_size=3) | st.dictionaries(keys, inner, min_size=1)
)
arguments = st.dictionaries(keys, values, min_size=1, max_size=3)


def pieces(data, text):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=4)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def partial_args(data, value, path):
    if isinstance(value, dict):
        for key, item in value.items():
            step = f".{key}" if key.isidentifier() else "['" + key.replace("'", "\\'") + "']"
            yield from partial_args(data, item, path + step)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from partial_args(data, item, f"{path}[{index}]")
    elif isinstance(value, str):
        yield from ({"jsonPath": path, "stringValue": piece} for piece in pieces(data, value))
    else:
        kind = "nullValue" if value is None else "boolValue" if isinstance(value, bool) else "numberValue"
        yield {"jsonPath": path, kind: "NULL_VALUE" if value is None else value}


def joined(api, events):
    return with_reading(Reply(api, events=events))


@given(st.data(), texts, texts, st.lists(arguments, max_size=2))
def test_any_split_of_a_generate_reply_joins_to_the_same_reply(data, thought, text, args):
    called = [{"functionCall": {"name": "f", "args": each}, "thoughtSignature": "c2ln"} for each in args]
    whole = [
        {"text": thought, "thought": True},
        {"text": text},
        *called,
        {"text": "", "thoughtSignature": "ZW5k"},
        {"new": 1},
    ]
    parts = [{"text": piece, "thought": True} for piece in pieces(data, thought)] + [
        {"text": p} for p in pieces(data, text)
    ]
    for each in args:
        parts.append({"functionCall": {"name": "f", "willContinue": True}, "thoughtSignature": "c2ln"})
        parts += [
            {"functionCall": {"partialArgs": [piece], "willContinue": True}} for piece in partial_args(data, each, "$")
        ]
        parts.append({"functionCall": {}})
    chunks = [
        {"candidates": [{"content": {"role": "model", "parts": group}}]} for group in pieces(data, parts + whole[-2:])
    ]
    result = joined("generate", [*chunks, reply({"text": ""})]).reading
    assert result.body == reply(*whole)
    assert not result.incomplete


@given(st.data(), texts, texts, arguments)
def test_any_split_of_an_interaction_joins_to_the_same_reply(data, thought, text, args):
    call = {"type": "function_call", "id": "1", "name": "f", "new": True}
    streamed = [
        (
            {"type": "thought"},
            [{"type": "thought_summary", "content": {"type": "text", "text": piece}} for piece in pieces(data, thought)]
            + [{"type": "thought_signature", "signature": "a+b/"}],
        ),
        ({"type": "model_output"}, [{"type": "text", "text": piece} for piece in pieces(data, text)]),
        (
            call | {"arguments": {}},
            [{"type": "arguments_delta", "arguments": p} for p in pieces(data, json.dumps(args))],
        ),
    ]
    events = []
    for index, (start, deltas) in enumerate(streamed):
        events.append({"event_type": "step.start", "index": index, "step": start})
        events += [{"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"event_type": "step.stop", "index": index})
    events.append({"event_type": "interaction.completed", "interaction": {"status": "requires_action"}})
    body = joined("interactions", events).reading.body
    assert body["steps"] == [
        {"type": "thought", "signature": "a+b/", "summary": [{"type": "text", "text": thought}]},
        {"type": "model_output", "content": [{"type": "text", "text": text}]},
        call | {"arguments": args},
    ]
    assert joined("interactions", dialect_of("interactions").split(body)).reading.body == body
    for length in range(len(events)):
        assert not ending_of(joined("interactions", events[:length])).usable


@given(st.data(), st.lists(arguments, min_size=1, max_size=3), st.sampled_from(["\n", "\r\n"]))
def test_any_split_of_the_bytes_gives_the_same_events(data, events, newline):
    reader, text = EventReader(), (": comment\n" + write_events(events)).replace("\n", newline)
    assert [event for piece in pieces(data, text) for event in reader.feed(piece)] + reader.finish() == events


def test_a_call_whose_arguments_never_end_is_not_usable():
    piece = {"name": "f", "willContinue": True, "partialArgs": [{"jsonPath": "$.a", "stringValue": "Os"}]}
    result = joined("generate", [reply({"functionCall": piece})])
    assert result.reading.calls[0].args == {"a": "Os"}
    assert "incomplete" in ending_of(result).why


def test_a_bare_error_and_cut_off_json_are_both_kept():
    assert read_events('data: {"a": 1}\n\n{\n "error": {"code": 499}\n}') == ([{"a": 1}, {"error": {"code": 499}}], "")
    assert read_events('data: {"a": 1}\n\ndata: {"b": ') == ([{"a": 1}], '{"b":')


PARTIAL = {"name": "f", "willContinue": True, "partialArgs": [{"jsonPath": "$.a[0].b", "stringValue": "x"}] * 2}
INTERACTION = dialect_of("interactions").compose(
    Draft("Hi", tuple(joined("generate", [calls(("f", {}))]).reading.calls), thought="Hm")
)
STREAMS = {
    "generate": [
        reply({"text": "a"}, {"functionCall": PARTIAL}),
        reply({"functionCall": PARTIAL}, {"functionCall": {}}),
    ],
    "interactions": dialect_of("interactions").split(INTERACTION),
}


@given(st.data(), st.sampled_from(list(STREAMS)))
def test_a_mangled_stream_still_has_an_ending(data, api):
    result = joined(api, [data.draw(mutations(event)) for event in STREAMS[api]])
    assert ending_of(result).why
    assert json.dumps(result.reading.body)
