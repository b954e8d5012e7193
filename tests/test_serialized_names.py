"""The names that users' files and scripts depend on. Add to these tables, and never change or remove an entry."""

import json
import pickle
from typing import get_args

import click
import pytest
from msgspec import field

from playground import errors
from playground.cli import COMMANDS, main
from playground.core import kinds
from playground.core.records import Record, decode, encode
from playground.core.settings import Settings
from playground.core.steps import Media, Step, Tool
from playground.core.values import parse_json
from playground.errors import InputError
from playground.host.config import Config
from playground.host.files import about
from playground.probe.replay import Mismatch
from playground.probe.tuner import Change
from tests.support import cli_json

STEP_KEYS = {
    "configure": "changes origin",
    "declare": "tools removed origin",
    "sync": "source tools settings overridden certainty",
    "prompt": "text media origin",
    "reply": "api backend origin status body events unparsed fault fault_detail retry_after seconds base_url path",
    "edit": "call args",
    "approve": "call",
    "start": "call idempotency_key",
    "result": "call response origin media printed trace seconds attempts state",
    "shorten": "call how limit response prompt reply",
    "choice": "rule why choice answer",
    "pin": "form keep items envelope origin",
    "tamper": "keep items envelope why",
    "note": "text changes",
    "handover": "agent thread",
    "command": "run words folder has_own_input",
    "input": "run text after question is_end",
    "ask": "run request",
    "delivery": "run body",
    "exit": "run status",
    "connect": "path backend",
    "frame": "sender message seconds",
    "streamed": "sender kind text pieces size seconds",
    "close": "sender code reason seconds",
}
DERIVED_FIELDS = ("reading", "missing_binding")  # never stored
RECORD_KEYS = {
    Media: "mime_type data name",
    Tool: "declaration source function enabled read_only always_approve fake retries usage",
    Settings: "model api mode allowed once phases phase system thinking thoughts max_output temperature seed extra follow_source stream stream_args stateful local builtins stop_on_answer max_turns max_repeats max_cycles max_stalls heed_sufficient max_result_kb oversize tool_timeout request_timeout retries breakpoints",
    Config: "settings tools mcp bind python system_file env_file offline vertex base_url project location theme keys",
}
ENUM_VALUES = {
    kinds.Mode: "AUTO ANY NONE VALIDATED",
    kinds.Service: "developer vertex local offline replay",
    kinds.StopReason: "answered cap repeat stall blocked max-tokens malformed-call empty error cancelled",
    kinds.Decision: "wrap-up go-on stop",
    kinds.Origin: "user server loop edited injected loaded reloaded restored captured history fixed relayed",
    kinds.Outcome: "ran raised exited crashed timeout not-json too-large cancelled unavailable needs-program invalid faked rejected edited not-run captured",
    kinds.Oversize: "warn trim summarize",
    kinds.Severity: "error warning hint suspect",
    kinds.Sender: "client server proxy",
    kinds.Stream: "heard said text thought audio video other",
}
COMMAND_OPTIONS = {
    "screen": "--allow --api --attach --base-url --bind --builtin --env-file --fake --key-env --local --location --max-output --max-result-kb --max-turns --mcp --mode --model --no-stream --offline --once --otlp --oversize --phase --project --python --request-timeout --retries --seed --set --stateful --stream --stream-args --system --system-file --temperature --thinking --tool-timeout --tools --vertex --yes -y",
    "run": "--allow --api --attach --base-url --bind --builtin --env-file --execute-tool --fake --inject --json --key-env --local --location --max-output --max-result-kb --max-turns --mcp --mode --model --no-stream --offline --once --otlp --oversize --phase --project --python --request-timeout --resend --retries --save --seed --set --stateful --stream --stream-args --switch --system --system-file --tamper --temperature --thinking --tool-retries --tool-timeout --tools --vertex --yes -y",
    "proxy": "--allow-no-requests --break --execute-tool --headless --local --model --no-strict --offline --otlp --port --replay --resume --save --script --step --strict --until --upstream --vertex",
    "tools": "--bind --env-file --json --mcp --python --yes -y",
    "doctor": "--branch --clipboard --expect --fix --force --json --model --output --sarif --strict --vertex -o",
    "check": "--bind --env-file --force --json --mcp --python --route --sarif --strict --vertex --yes -y",
    "why": "--base-url --branch --budget --env-file --expect --json --key-env --local --location --model --offline --project --vertex --yes -y",
    "drill": "--call --force --input --json --junit --only --port --save --timeout",
    "serve": "--allow-no-requests --execute-tool --local --model --offline --port --replay --save --script",
    "replay": "--base-url --bind --branch --env-file --expect-status --ignore-arguments --json --key-env --live --local --location --mcp --model --offline --project --python --recorded --request --stdin --timeout --tools --varying --vertex --writes --yes -y",
    "probe": "--api --base-url --batch --bind --concurrency --env-file --failures --force --fresh --json --junit --key-env --local --location --min-rate --model --offline --project --python --runs --vertex --yes -y",
    "suite": "--api --base-url --bind --env-file --force --key-env --local --location --mcp --model --offline --output --project --python --vertex --yes -o -y",
    "tune": "--api --base-url --bind --budget --concurrency --env-file --force --json --key-env --local --location --model --offline --project --python --vertex --write --yes -y",
    "stats": "--json",
    "open": "--allow --api --attach --base-url --bind --builtin --env-file --fake --key-env --local --location --max-output --max-result-kb --max-turns --mcp --mode --model --no-stream --offline --once --oversize --phase --project --python --recorded --request-timeout --retries --seed --set --stateful --stream --stream-args --system --system-file --temperature --thinking --tool-timeout --tools --vertex --yes -y",
    "sessions": "--json",
    "show": "--branch --compare --json",
    "import": "--json --model --save",
    "export": "--branch --force --format --offline --otlp --output --yes -o -y",
}


