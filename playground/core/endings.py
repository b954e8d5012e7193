"""What each way for a request to end means, and the next move."""

import re
from typing import NamedTuple

from playground.core.kinds import StopReason
from playground.core.reading import ApiError, Reading
from playground.core.steps import Reply
from playground.core.wording import clip


class Ending(NamedTuple):
    kind: StopReason | None  # None if the model made calls, so that the loop goes on
    why: str
    move: str = ""
    usable: bool = False  # the reply joins the history
    transient: bool = False  # the same request may well succeed later


_REWORD = "Reword the prompt or the last result, then send again."
_SMALLER = "Send again, force the call with mode ANY, or ask for shorter arguments."
_IMAGE = "Change the image request, then send again."
_AGAIN = "Send again, or try another model."
_MORE_ROOM = "Raise the output limit or think less, then send again."

BLOCKED, EMPTY, ERROR = StopReason.BLOCKED, StopReason.EMPTY, StopReason.ERROR
MAX_TOKENS, MALFORMED_CALL = StopReason.MAX_TOKENS, StopReason.MALFORMED_CALL
FINISH_REASONS = {
    "MAX_TOKENS": (MAX_TOKENS, "The output limit was reached; thinking counts toward it.", _MORE_ROOM),
    "CONTINUATION": (MAX_TOKENS, "The per-request output cap was reached.", "Ask it to continue."),
    "MALFORMED_FUNCTION_CALL": (MALFORMED_CALL, "The server could not parse the model's call.", _SMALLER),
    "MALFORMED_RESPONSE": (MALFORMED_CALL, "The server could not parse the model's reply.", _SMALLER),
    "UNEXPECTED_TOOL_CALL": (
        MALFORMED_CALL,
        "The model called a function that is not declared or not allowed.",
        "Declare it, or stop mentioning it.",
    ),
    "TOO_MANY_TOOL_CALLS": (ERROR, "The server cut its own tool loop short.", "Narrow the task."),
    "MISSING_THOUGHT_SIGNATURE": (
        ERROR,
        "A call in the history lacks its thought signature.",
        "Send the model's turns back untouched.",
    ),
    "SAFETY": (BLOCKED, "A safety filter matched.", _REWORD),
    "RECITATION": (BLOCKED, "The reply was too close to existing text.", "Ask for a paraphrase."),
    "BLOCKLIST": (BLOCKED, "A term is on a blocklist.", _REWORD),
    "PROHIBITED_CONTENT": (BLOCKED, "The content is prohibited.", _REWORD),
    "SPII": (BLOCKED, "It may hold sensitive personal data.", "Remove that data, then send again."),
    "LANGUAGE": (BLOCKED, "The language is not supported.", "Ask in another language."),
    "ESCALATION": (BLOCKED, "An escalation rule filtered it.", _REWORD),
    "MODEL_ARMOR": (BLOCKED, "Model Armor refused it.", "Check the project's Model Armor template."),
    "JAILBREAK": (BLOCKED, "It was taken for a jailbreak attempt.", _REWORD),
    "PUP_LIMITED_DISABLED": (BLOCKED, "The account is restricted.", "Check its status with Google."),
    "IMAGE_SAFETY": (BLOCKED, "A safety filter matched an image.", _IMAGE),
    "IMAGE_PROHIBITED_CONTENT": (BLOCKED, "An image is prohibited.", _IMAGE),
    "IMAGE_RECITATION": (BLOCKED, "The image was too close to an existing one.", _IMAGE),
    "IMAGE_OTHER": (ERROR, "Image generation stopped with no reason given.", _IMAGE),
    "NO_IMAGE": (EMPTY, "An image was expected, and none came.", _IMAGE),
    "length": (MAX_TOKENS, "The output limit was reached; thinking counts toward it.", _MORE_ROOM),
    "content_filter": (BLOCKED, "A content filter matched.", _REWORD),
    "incomplete": (MAX_TOKENS, "The interaction stopped short, usually at the output limit.", _MORE_ROOM),
    "requires_continuation": (MAX_TOKENS, "The per-request output cap was reached.", "Ask it to continue."),
    "budget_exceeded": (MAX_TOKENS, "The interaction used up its budget.", _MORE_ROOM),
    "failed": (ERROR, "The server reports that the interaction failed.", _AGAIN),
    "cancelled": (ERROR, "The interaction was cancelled at the server.", _AGAIN),
    "queued": (ERROR, "The interaction has not started.", _AGAIN),
    "in_progress": (ERROR, "The interaction has not finished.", _AGAIN),
}
PENDING_STATUSES = ("queued", "in_progress")  # of an interaction that runs in the background
_NORMAL = ("", "STOP", "completed", "requires_action", "idle", "stop", "tool_calls")
_UNEXPLAINED = ("OTHER", "FINISH_REASON_UNSPECIFIED", "BLOCKED_REASON_UNSPECIFIED")

