"""Exported code handles each call as the session did, also when the model calls differently."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from playground.core.steps import Declare, Tool
from playground.core.validation import call_problem
from playground.core.wording import visible
from playground.dialects.injection import injected_reply, parse_calls
from playground.export import FORMATS
from playground.host.yaml_data import parse_yaml
from tests.export.running import BACKENDS, assert_tidy, run_here
from tests.loopback import answer, calls
from tests.support import write

SCRIPT = Path("loop.py")
SHOP = """
READ_ONLY = ["find"]
def log(text):
    with open("calls.log", "a") as file:
        file.write(text + ";")
    return text
def refund(amount: int): return log(f"refund {amount}")
def find(number: int): return log(f"find {number}")
TOOLS = [refund, find]
"""


def build_refunds(*amounts):
    return calls(*(("refund", {"amount": amount}) for amount in amounts))


def pop_log():
    path = Path("calls.log")
    text = path.read_text() if path.exists() else ""
    path.unlink(missing_ok=True)
    return text


@pytest.fixture
def record(server, make_engine):
    """Record one response, with `decide(engine, calls)` applied before the other calls are approved."""

    async def record_session(response, decide=lambda *_: None, **settings):
        engine = await make_engine(SHOP, **settings)
        server.play(response, answer())
        engine.loop.prompt("Go")
        await engine.loop.send()
        decide(engine, engine.state.turn.calls)
        await engine.loop.finish()
        engine.export("python", SCRIPT)
        pop_log()
        return engine

    return record_session


def run_live(server, *responses):
    server.play(*responses, answer())
    run_here(SCRIPT)
    return pop_log()


@pytest.mark.parametrize("options", BACKENDS[::2], ids=str)
async def test_edit_applies_only_to_the_recorded_arguments(record, server, capsys, options):
    await record(
        build_refunds(1), lambda engine, calls: engine.controller.edit_call(calls[0], {"amount": 99}), **options
    )
    assert run_live(server, build_refunds(5, 1)) == "refund 5;refund 99;"
    assert re.findall(r"call: refund\((.*?)\)", capsys.readouterr().out) == ["{'amount': 5}", "{'amount': 99}"]


async def test_rejected_write_never_runs_in_any_order_or_with_other_arguments(record, server):
    await record(build_refunds(1, 2), lambda engine, calls: engine.controller.reject_call(calls[1]))
    assert run_live(server, build_refunds(2, 1, 2.0, 3)) == "refund 1;"


async def test_fake_answers_only_its_own_call(record, server, capsys):
    await record(build_refunds(1, 2, 2), lambda engine, calls: engine.controller.fake_result(calls[2], {"faked": True}))
    assert run_live(server, build_refunds(2, 7, 8, 2)) == "refund 2;refund 7;refund 8;"
    assert "call: refund({'amount': 2}) -> {'faked': True} (not run)\nmodel" in capsys.readouterr().out


async def test_always_faked_tool_stays_faked_after_an_invalid_call(record, server, capsys):
    await record(build_refunds("x"), lambda engine, _: engine.tools.change("refund", fake={"faked": True}))
    assert run_live(server, build_refunds(1, 2)) == ""
    assert capsys.readouterr().out.count("{'faked': True}") == 2


@pytest.mark.parametrize("options", BACKENDS[::2], ids=str)
async def test_invalid_arguments_get_an_error(record, server, options):
    await record(answer(), **options)
    invalid = calls(("refund", {"amount": "all"}), ("refund", {"amount": True}), ("refund", {}), ("log", {"text": "x"}))
    assert run_live(server, invalid) == ""
    assert server.seen[-1].raw.count(b"Invalid arguments for refund") == 3


@pytest.mark.parametrize(
    ("settings", "expected"), [({"mode": "NONE"}, ""), ({"mode": "ANY", "allowed": ["find"]}, "find 1;")]
)
async def test_mode_and_allowed_names_are_enforced(record, server, settings, expected):
    await record(answer(), **settings)
    assert run_live(server, calls(("refund", {"amount": 1}), ("find", {"number": 1}))) == expected
    assert b"Unknown function refund" in server.seen[-1].raw


async def test_single_phase_and_a_later_phase_are_enforced(record, server):
    engine = await record(build_refunds(1), phases={"look": ["find"], "pay": ["refund"]}, phase="look")
    engine.configure({"phase": "pay"})
    server.play(answer())
    engine.loop.prompt("Pay")
    await engine.loop.finish()
    engine.export("python", SCRIPT)
    second_phase = calls(("refund", {"amount": 1}), ("find", {"number": 1}))
    assert run_live(server, build_refunds(2), answer(), second_phase) == "refund 1;"


async def test_injected_call_is_exempt_from_the_mode_for_its_turn_only(server, make_engine):
    engine = await make_engine(SHOP, mode="NONE")
    engine.loop.prompt("Go")
    injected_calls = parse_calls({"name": "find", "args": {"number": 1}})
    engine.calls.receive(injected_reply("generate", engine.launch.connection.backend, calls=injected_calls))
    engine.export("python", SCRIPT)
    assert run_live(server, calls(("find", {"number": 1}))) == "find 1;"


async def test_no_call_runs_after_a_stop_rule(server, make_engine):
    engine = await make_engine(SHOP)
    repeats = [calls(("find", {"number": 1}))] * 3
    server.play(*repeats, answer())
    engine.loop.prompt("Go")
    await engine.loop.finish()
    assert "def stop_reason" in engine.export("python", SCRIPT).text
    pop_log()
    assert run_live(server, *repeats, build_refunds(1)) == "find 1;find 1;"


@pytest.mark.parametrize("options", BACKENDS[::2], ids=str)
@pytest.mark.parametrize("form", ["python", "notebook"])
async def test_offline_runs_only_read_only_tools(record, monkeypatch, capsys, form, options):
    engine = await record(calls(("refund", {"amount": 1}), ("find", {"number": 2})), **options)
    if form == "notebook":
        cells = json.loads(engine.export(form).text)["cells"]
        write(SCRIPT, "\n".join("".join(cell["source"]) for cell in cells[1:]))
    monkeypatch.delenv("GEMINI_API_KEY")
    run_here(SCRIPT, "--offline")
    assert pop_log() == "find 2;"
    assert "-> {'output': 'refund 1'} (recorded result, not run)" in capsys.readouterr().out


async def test_control_characters_are_escaped_in_every_format_and_when_printed(server, make_engine, capsys):
    text = "a\x1b[2J\x07\x9b\u202e\rb"
    engine = await make_engine(f"def echo(text: str):\n    {text!r}\n    raise ValueError(text)", system=text)
    server.play(calls((text, {text: 1}), ("echo", {"text": text})), answer(text))
    engine.loop.prompt(text)
    await engine.loop.finish()
    for form in FORMATS:
        exported = engine.export(form).text
        assert visible(exported) == exported, form
    assert parse_yaml(engine.export("script").text)[-1] == {"text": text}
    engine.export("python", SCRIPT)
    run_here(SCRIPT, "--offline")
    printed = capsys.readouterr().out
    assert visible(printed) == printed
    assert f"model: {visible(text)}" in printed


SCHEMAS = [
    *({"type": name} for name in ("integer", "number", "STRING", "boolean", "array", "object", ["string", "null"])),
    {"type": "string", "nullable": True},
    {"enum": [1, "a"]},
    {"const": True},
    {"minimum": 1, "maximum": 2},
    {"exclusiveMinimum": 1, "exclusiveMaximum": 3},
    {"multipleOf": 2},
    {"minLength": 1, "maxLength": 2, "pattern": "^a"},
    {"items": {"type": "integer"}, "minItems": 1, "maxItems": 2, "uniqueItems": True},
    {"prefixItems": [{"type": "integer"}], "items": {"type": "string"}},
    {"properties": {"a": {"type": "integer"}}, "required": ["a"]},
    {"additionalProperties": {"type": "integer"}, "minProperties": 1, "maxProperties": 1},
    {"patternProperties": {"^a": {"type": "integer"}}, "additionalProperties": False},
    {"propertyNames": {"enum": ["a"]}},
    {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    {"oneOf": [{"type": "integer"}, {"type": "number"}]},
    {"allOf": [{"minimum": 1}, {"not": {"const": 2}}]},
    {"if": {"type": "string"}, "then": {"maxLength": 1}, "else": {"type": "integer"}},
    {"type": "object", "properties": {"a": {"anyOf": [{"type": "integer"}, {"$ref": "#/properties/value"}]}}},
    {"$ref": "#/$defs/missing"},
]
VALUES = [None, True, 0, 1, 1.0, 1.5, 2, 3, "", "a", "abc", "b", [], [1], [1, 1], [1, "a"], [1, 2, 3], ["a"], {}]
VALUES += [{"a": 1}, {"a": "x"}, {"b": 1}, {"a": 1, "b": 2}, {"a": {"a": 1}}, {"a": {"b": 1}}]


async def export_validator(make_engine, schemas):
    engine = await make_engine(SHOP)
    tools = [
        Tool({"name": f"f{index}", "parametersJsonSchema": {"type": "object", "properties": {"value": schema}}})
        for index, schema in enumerate(schemas)
    ]
    engine.session.append(Declare(tuple(tools), ("refund", "find")))
    engine.loop.prompt("Go")
    namespace = {"__name__": "loop"}
    exec(engine.export("python", SCRIPT).text, namespace)  # noqa: S102
    return engine, namespace["check_call"]


async def test_exported_validator_agrees_with_the_session(make_engine):
    engine, check_call = await export_validator(make_engine, SCHEMAS)
    assert_tidy(SCRIPT)
    for name in engine.state.tools:
        for args in [*({"value": value} for value in VALUES), {}, {"other": 1}, "{", []]:
            assert bool(check_call(name, args)) == bool(call_problem(name, args, engine.state.tools)), (name, args)


async def test_value_with_an_unsupported_schema_is_rejected(make_engine):
    _, check_call = await export_validator(make_engine, [{"pattern": r"\p{L}"}, {"contains": {"type": "string"}}])
    assert check_call("f0", {"value": "1"})
    assert check_call("f1", {"value": [1]})
    assert not check_call("f1", {})
    assert "cannot be validated here" in SCRIPT.read_text()


async def test_script_compiles_on_python_3_10(make_engine):
    await export_validator(make_engine, SCHEMAS)
    done = subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--target-version=py310", SCRIPT], check=False
    )
    assert done.returncode == 0
