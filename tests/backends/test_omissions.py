"""What Ollama keeps from its model is told, and nothing else is. tests/local has the real one."""

import json

import pytest

from playground.backends.connection import connect
from playground.backends.omissions import omission_notes
from playground.core.steps import Declare, Media, Note, Prompt, Result, Tool
from playground.dialects.capture import pin_steps
from playground.dialects.requests import build_request, tamper_step
from playground.doctor import case_at, diagnose
from playground.doctor.ollama import schema_losses
from playground.errors import InputError
from playground.probe.scores import Spread
from tests.loopback import answer, as_chat, calls
from tests.support import declaration, received, started, write

WORDS = "word " * 1000  # at least 900 tokens
BOOK = declaration("book", guests={"type": "integer", "maximum": 4})
LOCAL = {"api": "openai", "local": True, "model": "smol", "stream": False}


def counted(tokens, body=None, fingerprint="fp_ollama", **message):
    chat = as_chat(body or answer()) | {"usage": {"prompt_tokens": tokens}, "system_fingerprint": fingerprint}
    chat["choices"][0]["message"] |= message
    return chat


def is_cut(session, *arguments, **options):
    """Adds the reply. The session's note and the doctor must agree."""
    asked, reply = session.state, received(counted(*arguments, **options), "openai")
    session.append(reply)
    is_noted = any("cut the request" in note.text for note in omission_notes(asked, build_request(asked), reply))
    assert is_noted == ("context-cut" in [each.cause for each in diagnose(case_at(session.tip))])
    return is_noted


@pytest.mark.parametrize(("tokens", "cut"), [(40, True), (1100, False), (4096, True), (4097, False), (0, False)])
def test_a_count_that_is_too_low_or_fills_the_context_shows_a_cut(tokens, cut):
    assert is_cut(started(WORDS, **LOCAL), tokens) == cut


@pytest.mark.parametrize("word", ["don't", "दिल्ली", "ありがとう"])
def test_a_word_of_any_script_may_be_one_token(word):
    assert not is_cut(started(f"{word} " * 1000, **LOCAL), 1050)


def test_another_servers_count_is_not_judged():
    assert not is_cut(started(WORDS, **LOCAL), 40, fingerprint="other")


def after_rounds(*counts, **message):
    session = started(**LOCAL)
    for number, tokens in enumerate(counts):
        assert not is_cut(session, tokens, calls(("read", {"city": str(number)})), **message)
        session.append(Result(0, {"text": WORDS}))
    return session


def test_a_count_that_grew_too_little_shows_a_cut_and_goes_on_showing_it():
    assert not is_cut(after_rounds(1000, 2500), 4000)
    session = after_rounds(1000, 2500)
    assert is_cut(session, 2600, calls(("read", {"city": "Oslo"})))
    session.append(Result(0, {"text": "Short."}))
    assert is_cut(session, 2700)


def test_a_count_may_fall_for_other_reasons():
    assert not is_cut(after_rounds(3000), 1100)  # the template shows the tools only beside a prompt
    session = after_rounds(1000, 3000)
    session.configure({"mode": "NONE"})
    assert not is_cut(session, 2100)
    session = after_rounds(1000, 3000, reasoning="Hm.")
    assert not is_cut(session, 5000)
    session.append(Prompt("Again."))
    assert not is_cut(session, 2200)  # the thoughts are dropped


def test_long_descriptions_count_only_beside_a_prompt():
    session = started(**LOCAL)
    session.append(Declare((Tool(declaration("read", WORDS)),)))
    assert is_cut(session, 100, calls(("read", {"city": "Oslo"})))
    session.append(Result(0, {}))
    assert not is_cut(session, 100)


