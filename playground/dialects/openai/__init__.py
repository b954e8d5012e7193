"""Chat completions, as Gemini's OpenAI-compatible endpoint and local servers speak it. Only this package knows it."""

from playground.dialects.dialect import Dialect, Emulation, Rules
from playground.dialects.openai import emulation, reply, request, stream, survey

DIALECT = Dialect(
    title="Chat completions",
    history_key="messages",
    signed=reply.signed,
    result_id_key="tool_call_id",
    arguments_key="arguments",
    previous_key="",
    rules=Rules(
        history_is_messages=True,
        pairs_by_id=True,
        takes_any_result=True,
        takes_result_media=False,
        takes_json_schema=True,
        streams_arguments=True,
        refused_causes=(
            *("request-failed", "unknown-field", "bad-function-name", "too-many-tools", "schema-too-deep"),
            *("json-mode-with-tools", "bad-setting", "bad-call-payload", "call-arguments-joined"),
            *("turn-order", "response-count-mismatch", "response-id-or-name-mismatch"),
            *("signature-missing", "signature-corrupt"),
        ),
    ),
    fields=request.FIELDS,
    spelled=request.spelled,
    path=request.path,
    route=request.route,
    streams_as_array=lambda url: False,
    call_sdk=None,
    apply=request.apply,
    view=survey.view,
    prompt_items=request.prompt_items,
    result_part=request.result_part,
    turn_items=request.turn_items,
    read=reply.read,
    compose=reply.compose,
    revise_call=reply.revise_call,
    joiner=stream.Joiner,
    split=stream.split,
    emulation=Emulation(emulation.reply, emulation.events, error=lambda body: [body]),
    preamble=survey.preamble,
    stream_end="data: [DONE]\n\n",
)
