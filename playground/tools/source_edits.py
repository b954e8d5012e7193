"""Planning edits that change a tool's description in its source, and are confirmed to change nothing else."""

import ast
import io
import itertools
import json
import tokenize
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from playground.core.settings import flattened
from playground.core.sources import Offer, Place, Source
from playground.core.steps import Tool
from playground.core.values import Json
from playground.core.wording import names
from playground.errors import InputError
from playground.host.atomic_files import replace_files
from playground.host.files import about, parse_data, read_bytes
from playground.tools.python_worker import PythonWorker
from playground.tools.toolbox import Toolbox
from playground.tools.write_back import rewritings
lazy from playground.tools.data_write_back import with_description

_MOST_PLACES = 20  # each costs an import of the user's modules


@dataclass(frozen=True)
class SourceEdit:
    path: Path
    before: str
    after: str
    encoding: str

    def write(self) -> None:
        write_edits([self])


def write_edits(edits: list[SourceEdit]) -> None:
    """Write `edits` atomically and without redaction. Nothing is written if any of their files has changed."""
    for edit in edits:
        with about(edit.path.name):
            if read_bytes(edit.path) != edit.before.encode(edit.encoding):
                raise InputError("it has changed since the diff was made, so nothing was written")
    replace_files({edit.path: edit.after.encode(edit.encoding) for edit in edits})


class Rewrite(NamedTuple):
    tool: Tool
    place: Place
    old: str
    new: str


class _Fact(NamedTuple):
    """The name of one thing that a source gives."""

    source: str
    label: str


Edits = dict[Path, SourceEdit]


async def plan_edits(rewrites: Iterable[Rewrite], toolbox: Toolbox, tools: Iterable[Tool]) -> list[SourceEdit]:
    """One edit for each file. `tools` are all that are in use, since another may share the description's text."""
    edits: Edits = {}
    in_use = [Source.parse(name) for name in dict.fromkeys(tool.source for tool in tools) if name in toolbox.offers]
    for rewrite in rewrites:
        path, source = Path(rewrite.place.file), Source.parse(rewrite.tool.source)
        with about(path.name):
            try:
                if source.is_python:
                    edit = await _python_edit(rewrite, edits, toolbox, in_use)
                else:
                    edit = _data_edit(rewrite, _as_planned(path, edits))
                edit.after.encode(edit.encoding)
            except (SyntaxError, UnicodeError) as error:
                raise InputError(f"it cannot be rewritten: {error}") from None
        edits[edit.path] = edit
    return list(edits.values())


def _as_planned(path: Path, edits: Edits) -> SourceEdit:
    if path in edits:
        return edits[path]
    data = read_bytes(path)
    is_python = path.suffix.lower() == ".py"
    encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0] if is_python else json.detect_encoding(data)
    return SourceEdit(path, data.decode(encoding), data.decode(encoding), encoding)


def _data_edit(rewrite: Rewrite, file: SourceEdit) -> SourceEdit:
    is_json = ".json" in file.path.suffix.lower()
    text = with_description(file.after, rewrite.tool.key, rewrite.old, rewrite.new, is_json)
    if _differences(parse_data(file.after, file.path), parse_data(text, file.path)) != [rewrite.new]:
        raise InputError("other parts of the file share this description, so nothing was written. Edit it there.")
    return replace(file, after=text)


def _differences(before: Json, after: Json) -> list[Json]:
    """The values of `after` that are not as they were."""
    if isinstance(before, dict) and isinstance(after, dict):
        return [each for key in before | after for each in _differences(before.get(key), after.get(key))]
    if isinstance(before, list) and isinstance(after, list):
        return [each for pair in itertools.zip_longest(before, after) for each in _differences(*pair)]
    return [] if before == after else [after]