@pytest.mark.parametrize("is_pinned", [True, False])
def test_a_history_that_was_rewritten_is_not_held_to_earlier_counts(is_pinned):
    session = after_rounds(1000, 3000)
    built = build_request(session.state)
    shorter = built.with_history([each | {"content": "Short."} for each in built.history])
    session.extend(pin_steps(session.state, shorter) if is_pinned else [tamper_step(session.state, shorter.body, "")])
    assert not is_cut(session, 300)


@pytest.mark.parametrize(
    ("schema", "lost"),
    [
        ({"type": "string", "title": "A", "default": "a", "enum": ["a"], "description": "Of a."}, []),
        ({"type": "array", "items": {"type": "string", "pattern": "a"}}, []),
        ({"anyOf": [{"type": "string", "pattern": "a"}, {"type": "null"}]}, ["`a` loses `pattern`"]),
        ({"type": "object", "properties": {"b": {"const": 1}}}, ["`a.b` loses `const`"]),
        ({"$ref": "#/$defs/Place"}, ["`a.city` is left out"]),
    ],
)
def test_only_what_the_model_needed_counts_as_lost(schema, lost):
    declared = declaration(a=schema)
    declared["parametersJsonSchema"]["$defs"] = {"Place": {"properties": {"city": {"type": "string"}}}}
    assert schema_losses(declared) == lost


@pytest.fixture
async def engine(server, make_engine, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    engine = await make_engine(tools=(write("book.json", json.dumps([BOOK])),), **LOCAL)
    await engine.connect(connect(local=True))
    return engine


async def test_a_session_notes_a_schema_once_and_each_cut(server, engine):
    server.play(counted(1100, calls(("book", {"guests": 9}))), counted(40))
    engine.loop.prompt(WORDS)
    await engine.loop.finish()
    schema, cut = [node.step.text for node in engine.session.path() if isinstance(node.step, Note)]
    assert "in book, `guests` loses `maximum`" in schema
    assert "read 40 tokens of at least 9" in cut
    assert len(server.seen) == 2


@pytest.mark.parametrize(
    ("guests", "mode", "fingerprint", "found"),
    [
        (9, "AUTO", "fp_ollama", ["warning"]),
        (9, "NONE", "fp_ollama", ["warning"]),
        (2, "AUTO", "fp_ollama", ["hint"]),
        (2, "NONE", "fp_ollama", []),
        (9, "AUTO", "other", []),
    ],
)
def test_the_doctor_warns_of_a_lost_keyword_once_a_call_breaks_the_schema(guests, mode, fingerprint, found):
    session = started(**LOCAL)
    called = received(counted(90, calls(("book", {"guests": guests})), fingerprint), "openai")
    session.extend([Declare((Tool(BOOK),)), called, Result(0, {})])
    session.configure({"mode": mode})
    session.append(received(counted(99, None, fingerprint), "openai"))
    findings = diagnose(case_at(session.tip))
    assert [each.severity for each in findings if each.cause == "schema-keywords-dropped"] == found


async def test_each_probe_says_both_once(server, engine, front_end, tmp_path):
    said = []
    front_end.warn = said.extend
    server.model = lambda seen: counted(40)
    suite = {"tools": ["book.json"], "runs": 3, "cases": [{"prompt": WORDS, "expect": "book"}]}
    for _ in range(2):
        await engine.measurements.probe(tmp_path / write("suite.yaml", json.dumps(suite)))
    assert [text.split()[1] for text in said] == ["cut", "keeps"] * 2
    assert len(server.seen) == 6
    server.model = lambda seen: counted(9)
    await engine.measurements.sample({"short": started(**LOCAL).state}, 1, {"short": Spread()})
    said.clear()
    engine.loop.prompt(WORDS)
    await engine.loop.send()
    assert not said  # the session has its own notes


async def test_a_refused_attachment_stays_out_of_the_session(server, engine):
    with pytest.raises(InputError, match="cannot take application/pdf"):
        engine.loop.prompt("Read it.", (Media("application/pdf", "AA=="),))
    assert not engine.state.due
    assert not server.seen