def test_each_step_has_its_kind_and_keys():
    declared = {
        step_type.__struct_config__.tag: [
            key for key in step_type.__struct_encode_fields__ if key not in DERIVED_FIELDS
        ]
        for step_type in get_args(Step)
    }
    assert declared == {kind: keys.split() for kind, keys in STEP_KEYS.items()}


@pytest.mark.parametrize("record_type", RECORD_KEYS)
def test_each_record_has_its_keys(record_type):
    assert list(record_type.__struct_encode_fields__) == RECORD_KEYS[record_type].split()


@pytest.mark.parametrize("enum_type", ENUM_VALUES)
def test_each_enum_has_its_values(enum_type):
    assert list(enum_type) == ENUM_VALUES[enum_type].split()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_keeps_its_options(name):
    command = main.get_command(click.Context(main), name)
    options = {option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)}
    assert options >= set(COMMAND_OPTIONS[name].split())


def test_reports_have_their_json_keys():
    assert Mismatch(1, "f", 2, 3).as_json() == {"turn": 1, "subject": "f", "recorded": 2, "now": 3}
    assert Change("f", "old", "new").as_json() == {"tool": "f", "before": "old", "after": "new"}
    assert list(cli_json("stats", "sessions/chain.jsonl")["readiness"][0]) == ["label", "passed", "evidence"]


def test_each_exception_has_its_code_and_keeps_it_when_a_file_is_named():
    codes = {name: value.code for name, value in vars(errors).items() if name.endswith("Error")}
    assert codes == {
        "PlaygroundError": "error",
        "InputError": "invalid-input",
        "TooLargeError": "too-large",
        "JsonSyntaxError": "invalid-json",
        "FieldError": "invalid-field",
        "InvalidCaptureError": "invalid-capture",
        "UnknownFormatError": "unknown-format",
        "DeclinedError": "declined",
        "OutOfTurnError": "out-of-turn",
    }
    with pytest.raises(errors.JsonSyntaxError, match=r"^tools\.json: not valid JSON"), about("tools.json"):
        parse_json("{")


def test_an_exception_with_attributes_can_be_sent_to_another_process():
    error = pickle.loads(pickle.dumps(errors.FieldError("mode", "invalid value")))
    assert (type(error), error.key, str(error)) == (errors.FieldError, "mode", "invalid value")


class Renamed(Record, frozen=True):
    argv: tuple[str, ...] = field(name="words", default=())
    mode: kinds.Mode = field(name="how", default=kinds.Mode.AUTO)


def test_a_record_is_stored_by_its_declared_keys_and_not_by_its_attributes():
    stored = json.loads(json.dumps(encode(Renamed(("ls",), kinds.Mode.ANY))))
    assert stored == {"words": ["ls"], "how": "ANY"}
    assert decode(Renamed, stored) == Renamed(("ls",), kinds.Mode.ANY)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"argv": []}, "unknown key 'argv'. The keys are: words, how"),
        ({"word": []}, "unknown key 'word'. Did you mean words?"),
        ({"words": 1}, "words: invalid value 1. Expected `array`, got `int`"),
        ({"how": "any"}, "how: invalid value 'any'. Expected one of AUTO, ANY, NONE, VALIDATED"),
        ([], "expected keys such as words, how, found []"),
    ],
)
def test_an_invalid_record_names_the_declared_key(data, message):
    with pytest.raises(InputError) as caught:
        decode(Renamed, data)
    assert str(caught.value) == message
