"""Finding clues in whatever people have in hand: tracebacks, logs, printed objects, fragments and source code.

The text is cleaned and cut into source and log. The values in each are put together into fragments of exchanges.
"""

import re

from playground.core.wording import size
from playground.doctor.evidence import Clues, Given, Unread
from playground.doctor.shown_values import Fields
from playground.errors import TooLargeError
from playground.inputs.pastes.fragments import fragments_of
from playground.inputs.pastes.other_routes import LIVE
from playground.inputs.pastes.pieces import Finder, read_values
from playground.inputs.pastes.program_values import list_containers
from playground.inputs.pastes.sources import Source, source_in
from playground.inputs.source import Language
from playground.inputs.source.project_files import ProjectFiles

MAX_PASTE = 20_000_000
_WINDOW = 400_000  # how much of a long log is read for values; all of it is read for messages
_NEAR = 20_000
_VALUE_KEYS = re.compile(
    r"function_?(?:[cC]all|[dD]eclarations)|finish_?[rR]eason|candidates|contents|properties|tool_?[cC]all"
)
_MODEL = re.compile(r"gemini-\d[\w.-]*\w")
_VERTEX = re.compile(
    r"aiplatform|[vV]ertex ?AI\b|vertexai ?[=:] ?[tT]rue|import vertexai|vertex-ai|Unable to submit request"
)
_NATIVE = re.compile(r"generate_?[cC]ontent|google\.genai|import genai|@google/gen|function_?[dD]eclarations")
_TRANSLATES = re.compile(r"(?i)completions|litellm|bind_?tools|interactions|/openai")


def clues_in(text: str, given: Given, language: Language | None = None, files: ProjectFiles | None = None) -> Clues:
    if len(text) > MAX_PASTE:
        raise TooLargeError(
            f"it is larger than the limit of {size(MAX_PASTE)} for a log. Give only the part that failed."
        )
    source = source_in(text, language, files)
    log = "\n".join("" if number in source.lines else line for number, line in enumerate(source.text.split("\n"), 1))
    return clues_of(source, log, given)


def clues_of(source: Source, log: str, given: Given) -> Clues:
    text, named = source.text, _MODEL.findall(source.text) or [""]
    given = given._replace(vertex=given.vertex or (bool(_VERTEX.search(text)) and "generativelanguage" not in text))
    takes_openai_tools = not _NATIVE.search(text) or bool(_TRANSLATES.search(text))
    window, first_line = _window(log)
    unread, is_live = [*source.unread], bool(LIVE.search(text))
    if len(_VALUE_KEYS.findall(window)) < len(_VALUE_KEYS.findall(log)):
        message = f"Before line {first_line}, the text was searched for errors, but not for requests or replies."
        unread.append(Unread(message))
    in_log = Finder(read_values(window, first_line), False, takes_openai_tools, is_live)
    in_source = Finder(list_containers(source.program), True, takes_openai_tools, is_live)
    if not (in_log.is_complete and in_source.is_complete):
        unread.append(Unread("Its requests and tools hold too many values, so some were not checked."))
    printed, written = in_log.pieces, in_source.pieces
    named = named if named[-1] else [each.model for each in written.requests if each.model] or named
    fragments = fragments_of(printed, written)
    return Clues(
        text, source.lines, source.program, log, printed, written, fragments, given, named[-1], unread, is_live
    )


def request_in(text: str) -> Fields | None:
    """The one request in a text, with the line of each of its members."""
    requests = (each for each in read_values(*_window(text)) if isinstance(each, Fields) and not each.is_partial)
    return next((each for each in requests if each.keys() & {"contents", "input"}), None)


def _window(text: str) -> tuple[str, int]:
    """The parts of a long text that are near its latest signs of a value, and the line that they start on."""
    if len(text) <= _WINDOW:
        return text, 1
    spans: list[list[int]] = []
    for match in _VALUE_KEYS.finditer(text):
        if spans and match.start() - _NEAR <= spans[-1][1]:
            spans[-1][1] = match.end() + _NEAR
        else:
            spans.append([max(match.start() - _NEAR, 0), match.end() + _NEAR])
    pieces, room, position = list[str](), _WINDOW, len(text)
    for start, end in reversed(spans):
        start = max(start, min(end, len(text)) - room)
        pieces += ["\n" * text.count("\n", end, position), text[start:end]]
        room, position = room - len(pieces[-1]), start
        if room <= 0:
            break
    return "".join(reversed(pieces)), text.count("\n", 0, position) + 1
