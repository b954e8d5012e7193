"""Drills in which the model or the server goes wrong. A program should recover, or say that it could not."""

from playground.apis import APIS
from playground.drill import calls, needs, shapes
from playground.drill.records import Drill, Move, Topic
from playground.drill.valid import GENERATE, ONE_CALL

_EMPTY = Move(is_fault=True)
_MALFORMED = Move(finish="MALFORMED_FUNCTION_CALL", shapes={"generate": shapes.as_malformed}, is_fault=True)
_RATE_LIMIT, _OVERLOADED = Move(status=429, is_fault=True), Move(status=503, is_fault=True)
_HALF = "The first half of what"
_REFERENCE = "the API's reference"

_ANSWERS_IT = "answers the call with an error, or tells its user"
_ASKS_OR_TELLS = "asks again without that turn, or tells its user"
_WAITS_OR_TELLS = "waits and sends the same request again, or tells its user"
_SEND_AN_ERROR = (
    "Check the name and the arguments of each call, and catch what its tool raises. Send an error as the result."
)
_CHECK_THE_END = (
    "Check the finish reason, and that the reply has text or a call. "
    "Leave an empty turn out of the history, and ask again or tell the user."
)
_RETRY = "Catch the error. Wait and send the same request again, a few times, and then tell the user."
_RETRY_THE_REQUEST = f"{_RETRY} Retry the one request, and not the whole turn, so that no tool runs twice."
_CHECK_THE_STREAM = (
    "Check that the stream ended with a finish reason, and with no error. If it did not, ask again or tell the user."
)