async def _python_edit(rewrite: Rewrite, edits: Edits, toolbox: Toolbox, in_use: list[Source]) -> SourceEdit:
    """Each likely place is tried in a worker of its own, which reads the edited text in place of the file."""
    own = Source.parse(rewrite.tool.source)
    surroundings = toolbox.surroundings(own)
    others = [each for each in in_use if each.is_python and each != own and toolbox.surroundings(each) == surroundings]
    worker = PythonWorker(surroundings, toolbox.project, toolbox.bound, toolbox.written)

    async def offers_with(*more: SourceEdit) -> list[Offer]:
        texts = {str(each.path): each.after for each in (*edits.values(), *more)}
        return await worker.read_as_if([own, *others], texts)

    try:
        offers = await offers_with()
        before, wanted = _facts(offers), _Fact(str(own), _description_label(rewrite.tool))
        if before.get(wanted) != rewrite.old.split():
            raise InputError(f"the description of {rewrite.tool.name} is no longer the one that was replaced")
        problem = "this description is not one piece of text in the project"
        place = offers[0].places[rewrite.tool.key]  # an earlier edit may have moved it
        for edit in itertools.islice(_candidates(rewrite, place, worker.module_files, edits), _MOST_PLACES):
            try:
                after = _facts(await offers_with(edit))
            except InputError:
                continue  # the program needs this text as it is
            if after.get(wanted) != rewrite.new.split():
                continue
            if side_effects := _changed(before, after) - {wanted.label}:
                # What differs from one import to the next, such as the time in an instruction, is not our doing.
                side_effects -= _changed(before, _facts(await offers_with()))
            if not side_effects and (constant := _shared_constant(edit, worker.module_files)):
                problem = f"this description is the constant {constant}, which other code uses too"
                continue
            if not side_effects:
                return edit
            problem = f"changing this description would also change {names(sorted(side_effects))}"
        raise InputError(f"{problem}, so nothing was written. Edit it there.")
    finally:
        await worker.close()


def _candidates(rewrite: Rewrite, place: Place, module_files: list[str], edits: Edits) -> Iterator[SourceEdit]:
    for name in dict.fromkeys([place.file, *module_files]):
        file = _as_planned(Path(name), edits)
        for text in rewritings(file.after, place.line if name == place.file else 0, rewrite.old, rewrite.new):
            yield replace(file, after=text)


def _shared_constant(edit: SourceEdit, module_files: list[str]) -> str:
    """The name of the variable that the edit changes, if more than the declaration reads it."""
    old, new = (ast.parse(text.removeprefix("\ufeff")).body for text in (edit.before, edit.after))
    changed = [each for each, was in zip(new, old, strict=False) if ast.dump(each) != ast.dump(was)]
    constants = [
        each
        for each in changed
        if isinstance(each, ast.Assign | ast.AnnAssign) and isinstance(each.value, ast.Constant)
    ]
    if not constants:
        return ""
    nodes = (node for file in module_files for node in ast.walk(ast.parse(Path(file).read_bytes())))
    mentions = Counter(getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes)
    targets = (
        node.id
        for each in constants
        for node in ast.walk(each)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    )
    return next((name for name in targets if mentions[name] > 2), "")  # one sets it, and one declares it


def _description_label(tool: Tool) -> str:
    return f"the description of {tool.key}"


def _facts(offers: list[Offer]) -> dict[_Fact, object]:
    facts: dict[_Fact, object] = {}
    for offer in offers:
        for tool in offer.tools:
            # By its words, since frameworks indent and strip a docstring in their own ways.
            facts[_Fact(tool.source, _description_label(tool))] = tool.description.split()
            facts[_Fact(tool.source, f"the declaration of {tool.key}")] = tool.declaration | {"description": ""}
        source = offer.tools[0].source if offer.tools else ""
        facts |= {_Fact(source, f"the setting {key}"): value for key, value in flattened(offer.settings).items()}
    return facts


def _changed(before: dict[_Fact, object], after: dict[_Fact, object]) -> set[str]:
    return {fact.label for fact in before | after if before.get(fact) != after.get(fact)}
