"""Probe suites: reading them, and the requests that they stand for."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from playground.core.kinds import Mode
from playground.core.records import validate_keys
from playground.core.schema_mistakes import schema_mistake
from playground.core.settings import Settings, flattened
from playground.core.sources import FILE_ENDINGS, Place, Source, SourceKind
from playground.core.state import State
from playground.core.steps import Prompt, Tool
from playground.core.thinking import fit
from playground.core.values import Json, JsonObject, as_list, as_object, compact
from playground.core.wording import names
from playground.dialects import dialect_of
from playground.dialects.requests import Request, build_request, check_allowed_names
from playground.errors import InputError
from playground.host.config import respelled
from playground.host.files import about, read_data
from playground.host.places import locate_sample
from playground.host.project import Project
from playground.probe.cases import (
    ProbeCase,
    declared_name,
    impossible_arguments,
    one_or_more,
    read_case,
    read_fakes,
)
from playground.probe.suite_settings import ROUTE, SettingsAround
from playground.tools.declarations import from_data
from playground.tools.differences import differences_in_words
from playground.tools.specs import resolve
from playground.tools.toolbox import Toolbox

MAX_REQUESTS = 100_000
SETTINGS = (
    *("model", "api", "mode", "allowed", "allow", "once", "system"),
    *("thinking", "max_output", "builtins", "temperature", "seed"),
)


@dataclass(frozen=True)
class Variant:
    name: str
    state: State

    def request(self, case: ProbeCase, later_items: Sequence[Json] = ()) -> Request:
        """`later_items` are the replies and results that a run has added to the case's history."""
        settings = fit(self.state.settings) if dialect_of(self.state.settings.api).call_sdk else self.state.settings
        if later_items and settings.once:
            settings = replace(settings, mode=Mode.AUTO, allowed=())
        asked = replace(self.state, settings=replace(settings, stream=False, stream_args=False))
        request = build_request(asked)
        opening = case.history or request.dialect.prompt_items(Prompt(case.prompt))
        return request.with_history([*opening, *later_items])


@dataclass(frozen=True)
class Suite:
    runs: int
    variants: list[Variant]
    cases: list[ProbeCase]
    notes: list[str]  # on its tools
    places: dict[str, Place]  # where each tool is written
    # The settings that come from the user's config or session, apart from the model and API.
    carried: tuple[str, ...] = ()

    @property
    def destination(self) -> str:
        """The models that it is sent to, and the settings that the suite's own text does not show."""
        models = names(dict.fromkeys(each.state.settings.model for each in self.variants))
        carried = ", ".join(self.carried)
        return f"{models}, with your own settings for {carried}" if carried else models


class Outline(NamedTuple):
    """What can be said of a suite before any of its code is imported."""

    unknown_code: list[str]  # what it names that the user never has
    requests: int

    @property
    def warning(self) -> str:
        listed = "".join(f"\n  {each}" for each in self.unknown_code)
        return f"The suite names code that you have not used before, which would run as you when imported:{listed}"


def outline_of(path: Path, toolbox: Toolbox, runs: int | None = None) -> Outline:
    path = locate_sample(path)
    with about(path):
        fields = _read_fields(path, runs)
        with about("tools"):
            specs = _tool_specs(fields, path, toolbox.project)
            sources = [str(each.source) for spec in specs for each in resolve(spec, toolbox.project)]
    unknown = [toolbox.project.trust_key(Source.parse(name)) for name in toolbox.untrusted(sources)]
    return Outline(unknown, _most_requests(fields))


def _most_requests(fields: JsonObject) -> int:
    steps = sum(max(len(as_list(as_object(case).get("steps"))), 1) for case in one_or_more(fields.get("cases")))
    return int(fields["runs"]) * max(len(one_or_more(fields.get("variants"))), 1) * steps


def _read_fields(path: Path, runs: int | None) -> JsonObject:
    fields = validate_keys(read_data(path), ("tools", "cases", "runs", "variants", "declarations", "fake", *SETTINGS))
    runs = runs or fields.get("runs", 20)
    if type(runs) is not int or runs < 1:
        raise InputError(f"runs: expected a whole number from 1, found {compact(runs)}")
    return fields | {"runs": runs}


def _tool_specs(fields: JsonObject, path: Path, project: Project) -> list[str]:
    specs = [each if isinstance(each, str) else compact(each) for each in one_or_more(fields.get("tools"))]
    return [_located(spec, path.parent, project) for spec in specs]


