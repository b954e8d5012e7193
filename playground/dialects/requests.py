"""The request that a state stands for."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from playground.core.kinds import Mode, Origin
from playground.core.settings import Settings
from playground.core.signatures import PLACEHOLDER
from playground.core.state import Entry, State, Turn
from playground.core.steps import Pin, Prompt, Tamper, Tool
from playground.core.values import Json, JsonObject, as_text
from playground.core.wording import not_declared
from playground.dialects import dialect_of
from playground.dialects.body_edits import put
from playground.dialects.dialect import Dialect, Draft
from playground.dialects.view import RequestView, Setup
from playground.errors import InputError


@dataclass(frozen=True)
class Request:
    api: str
    model: str
    body: JsonObject
    stream: bool = False

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.api)

    @cached_property
    def view(self) -> RequestView:
        return self.dialect.view(self.body, self.model)

    @property
    def history(self) -> list[Json]:
        """The history as a list of items, whichever short form the body uses."""
        history = self.body.get(self.dialect.history_key)
        if isinstance(history, str):
            return list(self.dialect.prompt_items(Prompt(history)))
        if isinstance(history, list):
            start = len(self.dialect.preamble(self.body))
            return history[start:] if start else history
        return [history] if history else []

    @property
    def previous_id(self) -> str:
        """The stored conversation that this request goes on from, if any."""
        return as_text(self.body.get(self.dialect.previous_key))

    def with_body(self, body: JsonObject) -> Request:
        return replace(self, body=body)

    def with_history(self, items: list[Json]) -> Request:
        return self.with_body(self.body | {self.dialect.history_key: [*self.dialect.preamble(self.body), *items]})

    def spliced(self, span: range, items: list[Json]) -> Request:
        """The request with these items in place of that part of its history."""
        return self.with_history([*self.history[: span.start], *items, *self.history[span.stop :]])

    def with_setup(self, **changes: Any) -> Request:
        old = self.view.setup
        new = replace(old, **changes)
        body = self.dialect.apply(self.body, old, new)
        return Request(self.api, new.model, body, changes.get("stream", self.stream))


def setup_of(settings: Settings, tools: Mapping[str, Tool]) -> Setup:
    declarations = tuple(tool.declaration for tool in tools.values() if tool.enabled)
    stream_args = settings.stream_args and settings.stream
    # The server refuses names with another mode, so they wait, unsent, until the mode takes them.
    allowed = settings.allowed if settings.mode.takes_names else ()
    same = {each.name: getattr(settings, each.name) for each in fields(Setup) if each.name != "declarations"}
    return replace(Setup(**same), declarations=declarations, allowed=allowed, stream_args=stream_args)


def history_form(settings: Settings) -> str:
    """A name for the form of the history. A stored conversation's holds only what is new."""
    return f"{settings.api}-stored" if is_stateful(settings) else settings.api


def is_stateful(settings: Settings) -> bool:
    return settings.stateful and bool(dialect_of(settings.api).previous_key)


def envelope_of(state: State) -> JsonObject:
    """The next request without its history."""
    settings, basis = state.settings, state.basis
    dialect, setup = dialect_of(settings.api), setup_of(settings, state.tools)
    if state.wrapping_up:
        setup = replace(setup, mode=Mode.NONE, allowed=())
    if not basis or basis.settings.api != settings.api:
        envelope, pinned_fields = dialect.apply({}, None, setup), {}
    else:
        envelope = dialect.apply(basis.envelope, setup_of(basis.settings, basis.tools), setup)
        pinned_fields = _fields_of(basis.settings)
    passed_on = _fields_of(settings)
    for path in {**pinned_fields, **passed_on}:
        if path not in pinned_fields or pinned_fields[path] != passed_on.get(path):
            envelope = put(envelope, dialect.spelled(path), passed_on.get(path))
    return envelope


def _fields_of(settings: Settings) -> JsonObject:
    """The settings that are only passed on, by their paths in the request."""
    sampling = {"generationConfig.temperature": settings.temperature, "generationConfig.seed": settings.seed}
    return {path: value for path, value in sampling.items() if value is not None} | settings.extra


