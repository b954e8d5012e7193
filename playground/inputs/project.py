"""Reading a project's directory, or one notebook. Only the files that may call Gemini are parsed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from playground.core.wording import count, names
from playground.doctor.evidence import WHOLE_FILE, Evidence, Given, ProjectFile
from playground.errors import InputError
from playground.host.files import read_text
from playground.host.process import without_collections
from playground.host.secrets import without_keys
from playground.host.source_files import source_files
from playground.inputs.notebooks import NOTEBOOK_SUFFIX, Notebook, read_notebook
from playground.inputs.pastes import clues_in, clues_of
from playground.inputs.pastes.sources import Source
from playground.inputs.project_index import FileInProject, ProjectIndex
from playground.inputs.relevance import find_relevant_lines
from playground.inputs.source import ENDINGS, UNPARSED_ENDINGS, Language

_OF_GEMINI = (
    *("gemini", "genai", "generativeai", "generative-ai", "vertexai", "google.adk", "ai-sdk/google"),
    *("functiondeclarations", "function_declarations", "generatecontent", "generate_content"),
)
_OF_A_REQUEST = (
    *("tool", "declaration", "parameters", "properties", "function_call", "functioncall", "function_response"),
    *("functionresponse", "generate_content", "generatecontent", "chats.create", "parts", "aiza"),
)
_IGNORE = "playground: ignore"
_GENERATED = (".d.ts", ".d.mts", ".d.cts", ".min.js")
_MINIFIED_LINE_LENGTH = 1000
SUPPORTED_LANGUAGES = "The doctor reads Python, JavaScript, TypeScript and notebooks."


class _Selected(NamedTuple):
    file: Path | None  # None for a notebook that was pasted
    text: str
    language: Language
    notebook: Notebook | None = None
    relevant_lines: list[int] | None = None


def evidence_in_folder(root: Path, given: Given) -> Evidence:
    endings = (*ENDINGS, NOTEBOOK_SUFFIX, *UNPARSED_ENDINGS)
    files = [file for file in source_files(root, endings) if not file.name.endswith(_GENERATED)]
    index, evidence = ProjectIndex(root, files), Evidence(is_directory=True)
    selected = _select_files(files, index, evidence.skipped)
    # One at a time, since what is known of a file takes many times its size.
    evidence.files, evidence.file_count = _read_files(selected, index, given), len(selected)
    if not files:
        evidence.unchecked_reason = f"{root} holds no source files that git does not ignore. {SUPPORTED_LANGUAGES}"
    elif not selected:
        evidence.unchecked_reason = (
            f"{root} has {count(len(files), 'source file')}, and none that can be read both names Gemini and builds "
            f"a request or a tool. {SUPPORTED_LANGUAGES}"
        )
    else:
        searched = count(len(files), "source file")
        evidence.notices.append(f"Searched {searched}, and parsed the {len(selected)} that may call Gemini.")
    return evidence


def read_notebook_evidence(text: str, given: Given, file: Path | None) -> Evidence:
    notebook = read_notebook(text)
    if not notebook.language:
        return Evidence(files=iter(()), unchecked_reason="the notebook's kernel is not Python or JavaScript.")
    if not (notebook.errors or _mentions(notebook.code, (*_OF_GEMINI, *_OF_A_REQUEST))):
        return Evidence(files=iter(()), unchecked_reason="no code cell of the notebook names Gemini or a tool.")
    index = ProjectIndex.from_file(file) if file else ProjectIndex(Path(), ())
    selected = _Selected(file, notebook.code, notebook.language, notebook)
    name = file.as_posix() if file else ""
    files = (project_file._replace(name=name) for project_file in _read_files([selected], index, given))
    code_cells = count(len(notebook.cells), "code cell")
    return Evidence(files=files, file_count=1, notices=[f"Read {code_cells}, and the errors in the outputs."])


def mentions_gemini(text: str) -> bool:
    return _mentions(text, _OF_GEMINI)


def _mentions(text: str, words: tuple[str, ...]) -> bool:
    return any(map(text.lower().__contains__, words))


def _ignored_lines(text: str) -> set[int]:
    marked = {number for number, line in enumerate(text.split("\n"), 1) if _IGNORE in line}
    return {WHOLE_FILE} if f"{_IGNORE}-file" in text else marked


def _select_files(files: list[Path], index: ProjectIndex, skipped: list[tuple[str, str]]) -> list[_Selected]:
    """Return the files to parse. `skipped` gains a message on those that may call Gemini and cannot be parsed."""
    selected, unparsed, minified = [], [], []
    for file in files:
        try:
            text = read_text(file)
            notebook = read_notebook(text) if file.suffix == NOTEBOOK_SUFFIX and mentions_gemini(text) else None
        except (InputError, OSError) as error:
            name = index.get_name(file)
            skipped.append((name, f"{name} was not read: {getattr(error, 'strerror', None) or error}"))
            continue
        text, language = (notebook.code, notebook.language) if notebook else (text, ENDINGS.get(file.suffix))
        if _IGNORE in text:
            index.ignored[index.get_name(file)] = _ignored_lines(text)
        if not (mentions_gemini(text) and (notebook or _mentions(text, _OF_A_REQUEST))):
            continue
        if not language:
            unparsed.append(index.get_name(file))
        elif language is Language.SCRIPT and _is_minified(text):
            minified.append(index.get_name(file))
        elif notebook:
            selected.append(_Selected(file, text, language, notebook))
        elif (relevant_lines := find_relevant_lines(text)) != [] or "AIza" in text:
            selected.append(_Selected(file, text, language, None, relevant_lines))
    for file_names, reason in ((unparsed, "of a kind that is not parsed"), (minified, "minified, so were not parsed")):
        if file_names:
            skipped.append((file_names[0], f"These may call Gemini, and are {reason}: {names(file_names)}."))
    return selected


def _is_minified(text: str) -> bool:
    long_lines = re.findall(rf"^.{{{_MINIFIED_LINE_LENGTH},}}", text, re.MULTILINE)
    return sum(map(len, long_lines)) > max(len(text) / 2, 20 * _MINIFIED_LINE_LENGTH)


def _read_files(selected: list[_Selected], index: ProjectIndex, given: Given) -> Iterator[ProjectFile]:
    for item in selected:
        with without_collections():  # a syntax tree has no garbage, and is slow to traverse
            project_file = _read_file(item, index, given)
        yield project_file


def _read_file(selected: _Selected, index: ProjectIndex, given: Given) -> ProjectFile:
    file, notebook = selected.file, selected.notebook
    text, key_line = without_keys(selected.text)
    source = Source(text)
    files = FileInProject(index, file, selected.language, selected.relevant_lines) if file else None
    if notebook:
        source.read_cells([cell.count("\n") + 1 for cell in notebook.cells], selected.language, files)
    else:
        source.read(text, selected.language, files)
    clues = clues_of(source, "", given)
    project_file = ProjectFile(clues, index.get_name(file) if file else "", index.names, index.ignored, key_line)
    if not notebook:
        return project_file
    given = clues.given._replace(model=given.model or clues.named_model)
    errors = [(location, clues_in(without_keys(error)[0], given)) for location, error in notebook.errors]
    return project_file._replace(cell_locations=notebook.locations, stored_errors=errors)