# The emulator's own errors start with these. They come back through clients and pasted logs, which keep only the text.
NO_RECORDED_REPLY_PREFIX = "playground has no recorded reply"
SCRIPT_ERROR_PREFIX = "playground's script"
HUNG_UP = "hung-up"  # the fault of a reply that a proxied program did not wait for
NOT_RECORDED = "not-recorded"  # the fault of a reply that the proxy forwarded, but could not record in full
_FAULTS = {
    "timeout": ("The server did not answer in time", "Send again, or raise the request timeout."),
    "dropped": ("The connection dropped", "Check the network, then send again."),
    "unreachable": ("The server cannot be reached", "Check the network and --base-url, or use --offline."),
    "client": ("The request could not be sent", "Check the model id, the key and the Vertex credentials."),
}
_KEY_MOVE = "Check GEMINI_API_KEY (GOOGLE_API_KEY wins if both are set), or your Vertex credentials."
_STATUS_MOVES = {
    400: "The request is at fault: the doctor can name the part.",
    401: _KEY_MOVE,
    403: f"{_KEY_MOVE} The project may also lack access to this API or model.",
    404: "Check the model id, and the base URL if you set one.",
    503: "The model is overloaded, and the request is sound. Send it again after a pause, or use another model.",
    429: "Wait, then send again, or use a model with more quota.",
}
_TRANSIENT = (408, 429, 500, 502, 503, 504, 529)


def ending_of(reply: Reply) -> Ending:
    reading = reply.reading
    if reply.fault == "cancelled":
        return Ending(StopReason.CANCELLED, "The request was cancelled.", "Send it again, or type another prompt.")
    if reply.fault == HUNG_UP:
        when = "part-way through this reply, and got only what is shown" if reply.status else "before any reply came"
        return Ending(StopReason.CANCELLED, f"The program hung up {when}.", "Check its timeout, and its stream's loop.")
    if reply.fault == NOT_RECORDED:
        why = f"The response was forwarded, but not recorded in full: {reply.fault_detail}."
        return Ending(StopReason.ERROR, why, "The program received it unchanged.")
    if reading.error:
        return _error_ending(reading.error, nothing_came=not reading.pieces)
    if reply.fault:
        why, move = _FAULTS.get(reply.fault, _FAULTS["client"])
        transient = reply.fault in ("timeout", "dropped") and not reading.pieces
        detail = f": {reply.fault_detail.rstrip('.')}" if reply.fault_detail else ""
        kept = " The reply is incomplete, so nothing was run." if reading.pieces else ""
        return Ending(StopReason.ERROR, f"{why}{detail}.{kept}", move, transient=transient)
    if reply.unparsed and not reading.pieces:
        return Ending(StopReason.ERROR, f"The reply is not JSON: {clip(reply.unparsed, 200)}", "Check the base URL.")
    if reading.incomplete:
        return Ending(StopReason.ERROR, "The reply ended early and is incomplete, so nothing was run.", "Send again.")
    return _content_ending(reading)


def is_key_problem(error: ApiError) -> bool:
    return error.code in (401, 403) or bool(re.search(r"(?i)api[ _]key|authentication credentials", error.message))