def build_request(state: State) -> Request:
    settings = state.settings
    dialect, form = dialect_of(settings.api), history_form(settings)
    entries, previous = _unsent_entries(state, form)
    items: list[Json] = []
    for entry in entries:
        if isinstance(entry, Prompt):
            items += dialect.prompt_items(entry, settings.model)
        elif isinstance(entry, Turn):
            items += () if entry is previous else model_items(entry, settings.api)
            items += dialect.result_items(entry.answers)
        elif entry.form == form:
            items[entry.keep :] = entry.items
    envelope = envelope_of(state)
    last = entries[-1] if entries else None
    pinned_now = isinstance(last, Pin) and last.form == form and last.envelope is not None
    if previous and not pinned_now:
        envelope = envelope | {dialect.previous_key: previous.reply.reading.response_id}
    elif not is_stateful(settings) and not pinned_now:
        envelope = {key: value for key, value in envelope.items() if key != dialect.previous_key or not key}
    if state.tamper:
        items[state.tamper.keep :], envelope = state.tamper.items, state.tamper.envelope
    # An envelope holds the history itself when that is not a list.
    body = {dialect.history_key: items} | envelope
    if (preamble := dialect.preamble(envelope)) or not (pinned_now or state.tamper):
        body[dialect.history_key] = [*preamble, *items] if preamble else items
    # Some APIs ask for a stream in the path, and others in the body, which may have been pinned or tampered with.
    _, stream = dialect.route(dialect.path("model", settings.stream, False).partition("?")[0], body) or ("", False)
    return Request(settings.api, settings.model, body, stream)


def _unsent_entries(state: State, form: str) -> tuple[list[Entry], Turn | None]:
    """The entries to send, and the stored turn that they go on from, if any."""
    entries, may_be_stored = [], is_stateful(state.settings)
    for entry in state.entries_backwards():
        entries.append(entry)
        if isinstance(entry, Pin) and entry.form == form and not entry.keep and not may_be_stored:
            break  # it replaces all that came before, as each request does of a program that trims its history
        if isinstance(entry, Turn) and is_stored(entry) and form == history_form(entry.asked.settings):
            return entries[::-1], entry
    return entries[::-1], None


def is_stored(turn: Turn) -> bool:
    reply = turn.reply
    at_server = reply.origin == Origin.SERVER and bool(reply.reading.response_id)
    return at_server and is_stateful(turn.asked.settings)


def model_items(turn: Turn, api: str) -> tuple[JsonObject, ...]:
    """The model's turn, untouched. Under the other API only its text and calls can be carried over."""
    reading = turn.reply.reading
    if turn.reply.api == api:
        return reading.items
    dialect = dialect_of(api)
    return dialect.read(dialect.compose(Draft(reading.text, tuple(reading.calls), PLACEHOLDER))).items


def difference(built: Request, wanted: Request) -> tuple[int, list[Json], JsonObject]:
    """How to store `wanted` briefly: the history items to keep, those that follow, and the rest of it."""
    keep = 0
    for ours, theirs in zip(built.history, wanted.history, strict=False):
        if ours != theirs:
            break
        keep += 1
    key = wanted.dialect.history_key
    envelope = {name: value for name, value in wanted.body.items() if name != key or not isinstance(value, list)}
    preamble = wanted.dialect.preamble(wanted.body)
    return keep, wanted.history[keep:], envelope | ({key: preamble} if preamble else {})


def tamper_step(state: State, body: JsonObject, why: str) -> Tamper:
    clean = build_request(replace(state, tamper=None))
    return Tamper(*difference(clean, clean.with_body(body)), why)


def check_allowed_names(state: State) -> None:
    if state.basis or state.tamper:
        return  # a captured request goes as it is, faults and all
    declared = state.enabled_tools
    for name in setup_of(state.settings, state.tools).allowed:
        if name not in declared:
            raise InputError(f"The allowed name {not_declared(name, declared)}")
