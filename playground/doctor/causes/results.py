"""Causes in what comes of a call that did fire: its arguments, its running and its result."""

import re
from collections.abc import Iterator

from playground.core.loop import DECISION_PREFIXES
from playground.core.schema import schema_of
from playground.core.values import Json, as_list, as_object, as_text, compact
from playground.core.wording import clip
from playground.dialects.view import PartView, Spot
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, at, cause

_JOINED = re.compile(r"\s*\{.*\}\s*\{", re.DOTALL)
_MEDIA_TYPES = ("image/png", "image/jpeg", "image/webp", "application/pdf", "text/plain")
_RAISED = re.compile(
    r"Failed to invoke function|Traceback \(most|\b[A-Z]\w+(?:Error|Exception)\b|isinstance\(\)|Subscripted generics"
)
_APOLOGY = re.compile(
    r"(?i)\bsorry\b|\bapolog|\bunable to\b|\b(?:can|could)(?:not|['’]t|n['’]t| not)\b|\ban error\b"
    r"|\bwent wrong|\btrouble\b|\bfailed\b"
)
_NUMBERS = ("integer", "number")
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


def apologises(text: str) -> bool:
    return bool(_APOLOGY.search(text[:2000]))


def has_joined_arguments(part: PartView) -> bool:
    return part.kind == "call" and bool(_JOINED.match(part.payload.text[:100_000]))


def payload_refusal(case: Case, payload: Spot) -> refusals.Refusal:
    """For arguments or a result that are no object."""
    if case.rules.history_is_messages:
        return refusals.UNEXPLAINED
    return (refusals.NOT_A_LIST if isinstance(payload.value, list) else refusals.NOT_A_STRUCT).of(payload)


@cause(
    "call-arguments-joined",
    "Parallel calls were joined into one",
    "Keep each call of a stream as a call of its own. Never join their pieces by name or by index.",
    may_say=(r"function_call\.args",),
)
def call_arguments_joined(case: Case) -> Iterator[Finding]:
    for part in filter(has_joined_arguments, case.view.parts):
        joined = clip(part.payload.text, 80)
        message = f"The arguments of `{part.name.text}` are several JSON objects in a row: {joined}"
        yield Finding(ERROR, at(part.payload), message).refused(payload_refusal(case, part.payload))
    for name, arguments in calls_in_reply(case):
        if _JOINED.match(arguments.text[:100_000]):
            message = f"The arguments of `{clip(name, 60)}` are several JSON objects in a row: {clip(arguments.text)}"
            yield Finding(ERROR, arguments.where, message)


def calls_in_reply(case: Case) -> Iterator[tuple[str, Spot]]:
    """The name and the arguments of each."""
    for piece in case.reading.pieces if case.reading else ():
        if piece.call:
            where = f"/response{piece.name_where.rpartition('/')[0]}/{case.request.dialect.arguments_key}"
            yield piece.call.name, Spot(piece.call.args, where)


@cause(
    "call-made-not-run",
    "The model made a call, and the program never ran it",
    "Look at every part of a reply, and not only at its text. Run each call, and send its result.",
    may_say=("number of function response parts", "turn comes immediately after"),
)
def call_made_not_run(case: Case) -> Iterator[Finding]:
    for run, after in case.rounds:
        if not after.results:
            # What the server does with a prompt in place of all the results is not known.
            message = f"The model called `{run.calls[0].name.text}`, but a prompt follows in place of its result."
            yield Finding(WARNING, at(run.calls[0].spot), message)


@cause(
    "result-media-unsupported",
    "A result holds media that the model does not take there",
    "Send the media in a user turn of its own, after the results.",
    says=(
        "multimodal function responses are not supported",
        r"function_response\.parts is not supported",
        r"is not supported in function_response\.parts",
    ),
)
def result_media_unsupported(case: Case) -> Iterator[Finding]:
    for part in (each for each in case.view.parts if each.kind == "result" and each.holder.get("parts").value):
        if not case.family.mixes_tools:
            message = f"The result of `{part.name.text}` holds media, which {case.view.setup.model} does not take."
            yield Finding(ERROR, at(part.holder.get("parts")), message).refused(refusals.MEDIA_IN_RESULT)
            continue
        for each in part.holder.get("parts").each():
            kind = (each.get("inlineData") or each.get("fileData")).get("mimeType")
            held = clip(kind.text, 40)
            message = f"The result of `{part.name.text}` holds {held}. It takes PNG, JPEG, WebP, PDF and text."
            yield Finding(WARNING if kind.text and kind.text not in _MEDIA_TYPES else SUSPECT, at(kind), message)


