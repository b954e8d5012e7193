"""The cases of a probe suite: a prompt, and the calls that each reply should make."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import UNSET, Struct, field

from playground.core.reading import Call
from playground.core.records import Record, decode, validate_keys
from playground.core.schema import SCHEMA_MAPS
from playground.core.steps import Tool
from playground.core.stop_rules import call_key
from playground.core.validation import argument_problem
from playground.core.values import Json, JsonObject, as_object, as_response, as_text, compact
from playground.core.wording import names, not_declared
from playground.errors import InputError
from playground.host.files import about

AN_ANSWER = "an answer"


class Expected(Struct, frozen=True):
    name: str
    args: JsonObject = field(default_factory=dict)  # these must match; others may come too
    fake: JsonObject | None = None  # what the model gets back, if a step follows

    def matches(self, call: Call) -> bool:
        given = {key: value for key, value in as_object(call.args).items() if key in self.args}
        return call_key(call.name, given) == call_key(self.name, self.args)


class ExpectedStep(NamedTuple):
    """The calls of one reply. With none, the reply should be an answer."""

    calls: tuple[Expected, ...] = ()
    is_exact: bool = False  # if not, an expected function may also be called again with other arguments

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.calls]

    def paired_with(self, calls: list[Call]) -> list[Expected] | None:
        """What each call was expected as, if every expected call is made, in any order, and no other."""
        expected = sorted(self.calls, key=lambda each: -len(each.args))
        pairs: dict[int, Expected] = {}
        for each in expected:
            position = next((at for at, call in enumerate(calls) if at not in pairs and each.matches(call)), None)
            if position is None:
                return None
            pairs[position] = each
        times = Counter(call_key(call.name, call.args) for call in calls)
        for position, call in enumerate(calls):
            if position not in pairs:
                match = next((each for each in expected if each.matches(call)), None)
                if match is None or self.is_exact or times[call_key(call.name, call.args)] > 1:
                    return None
                pairs[position] = match
        return [pairs[position] for position in range(len(calls))]

    def __str__(self) -> str:
        return names(self.names) if self.calls else AN_ANSWER


@dataclass(frozen=True)
class ProbeCase:
    prompt: str
    steps: tuple[ExpectedStep, ...]
    history: tuple[Json, ...] = ()  # in place of the prompt, for a step in the middle of a conversation
    kind: str = ""  # the report gives a rate for each

    @property
    def identity(self) -> str:
        """The same for two cases that differ only in spacing or capitals."""
        return " ".join((compact(list(self.history)) if self.history else self.prompt).lower().split())

    @property
    def expected_calls(self) -> list[Expected]:
        return [call for step in self.steps for call in step.calls]


class _CaseEntry(Record, frozen=True):
    """A case as the suite's file has it."""

    prompt: Json = field(name="prompt", default=None)
    expect: Json = field(name="expect", default=UNSET)
    steps: Json = field(name="steps", default=UNSET)
    fakes: Json = field(name="fake", default=None)
    history: Json = field(name="history", default=None)
    kind: str = field(name="kind", default="")


class _CallEntry(Record, frozen=True):
    name: Json = field(name="name", default=None)
    args: JsonObject | None = field(name="args", default=None)
    fake: Json = field(name="fake", default=UNSET)


def one_or_more(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def declared_name(name: Json, tools: Mapping[str, Tool]) -> str:
    if not isinstance(name, str) or name not in tools:
        raise InputError(not_declared(str(name), tools))
    return name


def read_fakes(value: Json, tools: Mapping[str, Tool]) -> dict[str, JsonObject]:
    with about("fake"):
        if not isinstance(value, dict | None):
            raise InputError("expected each function's name with its result")
        return {declared_name(name, tools): as_response(result) for name, result in as_object(value).items()}


def read_case(value: Json, tools: Mapping[str, Tool], suite_fakes: Mapping[str, JsonObject]) -> ProbeCase:
    entry = decode(_CaseEntry, value)
    if not as_text(entry.prompt).strip():
        raise InputError("prompt: expected some text. Put it in quotes if it is a number or holds a colon.")
    fakes = {**suite_fakes, **read_fakes(entry.fakes, tools)}
    written, steps = _written_steps(entry), []
    for number, (place, calls) in enumerate(written.items(), 1):
        with about(place):
            expected = tuple(_read_call(each, tools, fakes) for each in one_or_more(calls))
            steps.append(ExpectedStep(expected, is_exact=entry.steps is not UNSET))
            if number < len(written):
                _check_can_go_on(steps[-1])
    return ProbeCase(entry.prompt, tuple(steps), tuple(one_or_more(entry.history)), entry.kind)


def _written_steps(entry: _CaseEntry) -> JsonObject:
    """The calls of each reply, by their place in the case."""
    if entry.steps is UNSET:
        if entry.expect in (None, UNSET):
            raise InputError(
                "expect is missing. List the functions that should fire, or write [] for none. "
                "For a whole run, give steps."
            )
        return {"expect": entry.expect}
    if entry.expect is not UNSET:
        raise InputError("give expect for the first reply, or steps for a whole run, but not both")
    if not isinstance(entry.steps, list) or not entry.steps:
        raise InputError("steps: expected the calls of each reply, as in [[find_order], [refund], []]")
    return {f"steps[{index}]": calls for index, calls in enumerate(entry.steps)}


def _read_call(value: Json, tools: Mapping[str, Tool], fakes: Mapping[str, JsonObject]) -> Expected:
    entry = decode(_CallEntry, value) if isinstance(value, dict) else _CallEntry(value)
    name, args = declared_name(entry.name, tools), entry.args or {}
    if parameters := as_object(tools[name].schema.get("properties")):
        validate_keys(args, parameters)
    return Expected(name, args, fakes.get(name) if entry.fake is UNSET else as_response(entry.fake))


def _check_can_go_on(step: ExpectedStep) -> None:
    if not step.calls:
        raise InputError("[] is an answer, which ends a run, so it can only be the last step")
    for call in step.calls:
        if call.fake is None:
            raise InputError(f"no tool runs, so {call.name} needs a result. Add fake: {{{call.name}: {{...}}}}.")


def impossible_arguments(case: ProbeCase, tools: Mapping[str, Tool]) -> Iterator[str]:
    """Expected values that the schema refuses, so that no call could be both valid and as expected."""
    for call in case.expected_calls:
        schema = tools[call.name].schema
        of_each_value = {key: value for key, value in schema.items() if key in SCHEMA_MAPS}
        if call.args and (problem := argument_problem(of_each_value, call.args)):
            yield f"it expects what the schema of {call.name} refuses ({problem})"
