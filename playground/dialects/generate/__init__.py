"""The generateContent API. Only this package knows its shapes."""

from playground.dialects.dialect import Dialect, Emulation, Rules
from playground.dialects.generate import emulation, reply, request, stream, survey

DIALECT = Dialect(
    title="generateContent",
    history_key="contents",
    signed=lambda signature: {"thoughtSignature": signature},
    result_id_key="id",
    arguments_key="args",
    previous_key="",
    rules=Rules(),
    fields=request.FIELDS,
    spelled=str,
    path=request.path,
    route=request.route,
    streams_as_array=lambda url: "alt=sse" not in url,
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
    split=lambda body: [body],  # the API may send a whole reply as one event
    emulation=Emulation(emulation.reply, emulation.events, error=lambda body: body),
    line_end="\r\n",
)
