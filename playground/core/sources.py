"""Where tools and settings come from, and how a branch catches up with what those sources say today."""

import re
from collections.abc import Collection, Iterable, Mapping
from copy import replace
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct, field

from playground.core.kinds import Origin
from playground.core.settings import Settings, flattened, unflattened
from playground.core.state import State
from playground.core.steps import Configure, Declare, Note, Step, Sync, Tool
from playground.core.values import JsonObject, as_object, as_text, canonical, sha256_hex

DATA_ENDINGS = (".json", ".jsonc", ".yaml", ".yml")
FILE_ENDINGS = (".py", *DATA_ENDINGS)
_FILE_AND_MEMBER = re.compile(rf"(.*?(?:{'|'.join(map(re.escape, FILE_ENDINGS))})):([^/\\]+)", re.IGNORECASE)
_KEPT_INSTRUCTION = (
    "The captured instruction stays. The one in {} differs, and may be a template that the program fills in. "
    "To send today's, restart the program, or edit the instruction here."
)


class SourceKind(StrEnum):
    """Its value is the prefix with which a session writes such a source."""

    SAMPLE = "sample:"
    MODULE = "module:"
    MCP = "mcp:"
    SYSTEM = "system:"
    OBJECT = "object:"  # given to the Python API, and gone with that process
    FILE = ""


class Source(NamedTuple):
    kind: SourceKind
    location: str  # a path, a module's name, or an MCP server's command or URL
    member: str = ""  # the object or server that was named after a colon

    @classmethod
    def parse(cls, name: str) -> Source:
        kind = next(kind for kind in SourceKind if name.startswith(kind))
        rest = name.removeprefix(kind)
        if kind is SourceKind.MODULE:
            return cls(kind, *rest.split(":", 1))
        if kind in (SourceKind.FILE, SourceKind.SAMPLE) and (match := _FILE_AND_MEMBER.fullmatch(rest)):
            return cls(kind, match[1], match[2])
        return cls(kind, rest)

    @property
    def is_python(self) -> bool:
        is_file = self.kind in (SourceKind.FILE, SourceKind.SAMPLE)
        return self.kind is SourceKind.MODULE or (is_file and self.location.lower().endswith(".py"))

    @property
    def may_run_code(self) -> bool:
        """Whether reading it may start a process. A data file does if it lists MCP servers."""
        is_url = self.location.startswith(("http:", "https:"))
        return self.kind not in (SourceKind.SYSTEM, SourceKind.OBJECT) and not is_url

    @property
    def label(self) -> str:
        """The source's name as the user would type it, without the parts of a URL that may hold a token."""
        if self.kind is SourceKind.MCP and not self.may_run_code:
            return re.sub(r"(?<=://)[^/]*@", "", str(self).partition("?")[0], count=1)
        return str(self).removeprefix(SourceKind.MODULE).removeprefix(SourceKind.SYSTEM)

    def __str__(self) -> str:
        return f"{self.kind}{self.location}:{self.member}" if self.member else f"{self.kind}{self.location}"


class Place(NamedTuple):
    """Where a tool is written. The line is 0 if it is not known."""

    file: str
    line: int = 0


class Difference(NamedTuple):
    """A way in which what a source offers is not what its program would send or do."""

    text: str
    setting: str = ""  # which settles it, if the user gives that
    members: tuple[str, ...] = ()  # other objects of its module that could be named
    value: str = ""  # of `setting`, if the program's own is known


class Offer(Struct):
    """What one source holds."""

    tools: list[Tool] = field(default_factory=list)
    settings: JsonObject = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)  # by the tool's key
    written: dict[str, JsonObject] = field(default_factory=dict)  # each schema before an adapter converted it
    foreign_keys: dict[str, str] = field(default_factory=dict)  # where another API's form had each tool's schema
    failures: list[str] = field(default_factory=list)  # the notes on servers that gave no tools
    differences: list[Difference] = field(default_factory=list)
    command: str = ""  # which shows what the program really sends
    instructions: str = ""  # what an MCP server asks its host to tell the model
    certainty: int = 0  # that a Python source gives a model these tools, as the worker's `Findings` has it


def sources_of(state: State) -> list[str]:
    return list(dict.fromkeys([*state.sources, *(tool.source for tool in state.tools.values() if tool.source)]))


def list_readable_sources(state: State) -> list[str]:
    """Return the sources that a later process can load. An object of the Python API ended with its process."""
    return [name for name in sources_of(state) if Source.parse(name).kind is not SourceKind.OBJECT]


def catch_up(
    state: State,
    offers: Mapping[str, Offer],
    overridden: Collection[str] = (),
    named: bool = False,
    is_programs: bool = False,
) -> list[Step]:
    """The steps that bring a branch up to date with its sources.

    Only what a source has changed since the branch last saw it is taken, so edits made in the app stay. `overridden`
    are the settings that the user's options fix. Sources that the user has just `named` may take over a tool's name.
    `is_programs` says that the branch's declarations are what those sources said when a program ran.
    """
    tools, settings, records = dict(state.tools), flattened(state.settings), []
    notes: list[Note] = []
    is_from_a_source = any("system" in state.sources[name].settings for name in offers if name in state.sources)
    if is_from_a_source or not state.settings.system:
        offers = with_server_instructions(offers)
    has_system_file = any(name.startswith(SourceKind.SYSTEM) for name in (*state.sources, *offers))
    for name, offer in offers.items():
        keys = {tool.key for tool in offer.tools}
        tools = {key: tool for key, tool in tools.items() if tool.source != name or tool.key in keys}
    for name, offer in offers.items():
        before = state.sources.get(name) or _assumed_record(state, name, offer, named)
        fixed = {*before.overridden, *overridden}
        if has_system_file and not name.startswith(SourceKind.SYSTEM):
            fixed.add("system")
        joins_a_capture = name not in state.sources and state.is_captured
        if joins_a_capture and "system" not in fixed and _has_other_instruction(name, offer, state):
            fixed.add("system")
            notes.append(Note(_KEPT_INSTRUCTION.format(Source.parse(name).label)))
        now = Sync(name, _fingerprints(offer.tools), _hashed(offer.settings), tuple(sorted(fixed)), offer.certainty)
        _merge_tools(tools, offer, before, now, named, joins_a_capture and is_programs)
        _merge_settings(settings, offer, before, now)
        if now != state.sources.get(name):
            records.append(now)
    removed = tuple(name for name in state.tools if name not in tools)
    settings["allowed"] = [name for name in settings["allowed"] if name not in removed]
    origin = Origin.LOADED if named and not state.link else Origin.RELOADED
    return [*steps_to(state, tools, state.settings.changed(unflattened(settings)), origin), *records, *notes]


