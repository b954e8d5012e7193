"""Faults in how a program reads a reply."""

import re
from collections.abc import Iterator

from playground.doctor.cause import Finding
from playground.doctor.program import Comparison, options_of
from playground.doctor.source.tracing import CALL, Traces, constant, has_path, holds_reply, suspected, traced

BY_THE_CALLS = "Go by whether the reply has calls, and not by its finish reason."
_FINISH_REASON = re.compile(r"\.finish_?reason(?:\.name|\.value)?$")


def only_text_read(traces: Traces) -> Iterator[Finding]:
    by_hand = (each for each in traces.sent if each.shows_tools and not each.tools_beside_config)
    declares = any("functionDeclarations" in tool for each in by_hand for tool in each.body.get("tools", ()))
    text = declares and traces.reads(r"\.(?:candidates|generate_?content|send_?message).*\.text$")
    if text and not traces.reads(CALL) and not any(map(holds_reply, (traces.handed_over, *traces.program.given_away))):
        message = "Functions are declared, but only the reply's `text` is read. A call has no text, so none is run."
        yield suspected("call-made-not-run", text.line, message)


def only_first_part_read(traces: Traces) -> Iterator[Finding]:
    first_part = traces.reads(r"\.candidates\b.*\.parts\[0\]\.function_?call$")
    # After `text` has raised, a client may know that the reply has one part.
    is_fallback = any(read is first_part for read in traces.program.fallback_reads)
    if first_part and not is_fallback and not traces.reads(r"\.parts\[(?!0\]).*\.function_?call$|\.function_?calls\b"):
        message = "Only `parts[0]` is looked at, but a call often follows text, a thought or another call."
        yield suspected("call-made-not-run", first_part.line, message)


def finish_reason_trusted(traces: Traces) -> Iterator[Finding]:
    first_read = traces.first_read(rf"{CALL}|\.tool_?calls\b")
    if first_read is None and not any(each.body.get("tools") for each in traces.sent):
        return
    is_streamed = traces.reads(r"\.delta$") and traces.is_chat_with_gemini
    for test in traces.program.comparisons:
        reason, value = _finish_reason_in(test), constant(test.right) or constant(test.left)
        skips_calls = test.ends_if_equal and (first_read is None or first_read >= test.reads_so_far)
        if value not in ("FUNCTION_CALL", "TOOL_CALLS") and not (value == "STOP" and skips_calls):
            continue
        if ".choices" in reason and is_streamed:
            message = 'This goes by `finish_reason`, but Gemini can end a streamed reply that has calls with "stop".'
            yield suspected("call-made-not-run", test.line, message, BY_THE_CALLS)
        elif ".candidates" in reason:
            message = "This goes by the finish reason, but a reply with calls ends with STOP too."
            yield suspected("call-made-not-run", test.line, message, BY_THE_CALLS)


def _finish_reason_in(test: Comparison) -> str:
    paths = map(traced, (*options_of(test.left), *options_of(test.right)))
    return next(filter(_FINISH_REASON.search, paths), "")


def joined_by_index(traces: Traces) -> Iterator[Finding]:
    joins = (each for each in traces.program.writes if each.is_joined)
    join = next((each for each in joins if has_path(each.value, r"\.function\.arguments$")), None)
    compares_ids = any(has_path(each.left, r"\.id$") for each in traces.program.comparisons)
    if join and traces.reads(r"\.tool_?calls\[.\]\.index$") and not compares_ids and traces.is_chat_with_gemini:
        message = "Pieces of `arguments` are joined by the call's `index`. Gemini may give parallel calls the same one."
        yield suspected("call-arguments-joined", join.line, message)


CHECKS = (only_text_read, only_first_part_read, finish_reason_trusted, joined_by_index)
