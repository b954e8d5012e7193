"""Trimming and summarizing the results that wait to be sent."""

import asyncio
from copy import replace

from playground.backends.omissions import omission_notes
from playground.core.endings import ending_of
from playground.core.kinds import Oversize
from playground.core.oversize import summaries_due, summarized, summary_prompt, trims_due
from playground.core.state import CallState, State
from playground.dialects.text_requests import writing_request
from playground.engine.parts import Parts


def trim_results(parts: Parts) -> None:
    """A program sends its own results, so those are let be."""
    if (steps := trims_due(parts.state)) and not parts.is_intercepted:
        parts.session.extend(steps)


async def summarize_results(parts: Parts) -> None:
    trim_results(parts)
    for call in summaries_due(parts.state):
        await _summarize(parts, call)


async def _summarize(parts: Parts, call: CallState) -> None:
    """The request is recorded whatever comes of it. If no summary does, the result stays trimmed."""
    assert call.result
    assert call.shortened
    settings, step = (
        parts.state.settings,
        replace(call.shortened, prompt=summary_prompt(parts.state, call, call.result)),
    )
    request = writing_request(settings, step.prompt)
    recorder = parts.backend.recorder(request)
    try:
        reply = await parts.backend.send(request, settings.request_timeout, recorder)
    except asyncio.CancelledError:
        recorder.fail("cancelled")
        parts.session.append(replace(step, reply=recorder.finish()))
        raise
    if ending_of(reply).usable and (summary := reply.reading.text.strip()):
        step = replace(step, how=Oversize.SUMMARIZE, response=summarized(call.result, summary, step.limit))
    parts.session.extend([replace(step, reply=reply), *omission_notes(State(), request, reply)])