def _has_other_instruction(name: str, offer: Offer, state: State) -> bool:
    theirs, captured = as_text(offer.settings.get("system")).split(), state.settings.system.split()
    return bool(theirs and captured) and theirs != captured and not name.startswith(SourceKind.SYSTEM)


def with_server_instructions(offers: Mapping[str, Offer]) -> Mapping[str, Offer]:
    """A host puts its MCP servers' instructions in the system instruction. We do so unless a source gives its own."""
    servers = [name for name, offer in offers.items() if offer.instructions]
    if not servers or any("system" in offer.settings for offer in offers.values()):
        return offers
    first, joined = offers[servers[0]], "\n\n".join(offers[name].instructions for name in servers)
    return {**offers, servers[0]: replace(first, settings=first.settings | {"system": joined})}


def steps_to(state: State, tools: Mapping[str, Tool], settings: Settings, origin: Origin) -> list[Step]:
    """The steps that give a branch exactly these tools and settings."""
    steps: list[Step] = []
    changed = tuple(tool for name, tool in tools.items() if tool != state.tools.get(name))
    removed = tuple(name for name in state.tools if name not in tools)
    if changed or removed:
        steps.append(Declare(changed, removed, origin))
    if settings != state.settings and (changes := state.settings.differences(settings.as_changes())):
        steps.append(Configure(changes, origin))
    return steps


def carry_over(state: State, other: State, origin: Origin = Origin.EDITED) -> list[Step]:
    """The steps that give a branch the tools and settings of another, and its record of their sources."""
    records = [record for name, record in other.sources.items() if record != state.sources.get(name)]
    return [*steps_to(state, other.tools, other.settings, origin), *records]


def fingerprint(value: object) -> str:
    return sha256_hex(canonical(value).encode())[:12]


def _hashed(settings: JsonObject) -> JsonObject:
    return {key: fingerprint(value) for key, value in flattened(settings).items()}


def _fingerprints(tools: Iterable[Tool]) -> JsonObject:
    """Each tool's declaration, without the name that the app may have changed, and whether it only reads."""
    return {tool.key: [fingerprint(tool.declaration | {"name": ""}), tool.read_only] for tool in tools}


def _assumed_record(state: State, name: str, offer: Offer, named: bool) -> Sync:
    """A version 1 session has no record, so its tools are taken to be what the source held."""
    ours = [] if named else [tool for tool in state.tools.values() if tool.source == name]
    # It does not say whether the user had named a file or one function in it. A lone tool suggests the function.
    others = offer.tools if len(ours) == 1 else []
    return Sync(name, _fingerprints([*others, *ours]))


def _merge_tools(
    tools: dict[str, Tool], offer: Offer, before: Sync, now: Sync, named: bool, may_be_newer: bool
) -> None:
    ours = {tool.key: tool for tool in tools.values() if tool.source == now.source}
    for theirs in offer.tools:
        old, new, other = before.tools.get(theirs.key), now.tools[theirs.key], tools.get(theirs.name)
        if kept := ours.get(theirs.key):
            old_declaration, was_read_only = old if isinstance(old, list) and len(old) == 2 else (None, None)
            if new[0] != old_declaration:
                kept = replace(kept, declaration=theirs.declaration | {"name": kept.name})
            if theirs.read_only != was_read_only:
                kept = replace(kept, read_only=theirs.read_only)
            tools[kept.name] = kept.with_code_of(theirs)
        elif old is not None and not named:
            continue  # the user removed it, or its name was taken
        elif other and not other.function and theirs.function:  # a bare declaration, as in an import, gains the code
            # The program's own form is the exact one, so it stays unless the file has been changed since.
            declaration = (theirs if may_be_newer and _words(theirs) != _words(other) else other).declaration
            tools[other.name] = replace(other.with_code_of(theirs), declaration=declaration, read_only=theirs.read_only)
        elif not other or named:
            tools[theirs.name] = theirs


def _words(tool: Tool) -> tuple[set[str], set[str]]:
    """What it tells the model, however a client shares a docstring out between the tool and its parameters."""
    parameters = as_object(tool.schema.get("properties"))
    texts = [tool.description, *(as_text(as_object(each).get("description")) for each in parameters.values())]
    return set(parameters), set(re.findall(r"\w+", " ".join(texts))) - {"Args", *parameters}


def _merge_settings(settings: JsonObject, offer: Offer, before: Sync, now: Sync) -> None:
    theirs, defaults = flattened(offer.settings), flattened(Settings())
    for key in {*before.settings, *now.settings}.difference(now.overridden):
        if before.settings.get(key) == now.settings.get(key):
            continue
        if key in theirs or key in defaults:
            settings[key] = theirs.get(key, defaults.get(key))
        else:
            settings.pop(key, None)