async def read_suite(path: Path, toolbox: Toolbox, around: SettingsAround, runs: int | None = None) -> Suite:
    """This imports its tools, so ask about its outline first."""
    path = locate_sample(path)
    with about(path):
        fields = _read_fields(path, runs)
        with about("tools"):
            loaded = await toolbox.load(_tool_specs(fields, path, toolbox.project))
        with about("declarations"):
            inline = from_data(fields["declarations"]).tools if fields.get("declarations") else []
        tools = {tool.name: tool for tool in (*loaded.tools, *inline)}
        if not tools:
            raise InputError("tools: name at least one file of tools")
        settings = around.resolve(loaded, written := _settings_in(fields))
        loaded.notes += differences_in_words(toolbox, loaded.offers, settings, [*fields, *around.chosen])
        variants: list[Variant] = []
        for index, each in enumerate(one_or_more(fields.get("variants")) or [{"name": "baseline"}]):
            with about(f"variants[{index}]"):
                variants.append(_variant(each, settings, tools, [variant.name for variant in variants]))
        cases, fakes = [], read_fakes(fields.get("fake"), tools)
        for index, each in enumerate(one_or_more(fields.get("cases"))):
            with about(f"cases[{index}]"):
                cases.append(read_case(each, tools, fakes))
        if not cases:
            raise InputError("cases: give at least one, with a prompt and what to expect")
        if _most_requests(fields) > MAX_REQUESTS:
            raise InputError(f"it asks for more than the limit of {MAX_REQUESTS:,} requests")
        loaded.notes += [*_check_schemas(tools, cases), *_hopeless_cases(tools, variants, cases)]
    places = {tool.name: place for tool in loaded.tools if (place := toolbox.place_of(tool))}
    places |= {tool.name: Place(str(path)) for tool in inline}
    usual, yours = flattened(Settings()), around.defaults | around.chosen
    told = (key for key in yours if key not in (*ROUTE, *written) and (key in SETTINGS or key.startswith("extra.")))
    carried = tuple(key for key in told if flattened(settings).get(key) == yours[key] != usual.get(key))
    return Suite(fields["runs"], variants, cases, loaded.notes, places, carried)


def _check_schemas(tools: Mapping[str, Tool], cases: list[ProbeCase]) -> Iterator[str]:
    """A mistake is only a warning in a tool that no case expects, since that may be one of a server's many."""
    expected = {call.name for case in cases for call in case.expected_calls}
    for name, tool in tools.items():
        if mistake := schema_mistake(tool.schema):
            if name in expected:
                raise InputError(f"no call to {name} could pass, so nothing was sent. In its schema, {mistake}")
            yield f"In the schema of {name}, {mistake}"


def _hopeless_cases(tools: Mapping[str, Tool], variants: list[Variant], cases: list[ProbeCase]) -> Iterator[str]:
    for index, case in enumerate(cases):
        yield from (f"cases[{index}] cannot pass: {why}." for why in impossible_arguments(case, tools))
    if any(len(case.steps) > 1 and not case.steps[-1].calls for case in cases):
        for variant in variants:
            if variant.state.settings.mode is Mode.ANY and not variant.state.settings.once:
                yield f"In {variant.name}, mode ANY always forces a call, so no run can answer. Add once: true."


def _located(spec: str, folder: Path, project: Project) -> str:
    """A path counts from the suite's own folder. Anything else names a sample or a module."""
    source = Source.parse(spec)
    if source.kind is SourceKind.SAMPLE:
        return str(Source(SourceKind.FILE, str(project.path_of(source)), source.member))
    is_path = source.location.lower().endswith(FILE_ENDINGS) or "/" in spec or (folder / spec).exists()
    return str(folder / spec) if is_path else spec


def _settings_in(fields: JsonObject) -> JsonObject:
    return respelled({key: value for key, value in fields.items() if key in SETTINGS})


def _variant(value: Json, settings: Settings, tools: dict[str, Tool], taken: list[str]) -> Variant:
    fields = validate_keys(value, ("name", "descriptions", *SETTINGS))
    name = str(fields.get("name") or "")
    if not name or name in taken:
        raise InputError("name: each variant needs a name of its own")
    descriptions = fields.get("descriptions") or {}
    with about("descriptions"):
        if not isinstance(descriptions, dict) or not all(isinstance(text, str) for text in descriptions.values()):
            raise InputError("expected each function's name with its new description")
        for function, text in descriptions.items():
            tool = tools[declared_name(function, tools)]
            tools = tools | {function: tool.declaring(description=text)}
    state = State(settings.changed(_settings_in(fields)), tools)
    if state.settings.allowed and not state.settings.mode.takes_names:
        raise InputError("allowed: names need mode ANY or VALIDATED")
    check_allowed_names(state)
    return Variant(name, state)
