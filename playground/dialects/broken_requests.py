"""The ways to break a request on purpose."""

from playground.core.values import JsonObject
from playground.dialects.body_edits import remove_at, set_at
from playground.dialects.requests import Request

WAYS_TO_BREAK = _DROP, _CUT, _CHANGE_ID, _LEAVE_OUT = (
    "drop the signature on",
    "cut the signature on",
    "change the id in the result of",
    "leave out the result of",
)


def tamperings(request: Request) -> dict[str, JsonObject]:
    """Each change that applies to the latest turns, by its description."""
    body, options = request.body, {}
    for turn in request.view.turns[-2:]:
        for position, part in enumerate(turn.parts, 1):
            subject = f"{part.name.text or part.kind} (part {position})"
            if signature := part.signature.text:
                options[f"{_DROP} {subject}"] = remove_at(body, part.signature.where)
                cut = signature[: len(signature) // 8 * 4]
                options[f"{_CUT} {subject}"] = set_at(body, part.signature.where, cut)
            if part.kind == "result":
                if part.id:
                    options[f"{_CHANGE_ID} {subject}"] = set_at(body, part.id.where, "tampered")
                alone = len(turn.parts) == 1
                options[f"{_LEAVE_OUT} {subject}"] = remove_at(body, (turn if alone else part).spot.where)
    return options