@cause(
    "argument-type-mismatch",
    "The model's arguments do not fit the declaration",
    "Validate and convert the arguments before the call runs, and answer with an error that names the argument. "
    "Mode VALIDATED holds the model to the schema.",
    draws_400=False,
)
def argument_type_mismatch(case: Case) -> Iterator[Finding]:
    schemas = {as_text(each.get("name")): schema_of(each) for each in case.view.setup.declarations}
    calls = [each for each in calls_in_reply(case) if not _JOINED.match(each[1].text[:100_000])]
    if not calls and _last_errors(case) and case.rounds:  # a call that was refused for its arguments, and not retried
        parts = case.rounds[-1][0].calls
        calls = [(part.name.text, Spot(part.payload.value or {}, at(part.payload))) for part in parts]
    for name, arguments in calls:
        for where, problem in list(mismatches(schemas.get(name), arguments))[:3]:
            yield Finding(WARNING, where, f"In the call to `{clip(name, 60)}`, {problem}.")


def mismatches(schema: Json, spot: Spot, label: str = "") -> Iterator[tuple[str, str]]:
    """Yield the pointer and a description of each mismatch. `label` names the value, and is empty at the root."""
    schema, value, name = as_object(schema), spot.value, label or "the arguments"
    wanted = as_text(schema.get("type"))
    if not label and isinstance(value, str):
        yield spot.where, f"the arguments are not a JSON object: {clip(value, 60)}"
        return
    is_whole_number = wanted == "integer" and isinstance(value, float) and value.is_integer()
    fits = isinstance(value, _JSON_TYPES.get(wanted, object)) and not (isinstance(value, bool) and wanted in _NUMBERS)
    if value is not None and not fits and not is_whole_number:
        given = "JSON text" if as_text(value).lstrip().startswith(("[", "{")) else clip(compact(value), 40)
        yield spot.where, f"{name} should be of the type {wanted}, but arrived as {given}"
    elif isinstance(value, str) and (choices := as_list(schema.get("enum"))) and value not in choices:
        yield spot.where, f"{name} is {clip(compact(value), 40)}, which is not in its enum"
    elif isinstance(value, dict):
        for absent in (each for each in as_list(schema.get("required")) if as_text(each) not in value):
            if as_text(absent) in as_object(schema.get("properties")):
                yield spot.where, f"the required argument `{absent}` is absent"
        for key, member in spot.members():
            yield from mismatches(as_object(schema.get("properties")).get(key), member, f"`{clip(key, 60)}`")
    elif isinstance(value, list):
        for item in spot.each():
            yield from mismatches(schema.get("items"), item, f"an item of {name}")


def _last_errors(case: Case) -> list[tuple[PartView, Spot]]:
    """The errors among the results that the request ends on."""
    results = case.runs[-1].results if case.runs else []
    errors = [(part, part.payload.get("error")) for part in results]
    return [(part, error) for part, error in errors if error.value]


@cause(
    "tool-result-is-error",
    "The call fired, but its result was an error",
    "Read the error in the result, and mend the function or its type hints.",
    draws_400=False,
)
def tool_result_is_error(case: Case) -> Iterator[Finding]:
    reading = case.reading
    for part, error in _last_errors(case) if not (reading and reading.calls) else ():
        said = error.text or compact(error.value)
        if not said.startswith(DECISION_PREFIXES):
            gave_up = _RAISED.search(said[:2000]) or (reading and apologises(reading.text))
            said = clip(said, 300).rstrip(".")
            message = f"`{clip(part.name.text, 60)}` was called, and the model got an error for its result: {said}."
            yield Finding(WARNING if gave_up else HINT, at(error), message)


@cause(
    "callable-not-convertible",
    "The SDK cannot make a declaration from a Python function",
    "Give every parameter a hint that is a JSON type or a pydantic model, or write the declaration by hand.",
    draws_400=False,
)
def callable_not_convertible(case: Case) -> Iterator[Finding]:
    """No request is ever built, so only a traceback or the source shows this."""
    return iter(())
