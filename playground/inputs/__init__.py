"""The one way in. A file, a text or a Python object becomes `Evidence`, which `doctor.diagnosis` then judges.

Whole exchanges are read by `exchanges.py`, and clues in anything less tidy by `pastes/`. Nothing is run or sent.
"""

import re
from contextlib import suppress
from copy import replace
from pathlib import Path

from playground.core.kinds import Service
from playground.core.session import Session, thread_ends
from playground.core.state import State
from playground.core.values import compact
from playground.dialects.foreign import read_declarations
from playground.doctor import case_at
from playground.doctor.case import Case
from playground.doctor.clients import client_in_traffic
from playground.doctor.evidence import Evidence, Given
from playground.errors import InputError, InvalidCaptureError, JsonSyntaxError, TooLargeError
from playground.host.files import about, read_text, unfenced
from playground.host.secrets import without_keys
from playground.inputs.conversations import Exchange, Traffic, session_from
from playground.inputs.curl import is_curl
from playground.inputs.exchanges import import_file, import_text
from playground.inputs.objects import case_in, text_of
from playground.inputs.traces import is_trace
from playground.store.session_files import is_session, open_session
lazy from playground.host.yaml_data import parse_yaml
lazy from playground.inputs.pastes import clues_in, request_in
lazy from playground.inputs.project import (
    SUPPORTED_LANGUAGES,
    evidence_in_folder,
    mentions_gemini,
    read_notebook_evidence,
)
lazy from playground.inputs.project_index import FileInProject, ProjectIndex
lazy from playground.inputs.source import ENDINGS, UNPARSED_ENDINGS

_NOTEBOOK = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat)"(?s:.*)"cell_type"')
_YAML = re.compile(r"(?:#[^\n]*\n|---\n|\s)*(?:interactions|http_interactions|contents|request|model|version):\s")
_YAML_TOOLS = re.compile(
    r"(?:#[^\n]*\n|---\n|\s)*(?:(?:function_?[dD]eclarations|tools|parameters):\n|-? ?name: \w+\n)"
)
_SHOWS_OUTPUT = re.compile(
    r"""^\s*"(?:error|candidates)": [\[{]|^\W*"error"\W+"code"|^HTTP/"""
    r"""|^(?:data: )?\{"[^\n]{0,200}?(?:choices|candidates)":""",
    re.MULTILINE,
)


def evidence_in_file(path: Path, given: Given, branch: str = "", needs_request: bool = False) -> Evidence:
    if path.is_dir() and needs_request:
        raise InputError(f"{path} is a folder. Name a file that holds a request, or a session.")
    if path.is_dir():
        return evidence_in_folder(path, given)
    if is_session(path):
        return _in_session(path, given, branch)
    if needs_request:
        skipped: list[str] = []
        return Evidence(_as_given(_cases_of(import_file(path, given.model, skipped)), given), notices=skipped)
    with about(path):
        return evidence_in_text(read_text(path), given, path)


def evidence_in_text(text: str, given: Given, file: Path | None = None) -> Evidence:
    """`file` says which language the text is in, and where a curl command's body file is looked for."""
    if not text.strip():
        raise InputError("it is empty. Give an error, a log, a printed object, source code or a request.")
    suffix = file.suffix.lower() if file else ""
    if suffix == ".ipynb" or _NOTEBOOK.match(text):
        return read_notebook_evidence(text, given, file)
    text, key_line = without_keys(text)
    skipped: list[str] = []
    cases = _as_given(_whole_requests(text, given.model, file.parent if file else None, skipped), given)
    evidence = Evidence(cases, key_line=key_line, skipped=[("", message) for message in skipped])
    evidence.client = client_in_traffic(text) if evidence.cases else None
    if not evidence.cases:
        as_json, language, files = _from_yaml(text), ENDINGS.get(suffix), None
        if file and language:
            index = ProjectIndex.from_file(file)
            files, evidence.modules = FileInProject(index, file, language), index.names
        evidence.clues = clues_in(as_json or text, given, language, files)._replace(has_lines=not as_json)
        evidence.is_source_file = language is not None
        if suffix in UNPARSED_ENDINGS:
            evidence.unchecked_reason = f"{suffix} files are not parsed. {SUPPORTED_LANGUAGES}"
        elif language and not (evidence.clues.fragments or mentions_gemini(text)):
            evidence.unchecked_reason = "the file does not name Gemini, and has no request or tool."
    elif is_curl(unfenced(text)):
        evidence.shown_body = request_in(text)
    return evidence


def evidence_in_object(subject: object, given: Given) -> Evidence:
    """`subject` is an exception, an SDK object, a dict or a list."""
    text = text_of(subject)
    case = case_in(subject, text, given.model)
    return Evidence(_as_given([case], given)) if case else evidence_in_text(text, given)


def _in_session(path: Path, given: Given, branch: str) -> Evidence:
    opened = open_session(path)
    session = opened.session
    session.switch(branch or session.branch)
    if not _has_traffic(session.state):
        raise InputError(f"{path}: this branch has no request yet")
    cases = _latest(session, all_branches=not branch and session.branch.startswith("conversation "))
    if given.model:
        cases = [replace(case, request=case.request.with_setup(model=given.model)) for case in cases]
    return Evidence(_as_given(cases, given), notices=opened.notices)


def _as_given(cases: list[Case], given: Given) -> list[Case]:
    return [
        replace(each, backend=Service.VERTEX if given.vertex else each.backend, expected=given.expected)
        for each in cases
    ]


def _cases_of(traffic: list[Traffic]) -> list[Case]:
    if len(traffic) == 1 and isinstance(traffic[0], Exchange):
        return [Case(*traffic[0])]
    return _latest(session_from(traffic), all_branches=True)


def _has_traffic(state: State) -> bool:
    return bool(state.link or state.socket)


def _latest(session: Session, all_branches: bool) -> list[Case]:
    with_traffic = (name for name in session.branches if _has_traffic(session.state_of(name)))
    others = [name for name in with_traffic if name != session.branch] if all_branches else []
    ends = ((name, end) for name in (session.branch, *others) for end in thread_ends(session.branches[name]))
    return [replace(case_at(end), branch=name) for name, end in ends]


def _from_yaml(text: str) -> str:
    """Return declarations that are kept in YAML as JSON, and an empty text for anything else."""
    if len(text) < 10**6 and _YAML_TOOLS.match(body := unfenced(text)):
        with suppress(InputError):
            value = parse_yaml(body)
            declarations = read_declarations(value).declarations
            return compact({"functionDeclarations": declarations} if declarations else value)
    return ""


def _whole_requests(text: str, model: str, folder: Path | None, skipped: list[str]) -> list[Case]:
    """The cases in a tidy request, archive or trace, if the text is one. `skipped` gains a note on each bad part."""
    body = unfenced(text).lstrip()
    is_command = is_curl(body) and not _SHOWS_OUTPUT.search(body)
    if not (is_command or body.startswith(("{", "[")) or _YAML.match(body[:5000])):
        return []
    if body.startswith("[") and '"part_kind"' in body[:5000]:  # pydantic-ai's messages have `parts` too
        return []
    try:
        cases = _cases_of(import_text(text, model, folder, skipped))
    except TooLargeError, InvalidCaptureError:
        raise
    except InputError as error:
        if is_trace(body):
            raise
        if body.startswith("{") and isinstance(error, JsonSyntaxError):
            skipped.append(f"It is not valid JSON at {error.position}, so it was read as far as it could be.")
        return []
    return [] if cases[0].request.model.startswith("claude") else cases  # its `messages` are another API's again