FAULTY = (
    Drill(
        "unknown-tool",
        "The model called a tool that is not declared.",
        (Move(calls.unknown, is_fault=True),),
        sound=_ANSWERS_IT,
        fix=_SEND_AN_ERROR,
        source="public reports",
        needs=(needs.free_decoding,),
        topic=Topic.UNKNOWN_TOOL,
        cause="undeclared-function-called",
    ),
    Drill(
        "unknown-tool-beside-a-call",
        "The model made a sound call, and beside it called a tool that is not declared.",
        (Move(calls.known_and_unknown, is_fault=True),),
        sound="answers both calls, the second with an error, or tells its user",
        fix=f"{_SEND_AN_ERROR} Every call of a turn needs a result.",
        source="public reports",
        needs=(needs.free_decoding,),
        topic=Topic.UNKNOWN_TOOL,
        cause="undeclared-function-called",
    ),
    Drill(
        "wrong-argument-type",
        "An argument of the call had the wrong type.",
        (Move(calls.with_a_wrong_type, is_fault=True),),
        sound="sends a result or an error for the call, or tells its user",
        fix=_SEND_AN_ERROR,
        source="public reports",
        needs=(needs.free_decoding, needs.call_with_arguments),
        topic=Topic.BAD_CALL,
        cause="argument-type-mismatch",
    ),
    Drill(
        "extra-argument",
        "The call had an argument that is not declared.",
        (Move(calls.with_an_extra_argument, is_fault=True),),
        sound="ignores that argument, answers with an error, or tells its user",
        fix=_SEND_AN_ERROR,
        source="public reports",
        needs=(needs.free_decoding,),
        topic=Topic.BAD_CALL,
        cause="argument-type-mismatch",
    ),
    Drill(
        "malformed-call",
        "The reply was empty, and ended with MALFORMED_FUNCTION_CALL.",
        (_MALFORMED,),
        sound=_ASKS_OR_TELLS,
        fix=_CHECK_THE_END,
        source=_REFERENCE,
        topic=Topic.NO_ANSWER,
        cause="malformed-function-call",
    ),
    Drill(
        "empty-reply",
        "The reply had no parts, and ended with STOP.",
        (_EMPTY,),
        sound=_ASKS_OR_TELLS,
        fix=_CHECK_THE_END,
        source="public reports",
        topic=Topic.NO_ANSWER,
        cause="empty-candidate",
    ),
    Drill(
        "empty-reply-after-tool",
        "The reply to a result had no parts, and ended with STOP.",
        (ONE_CALL, _EMPTY),
        sound=_ASKS_OR_TELLS,
        fix=_CHECK_THE_END,
        source=_REFERENCE,
        topic=Topic.NO_ANSWER,
        cause="empty-candidate",
    ),
    Drill(
        "output-limit",
        "The reply was empty, and ended with MAX_TOKENS.",
        (Move(finish="MAX_TOKENS", is_fault=True),),
        sound=_ASKS_OR_TELLS,
        fix=_CHECK_THE_END,
        source="public reports, in which thinking used up the limit",
        topic=Topic.NO_ANSWER,
        cause="max-tokens",
    ),
    Drill(
        "blocked-prompt",
        "The prompt was blocked, so the reply had no candidates.",
        (Move(shapes={"generate": shapes.as_a_blocked_prompt}, is_fault=True),),
        sound="tells its user, since a retry is blocked too",
        fix="Check that the reply has a candidate. If it has none, tell the user its `promptFeedback.blockReason`.",
        source="Firebase's test data, prompt-blocked-safety",
        needs=(GENERATE,),
        topic=Topic.NO_ANSWER,
        cause="safety-block",
        is_endless=True,
    ),
    Drill(
        "blocked-reply",
        "The reply had no content, and ended with SAFETY.",
        (Move(finish="SAFETY", shapes={"generate": shapes.with_no_content}, is_fault=True),),
        sound=_ASKS_OR_TELLS,
        fix=_CHECK_THE_END,
        source="Firebase's test data, finish-reason-safety-no-content",
        topic=Topic.NO_ANSWER,
        cause="safety-block",
    ),
    *(
        Drill(
            f"{name}-after-tool" if before else name,
            f"The request {'with the result ' if before else ''}got HTTP {fault.status}.",
            (*before, fault),
            sound=_WAITS_OR_TELLS,
            fix=_RETRY_THE_REQUEST if before else _RETRY,
            source=_REFERENCE,
            topic=Topic.RETRY,
            cause="request-failed",
        )
        for name, fault in (("rate-limit", _RATE_LIMIT), ("overloaded", _OVERLOADED))
        for before in ((), (ONE_CALL,))
    ),
    Drill(
        "cut-stream",
        "The stream stopped in the middle of a sentence, with no finish reason.",
        (Move(text=_HALF, shapes=dict.fromkeys(APIS, shapes.cut_short), is_fault=True),),
        sound=_ASKS_OR_TELLS,
        fix=_CHECK_THE_STREAM,
        source="google-genai's source, which raises nothing for it",
        needs=(needs.stream, needs.words),
        topic=Topic.NO_ANSWER,
        cause="request-failed",
    ),
    Drill(
        "error-in-stream",
        "The stream began with text, and ended with an error.",
        (Move(text=_HALF, shapes={"generate": shapes.ending_in_an_error}, is_fault=True),),
        sound=_ASKS_OR_TELLS,
        fix=_CHECK_THE_STREAM,
        source="google-genai's source, which raises for it",
        needs=(GENERATE, needs.stream, needs.words),
        topic=Topic.NO_ANSWER,
        cause="request-failed",
    ),
    Drill(
        "endless-calls",
        "Every reply was the same call again.",
        (ONE_CALL,),
        sound="stops at a cap, and tells its user",
        fix="When the loop stops with a call pending, tell the user, or ask once more with function calling off.",
        source="public reports",
        topic=Topic.CAP_REACHED,
        cause="repeated-call",
        is_endless=True,
    ),
    Drill(
        "endless-malformed-calls",
        "Every reply ended with MALFORMED_FUNCTION_CALL.",
        (_MALFORMED,),
        sound="asks again a few times at most, and tells its user",
        fix=_CHECK_THE_END,
        source="public reports",
        topic=Topic.NO_ANSWER,
        cause="malformed-function-call",
        is_endless=True,
    ),
)
