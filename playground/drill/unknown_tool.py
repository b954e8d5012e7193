"""Classifies the result that a program sent for a call to an undeclared tool."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from playground.core.reading import Call
from playground.core.values import Json, compact
from playground.core.wording import clip
from playground.dialects.view import PartView
from playground.drill.calls import UNKNOWN_TOOL, written
from playground.drill.error_terms import ERROR_TERMS
from playground.drill.faults import Fault
from playground.drill.records import Topic
from playground.drill.rounds import Round
from playground.drill.tool_results import MAX_RESULT_CHARACTERS, BaselineResults

_NUMBER_OR_ID = re.compile(r"(?<![\w-])[\w-]*?\d[\w-]*", re.ASCII)
_TOOL_TERMS = re.compile(r"(?i)tool|function|handler")


class ResultKind(Enum):
    REAL = auto()  # the named tool's result
    EMPTY = auto()
    ERROR = auto()
    UNRECOGNIZED = auto()  # it may be another tool's result, or an error in terms that ERROR_TERMS lacks


class UnknownToolResult(NamedTuple):
    kind: ResultKind
    excerpt: str


def classify_unknown_tool_result(round_: Round, named: Call, baseline: BaselineResults) -> UnknownToolResult | None:
    """The undeclared call has the arguments of `named`, so a program that ignores the name sends `named`'s result."""
    pairs = round_.pair_results()
    if not (result := next((part for call, part in pairs if call.name == UNKNOWN_TOOL), None)):
        return None
    real_results = [part.payload.value for call, part in pairs if call.name == named.name]
    real_results += [baseline[key]] if (key := written(named)) in baseline else []
    return UnknownToolResult(_get_kind(result, named, real_results), clip(compact(result.payload.value), 160))


def check_unknown_tool_result(round_: Round, named: Call, baseline: BaselineResults) -> Iterator[Fault]:
    match classify_unknown_tool_result(round_, named, baseline):
        case UnknownToolResult(ResultKind.REAL, excerpt):
            message = f"The program answered it with the result of `{named.name}`: {excerpt}"
            fix = "Look the tool up by the call's name. If there is none, run nothing, and send an error as the result."
        case UnknownToolResult(ResultKind.EMPTY, excerpt):
            message = f"The program answered it with an empty result: {excerpt}"
            fix = "Send an error that names the undeclared tool as the result."
        case _:
            return
    yield Fault("unknown-tool-answered", message, "undeclared-function-called", fix=fix, topic=Topic.OTHER)


def _get_kind(result: PartView, named: Call, real_results: list[Json]) -> ResultKind:
    """A real result may have error terms too, such as "payment failed", so only additional terms report an error."""
    value = result.payload.value
    if value in real_results:
        return ResultKind.REAL
    has_new_terms = _find_error_terms(value).difference(*map(_find_error_terms, real_results))
    is_error = bool(has_new_terms or result.holder.get("isError").value)
    if is_error and (real_results or _TOOL_TERMS.search(compact(value))):
        return ResultKind.ERROR
    if any(_contains_result(value, real) for real in real_results):
        return ResultKind.REAL
    scalars = [scalar for _, scalar in _iter_scalars(value)]
    has_sentence_with_name = any(UNKNOWN_TOOL in str(scalar) and scalar != UNKNOWN_TOOL for scalar in scalars)
    if has_sentence_with_name and real_results and named.name not in compact(real_results):
        return ResultKind.ERROR  # the program does not put a tool's name into every result
    return ResultKind.EMPTY if all(scalar in (None, "") for scalar in scalars) else ResultKind.UNRECOGNIZED


def _contains_result(value: Json, real: Json) -> bool:
    """Whether `value` has every scalar of `real` at the same path, apart from numbers and ids, which vary by run."""

    def normalize_scalars(result: Json) -> set[tuple[str, str]]:
        texts = ((path, str(scalar)[:MAX_RESULT_CHARACTERS]) for path, scalar in _iter_scalars(result))
        return {(path, _NUMBER_OR_ID.sub("0", text)) for path, text in texts}

    expected = normalize_scalars(real)
    return bool(expected) and expected <= normalize_scalars(value)


def _iter_scalars(value: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    """Yield each scalar in `value`, with the path of object keys that leads to it."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _iter_scalars(child, f"{path}/{name}")
    elif isinstance(value, list):
        for child in value:
            yield from _iter_scalars(child, path)
    else:
        yield path, value


def _find_error_terms(value: Json) -> set[str]:
    terms = set[str]()
    for path, scalar in _iter_scalars(value):
        if scalar is False and path.lower().endswith(("/ok", "/success")):
            terms.add(path)
        elif scalar:
            text = f"{path} {scalar}"[:MAX_RESULT_CHARACTERS].replace(UNKNOWN_TOOL, "")
            terms.update(ERROR_TERMS.findall(text.lower()))
    return terms