def failure_reason(error: ApiError) -> str:
    """Why a request failed, or nothing if its own content is at fault."""
    if error.code in (402, 429):
        return "quota"
    if is_key_problem(error):
        return "auth"
    if error.code == 404 and NO_RECORDED_REPLY_PREFIX not in error.message:
        return "model-not-found"
    if error.code in (503, 529):
        return "overloaded"
    return "other" if error.code != 400 or _cure_that_is_not_waiting(error) else ""


def _cure_that_is_not_waiting(error: ApiError) -> str:
    message = error.message.lower()
    if error.code == 402 or "credits are depleted" in message:
        return "The prepaid credit is used up, and waiting will not help. Add credit to the project's billing account."
    if error.code == 429 and re.search(r"limit: 0(?![\d.]\d*\d)", message):
        return (
            "Your tier has no quota at all for this model, and waiting will not help. Enable billing, or use "
            "another model."
        )
    if error.daily_quota:
        return (
            "This is a daily quota, whatever delay is named. Use another model, enable billing, or wait until tomorrow."
        )
    if "location is not supported" in message:
        return (
            "The request is sound, but the API does not serve this region. Call from one that it does, or use Vertex."
        )
    if error.status.lower() == "failed_precondition":
        return "The request is sound, and waiting will not help. Enable billing, or call from a region that is served."
    if NO_RECORDED_REPLY_PREFIX in message:
        return "Undo that change, or record the session again."
    if message.startswith(SCRIPT_ERROR_PREFIX):
        return "Change the script and save it. The next request reads it again."
    if "does not support tools" in message:
        return "This local model cannot call tools. Pull one that can, and name it with --model."
    if "unsupported model interaction" in message:
        return "Vertex does not serve this model through the Interactions API. Use generateContent (--api generate)."
    return ""


def can_be_waited_out(error: ApiError) -> bool:
    return error.code in _TRANSIENT and not _cure_that_is_not_waiting(error)


def _error_ending(error: ApiError, nothing_came: bool) -> Ending:
    why = f"{error.code or 'Error'} {error.status}".strip() + f": {error.message.strip()}"
    move = _STATUS_MOVES.get(error.code, "The server is in trouble: send again later, or try another model.")
    if is_key_problem(error) and error.code == 400:
        move = _KEY_MOVE
    elif error.code == 429 and error.retry_delay:
        move = f"Wait {error.retry_delay:.0f} s, then send again, or use a model with more quota."
    move = _cure_that_is_not_waiting(error) or move
    return Ending(StopReason.ERROR, why, move, transient=nothing_came and can_be_waited_out(error))


def _content_ending(reading: Reading) -> Ending:
    finish, calls = reading.finish, reading.calls
    said = f" The server says: {clip(reading.finish_message, 300)}" if reading.finish_message else ""
    answered = bool(reading.text.strip()) or any(piece.kind == "media" for piece in reading.pieces)
    odd = "The server gave no reason." if finish in _UNEXPLAINED else "This reason is new to us."
    if reading.prompt_blocked:
        why = FINISH_REASONS[finish][1] if finish in FINISH_REASONS else odd
        return Ending(StopReason.BLOCKED, f"The prompt was blocked ({finish}). {why}{said}", _REWORD)
    # An undeclared call can still be answered, with an error that names the real functions.
    if finish in FINISH_REASONS and not (calls and finish == "UNEXPECTED_TOOL_CALL"):
        kind, why, move = FINISH_REASONS[finish]
        return Ending(kind, f"{finish}: {why}{said}", move, kind == "max-tokens" and answered and not calls)
    if not all(call.name for call in calls):  # a result must repeat the name, so it cannot be answered
        return Ending(StopReason.MALFORMED_CALL, "The model made a call with no name.", _SMALLER)
    if calls:
        return Ending(None, "The model made calls.", usable=True)
    note = "" if finish in _NORMAL else f" It ended with {finish}. {odd}{said}"
    if answered:
        return Ending(StopReason.ANSWERED, f"The model answered with no calls.{note}", usable=True)
    what = "no text and no call" if reading.content_where else "no candidates"
    return Ending(StopReason.EMPTY, f"The reply has {what}.{note}", "Send again, or try another model.")
