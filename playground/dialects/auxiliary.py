"""Recognizing the requests that a program sends beside its agent's conversation, such as one for a title."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache

from playground.dialects.agents import written_name
from playground.dialects.view import RequestView

SCHEMA_TOOL = "respond_in_schema"  # Qwen Code receives structured output as a forced call to this function
_SCANNED_LENGTH = 400  # a task is stated at the start of an instruction, or at either end of a prompt
_MAX_INSTRUCTION_LENGTH = 20_000
_NEGATION_DISTANCE = 60


class AuxiliaryKind(StrEnum):
    TITLE = "title"
    ROUTING = "routing"
    SUMMARY = "summary"
    SCHEMA_CALL = "schema call"
    STRUCTURED = "structured output"  # JSON or an enum with no stated task, which may be the program's main request


_CONVERSATION = r"(?:conversation|chat|session|thread|history|transcript)"
_TASK_PATTERNS = {
    AuxiliaryKind.TITLE: re.compile(
        r"(?i)\b(?:writ|generat|creat|giv|suggest|produc|provid|propos|mak|output|return|repl|respond)\w*\b"
        r"[^.\n]{0,60}?(?<!by )\btitles?\b"
        rf"|\btitle (?:generat|this\b|the\b|for\b)|\bname (?:for )?th\w+ {_CONVERSATION}"
    ),
    AuxiliaryKind.ROUTING: re.compile(r"(?i)\brout(?:er|ing|e th\w+)\b|\bclassif(?:y|ier)\b|\bspeak next\b"),
    AuxiliaryKind.SUMMARY: re.compile(
        rf"(?i)\bsummar(?:y|ies|i[sz]\w+)\b|\b(?:compress|compact|condens|distill?)\w*[^.\n]{{0,40}}?{_CONVERSATION}"
    ),
}
_MENTIONS_CONVERSATION = re.compile(rf"(?i)\b(?:{_CONVERSATION}|so far)\b")

# "Tool output" and the like describe the transcript that an auxiliary request reads.
_TOOLS = r"(?:tools?\b(?![ -](?:outputs?|results?|responses?|calls?|names?|usage)\b)|function[ -]calling\b)"
_CALL_VERB = r"\b(?:use|using|call|calling|invoke|invoking)"
_TOOL_MENTION = re.compile(rf"(?i)\b{_TOOLS}")
_TOOL_DIRECTIVE = re.compile(
    rf"(?i)(?:{_CALL_VERB}|\bwith|\byou have) (?:[\w`'-]+ ){{0,4}}?{_TOOLS}"
    rf"|{_CALL_VERB} (?:[\w`'-]+ ){{0,3}}?functions?\b"
    rf"|{_CALL_VERB} (?:the )?`?(?!snake_case)[a-z]+_[a-z]"
)
_CALL_TARGET = re.compile(rf"(?i){_CALL_VERB} (?:the |your )?[`'\"]?(?P<name>[\w.:-]*\w)")
_WORD = re.compile(r"(?P<backtick>`)?(?P<name>\w(?:[\w.:-]*\w)?)(?P<parenthesis>\()?")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*")
_NEGATION = re.compile(r"(?i)(?:\b(?:no|not|never|without|cannot|avoid)\b|n['\u2019]t\b)[^.,;:!?\n]*\Z")


def classify_auxiliary_request(view: RequestView, function_names: frozenset[str] = frozenset()) -> AuxiliaryKind | None:
    """Return None for a request that may be an agent's own. `function_names` are those known to be the agent's.

    A lack of tools is not enough, since an agent that fails to send its tools must still be reported.
    """
    if view.names not in ([], [SCHEMA_TOOL]) or view.builtins or view.cache or view.misplaced or view.foreign:
        return None
    if view.rounds or written_name(view.setup):
        return None
    if view.names:
        return AuxiliaryKind.SCHEMA_CALL
    has_agent_instruction = _is_agent_instruction(view.setup.system, function_names)
    # A program may keep its agent's instruction when it asks about the conversation, but only once there is one.
    if has_agent_instruction and not any(turn.role == "model" for turn in view.turns):
        return None
    task = _extract_task_text(view, has_agent_instruction)
    kind = next((kind for kind, pattern in _TASK_PATTERNS.items() if pattern.search(task)), None)
    return kind or (AuxiliaryKind.STRUCTURED if view.json_output or view.enum_output else None)


def has_auxiliary_task(view: RequestView) -> bool:
    """Return whether the request is auxiliary by more than its output format."""
    return classify_auxiliary_request(view) not in (None, AuxiliaryKind.STRUCTURED)


@lru_cache(maxsize=32)
def _is_agent_instruction(instruction: str, function_names: frozenset[str]) -> bool:
    references = _find_tool_references(instruction.strip()[:_MAX_INSTRUCTION_LENGTH], function_names)
    return any(not _is_negated(reference) for reference in references)


def _find_tool_references(instruction: str, function_names: frozenset[str]) -> Iterator[re.Match[str]]:
    """Past `_SCANNED_LENGTH` only a directive counts, since a rubric or an example may mention the agent's tools."""
    yield from _TOOL_MENTION.finditer(instruction, 0, _SCANNED_LENGTH)
    yield from _TOOL_DIRECTIVE.finditer(instruction)
    yield from (match for match in _CALL_TARGET.finditer(instruction) if match["name"] in function_names)
    for match in _WORD.finditer(instruction, 0, _SCANNED_LENGTH):
        is_identifier = match["backtick"] or match["parenthesis"] or not _PLAIN_WORD.fullmatch(match["name"])
        if is_identifier and match["name"] in function_names:
            yield match


def _is_negated(match: re.Match[str]) -> bool:
    return bool(_NEGATION.search(match.string, max(match.start() - _NEGATION_DISTANCE, 0), match.end()))


def _extract_task_text(view: RequestView, has_agent_instruction: bool) -> str:
    """Under a system instruction, the prompt is usually the end user's, so it counts only if it is about the chat."""
    instruction, prompt = view.setup.system.strip()[:_SCANNED_LENGTH], view.prompt
    prompt = f"{prompt[:_SCANNED_LENGTH]}\n{prompt[-_SCANNED_LENGTH:]}"
    if instruction and not _MENTIONS_CONVERSATION.search(prompt):
        prompt = ""
    return prompt if has_agent_instruction else f"{instruction}\n{prompt}"
