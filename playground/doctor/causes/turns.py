"""Causes in single turns of the history: their roles, payloads and empty parts."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from playground.core.values import Json, JsonObject, compact, parse_json
from playground.core.wording import clip
from playground.dialects.body_edits import change_at, merge_at, remove_at, set_at
from playground.dialects.view import PartView, Spot, TurnView
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, at, cause
from playground.doctor.causes.results import has_joined_arguments, payload_refusal
from playground.doctor.history import speaker
from playground.errors import InputError

_ROLES_THAT_NEW_MODELS_LIST = ("system", "system_1", "developer", "context", "user_context")  # in their own error


@cause(
    "wrong-role",
    "A turn has a role that the model does not take",
    "Send calls as `model`, prompts and results as `user`, and instructions as the system instruction.",
    says=(r"role \w{1,20}? is not supported", "use a valid role", "system role is not supported"),
    may_say=("turn comes immediately after",),
)
def wrong_role(case: Case) -> Iterator[Finding]:
    for number, turn in enumerate(case.view.turns, 1):
        role, wanted = turn.role_spot.text.lower(), speaker(turn)
        if case.rules.history_is_messages:
            if role not in ("user", "assistant", "tool", "system", "developer"):
                message = f"Turn {number} has the role `{clip(role, 30)}`, which chat completions do not have."
                yield Finding(ERROR, at(turn.role_spot), message, "Use `user`, `assistant` or `tool`.")
            continue
        if case.rules.history_is_steps and not role:
            if wanted != turn.role:
                message = f"In turn {number}, a call or result is nested in the other side's step."
                yield Finding(ERROR, at(turn.spot), message, "Make it a step of its own.")
            continue
        if (role or "user") == wanted or turn.spot in case.view.foreign:
            continue
        if role in ("system", "developer"):
            fix, repair = "Put instructions in the system instruction.", partial(_move_to_system, case, turn)
        else:
            fix = "Send calls as `model`, and prompts and results as `user`."
            repair = partial(merge_at, where=turn.spot.where, members={"role": wanted})
        message = f"Turn {number} has the role `{clip(role, 30) or 'user'}` instead of `{wanted}`"
        if role in ("function", "tool") and wanted == "user" and not case.family.strict_turns:
            yield Finding(HINT, at(turn.role_spot), f"{message}, which models from 3.6 on refuse.", fix, repair)
        else:
            finding = Finding(WARNING if role == "assistant" else ERROR, at(turn.role_spot), f"{message}.", fix, repair)
            yield finding.refused(_role_refusal(case, turn, role))


def _role_refusal(case: Case, turn: TurnView, role: str) -> refusals.Refusal | None:
    if role in ("user", "model"):  # the role exists, so the server sees results with no call before them
        return refusals.RESULT_OUT_OF_PLACE
    if not role or (case.family.strict_turns and role in _ROLES_THAT_NEW_MODELS_LIST):
        return None
    return refusals.ROLE_UNSUPPORTED.of(turn.role_spot) if case.family.strict_turns else refusals.ROLE_INVALID


def _move_to_system(case: Case, turn: TurnView, body: JsonObject) -> JsonObject:
    rest = case.request.with_body(remove_at(body, turn.spot.where))
    return rest.with_setup(system=f"{rest.view.setup.system}\n\n{turn.text}".strip()).body


@cause(
    "bad-call-payload",
    "Arguments or a result are not an object, or hold `$ref`",
    'Send arguments and results as JSON objects, as in {"output": ...}. Send data that holds a `$ref` key as a string.',
    says=(
        "match to a display_name",
        r"unknown name (?:response|args) at contents\[[\w.\[\]]{1,60}:proto field is not repeating",
        (
            r"invalid value at contents\[[\w.\[\]]{1,60}(?:response"
            r"|args)\((?:type\.googleapis\.com/)?google\.protobuf\.struct"
        ),
    ),
)
def bad_call_payload(case: Case) -> Iterator[Finding]:
    for part in case.view.parts:
        payload, name, is_result = part.payload, part.name.text, part.kind == "result"
        if is_result and not payload:
            message = f"The result of `{name}` has no value."
            yield Finding(WARNING, at(part.holder), message, "Send an object, even an empty one.")
        if not payload or (is_result and case.rules.takes_any_result):
            continue
        if not isinstance(payload.value, dict) and not has_joined_arguments(part):
            fixed = _as_object(payload.value, is_result)
            can_wrap = fixed is not None and not case.rules.history_is_messages
            wrap = partial(set_at, where=payload.where, value=fixed) if can_wrap else None
            message = f"The {'result' if is_result else 'arguments'} of `{name}` must be an object."
            fix = (
                'Wrap it, as in {"output": ...}.' if is_result else "Send the model's own object back, and {} for none."
            )
            yield Finding(ERROR, at(payload), message, fix, wrap).refused(payload_refusal(case, payload))
        elif is_result and (reference := _dangling_reference(part)):
            message = f"The result of `{name}` holds a `$ref` key, which the server takes for a link to media."
            as_string = partial(change_at, where=payload.where, change=lambda value: {"output": compact(value)})
            severity = ERROR if case.family.mixes_tools else WARNING
            finding = Finding(severity, at(reference), message, "Send that data as a string.", as_string)
            yield finding.refused(refusals.DANGLING_REFERENCE.of(reference))


def _as_object(value: Json, is_result: bool) -> JsonObject | None:
    """Convert a payload to an object. Returns None for arguments whose names we would have to make up."""
    with suppress(InputError):
        if isinstance(value, str) and isinstance(parsed := parse_json(value), dict):
            return parsed
    return {"output": value} if is_result else {} if value in ([], "") else None


def _dangling_reference(result: PartView) -> Spot | None:
    if "$ref" not in str(result.payload.value):  # far quicker than the walk, on a large result
        return None
    media = [spot for each in result.holder.get("parts").each() for _, spot in each.members()]
    cited = [spot.get("displayName").value for spot in media]
    return next((each for each in _references(result.payload) if each.value not in cited), None)


def _references(spot: Spot) -> Iterator[Spot]:
    children = [("", item) for item in spot.each()] if isinstance(spot.value, list) else spot.members()
    for key, child in children:
        if key == "$ref":
            yield child
        elif isinstance(child.value, dict | list):
            yield from _references(child)


@cause(
    "empty-parts",
    "A turn has no parts, or a part has no data",
    "Leave empty turns and parts out of the history. They often come from a reply that was empty, or that "
    "held only a call.",
    says=(
        "parts must not be empty",
        "at least one parts field",
        "oneof field data must have",
        "must have a text parameter",
        "has an empty text parameter",
        "contents is not specified",
        "at least one contents field",
    ),
)
def empty_parts(case: Case) -> Iterator[Finding]:
    view = case.view
    if case.verbatim and not case.rules.history_is_steps:  # only the SDKs take plain text there
        for spot in (each for each in (view.history, view.system) if isinstance(each.value, str)):
            message, fix = f"`{spot.where[1:]}` is plain text, so it has no parts.", 'Write {"parts": [{"text": ...}]}.'
            yield Finding(ERROR, at(spot), message, fix).refused(refusals.NOT_A_CONTENT.of(spot))
    if not (view.turns or view.foreign or view.continuation_token):
        yield Finding(ERROR, at(view.history), "The request has no history.", "Send a prompt.").refused(
            refusals.NO_CONTENTS
        )
    for number, turn in enumerate(view.turns, 1):
        if not turn.parts and not turn.spot.get("content") and not turn.spot.get("toolCalls"):
            drop = partial(remove_at, where=turn.spot.where)
            # One recording has {"role": "model"} accepted. Reports have `parts: []` rejected.
            is_generate_content = not (case.rules.history_is_steps or case.rules.history_is_messages)
            severity = WARNING if is_generate_content and turn.role == "model" and not turn.parts_spot else ERROR
            finding = Finding(
                severity, at(turn.parts_spot), f"Turn {number} has no parts.", "Leave the turn out.", drop
            )
            yield finding.refused(refusals.NO_PARTS)
        for part in turn.parts:
            is_blank, is_alone = part.kind == "text" and not part.text and not part.signature, len(turn.parts) == 1
            if part.kind == "empty" or is_blank:
                # An empty text closes many streams, and is often sent back without harm.
                is_a_chunk = turn.role == "model" and number > 1 and view.turns[number - 2].role == "model"
                severity = ERROR if not is_blank else HINT if is_alone and not is_a_chunk else SUSPECT
                drop = partial(remove_at, where=(turn if is_alone else part).spot.where)
                message = f"A part of turn {number} has no data."
                yield Finding(severity, at(part.spot), message, "Leave the part out.", drop).refused(refusals.NO_DATA)
