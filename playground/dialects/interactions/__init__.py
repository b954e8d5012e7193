"""The Interactions API. Only this package knows its shapes."""

from playground.dialects.dialect import Dialect, Emulation, Rules
from playground.dialects.interactions import emulation, reply, request, stream, survey

DIALECT = Dialect(
    title="Interactions",
    history_key="input",
    signed=lambda signature: {"signature": signature},
    result_id_key="call_id",
    arguments_key="arguments",
    previous_key="previous_interaction_id",
    rules=Rules(
        history_is_steps=True,
        pairs_by_id=True,
        takes_any_result=True,
        takes_json_schema=True,
        streams_arguments=True,
        tolerates_tool_config=True,
        refused_causes=(
            *("request-failed", "openai-shape", "bad-function-name", "too-many-tools", "schema-too-deep"),
            *("turn-order", "response-count-mismatch", "response-id-or-name-mismatch"),
            *("signature-missing", "signature-corrupt"),
        ),
    ),
    fields=request.FIELDS,
    spelled=request.spelled,
    path=request.path,
    route=request.route,
    streams_as_array=lambda url: False,
    call_sdk=request.call_sdk,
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
    emulation=Emulation(emulation.reply, emulation.events, emulation.error),
    stream_end="event: done\ndata: [DONE]\n\n",
)
