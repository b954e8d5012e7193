"""A call and its result, as the timeline shows them."""

from rich.cells import cell_len

from playground.core.endings import ending_of
from playground.core.kinds import Origin, Outcome, Oversize, Service
from playground.core.loop import says_sufficient
from playground.core.oversize import is_oversized, limit_of
from playground.core.signatures import placeholder_in
from playground.core.state import CallState, State
from playground.core.steps import Reply, Result, Shorten
from playground.core.trimming import size_of
from playground.core.values import Json, compact, preview
from playground.core.wording import clip, count, size, visible
from playground.report.lines import Line, Span, line
from playground.report.wrapping import GUTTER, INDENT, clip_cells, cut_at_edge, width_of, with_tail

BY_HAND = (Outcome.FAKED, Outcome.EDITED, Outcome.REJECTED)
_IN_WORDS = {Outcome.NOT_JSON: "not JSON", Outcome.NEEDS_PROGRAM: "needs your program: fake it"}
_FEW_LINES = 12  # what a screen of 80×24 shows of one call
_LEAST_ARGUMENTS = 16  # columns
_UNDER_NAME = f"{INDENT}  "


def arguments(args: Json, length: int) -> str:
    """As in a call in Python, and cut short if they are longer than `length`."""
    if not isinstance(args, dict):
        return preview(args, length)
    text = ""
    for key, value in args.items():
        text += f"{', ' if text else ''}{key[:length]}={preview(value, length + 1)}"
        if len(text) > length:
            return text[: length - 1] + "…"
    return text


def call_status(call: CallState, running: bool = False) -> tuple[Span, Span]:
    if result := call.result:
        style = "warn" if result.origin in BY_HAND else "error" if result.failed else "muted"
        mark = ("✗", "error") if result.failed else ("✓", "ok")
        return mark, (_IN_WORDS.get(result.origin, result.origin.replace("-", " ")), style)
    if running:
        return ("◐", "accent"), ("running", "accent")
    if call.started:
        return ("?", "error"), ("outcome unknown", "error")
    return ("▶", "warn"), ("approved" if call.approved else "waiting", "warn")


def call_lines(call: CallState, state: State, width: int, running: bool) -> list[Line]:
    """Nothing of a call that waits is cut, since nobody should approve what they cannot see."""
    mark, status = call_status(call, running)
    name, identity = call.call.name or "(no name)", call.call.id or "no id"
    facts = _facts(call, state, status)
    if call.result:
        return [_finished_line(call, mark, name, identity, facts, width)]
    tail = line((identity, "muted"), *facts)
    whole_call = _as_call(call, mark, name, arguments(call.args or {}, width + 1))
    if width_of([*whole_call, *tail]) + 2 <= width:
        return [with_tail(whole_call, tail, width)]
    if width_of(whole_call) <= width:
        opening, listed = [whole_call], []
    else:
        opening, listed = _name_lines(mark, name, width), _argument_lines(call, width)
    if width_of(tail) + len(_UNDER_NAME) <= width:
        closing = [with_tail(line(_UNDER_NAME[2:]), tail, width)]
    else:
        pieces = cut_at_edge(visible(f"id {identity}"), width - len(_UNDER_NAME))
        closing = [*(line(_UNDER_NAME, (each, "muted")) for each in pieces), with_tail(line(INDENT), facts, width)]
    # Below many arguments the id and the state would be out of sight.
    return [*opening, *listed, *closing] if len(listed) < _FEW_LINES else [*opening, *closing, *listed]


def _finished_line(call: CallState, mark: Span, name: str, identity: str, facts: Line, width: int) -> Line:
    """Where there is no room, the id goes first and the name last. The facts, such as `faked`, always stay."""
    most, identity = 12 if width < 100 else 32, " ".join(identity.split())
    if len(identity) > most:  # the ids of parallel calls often differ only at the end
        identity = f"{identity[: most - 5]}…{identity[-4:]}"
    name, args = visible(clip(name, width)), visible(arguments(call.args or {}, width + 1))
    room = width - width_of(_as_call(call, mark, "", "")) - width_of(facts) - 2
    tail, for_arguments = facts, min(cell_len(args), _LEAST_ARGUMENTS)
    if cell_len(name) + for_arguments + cell_len(identity) <= room:
        tail, room = line((identity, "muted"), *facts), room - cell_len(identity)
    name = clip_cells(name, max(room - for_arguments, room // 2, 1))
    return with_tail(_as_call(call, mark, name, clip_cells(args, max(room - cell_len(name), 1))), tail, width)


def _as_call(call: CallState, mark: Span, name: str, args: str) -> Line:
    style = "" if call.edited_args is None else "warn"
    return line(INDENT, mark, " ", (name, "strong"), ("(", "muted"), (args, style), (")", "muted"))


def _facts(call: CallState, state: State, status: Span) -> Line:
    signature = call.call.signature
    signed = "" if not signature else "placeholder" if placeholder_in(signature) else "signed"
    writes = "writes" if not call.result and state.writes(call.call.name) else ""
    is_plain = call.result and call.result.origin in (Outcome.RAN, Outcome.CAPTURED)  # the mark says it all
    spans = [(signed, "muted"), (writes, "warn")]
    return [(f"  {text}", style) for text, style in (spans if is_plain else [*spans, status]) if text]


def _name_lines(mark: Span, name: str, width: int) -> list[Line]:
    first, *rest = cut_at_edge(visible(name), width - len(_UNDER_NAME))
    return [line(INDENT, mark, " ", (first, "strong")), *(line(_UNDER_NAME, (each, "strong")) for each in rest)]


def _argument_lines(call: CallState, width: int) -> list[Line]:
    pairs = call.args.items() if isinstance(call.args, dict) else [("arguments", call.args)]
    room, style = max(width - GUTTER - 6, 8), "" if call.edited_args is None else "warn"
    blocks = [cut_at_edge(visible(f"{key} = {compact(value)}"), room) for key, value in pairs]
    lines = [
        line(" " * (GUTTER + (6 if number else 4)), (piece, style))
        for block in sorted(blocks, key=lambda block: len(block) if len(block) > 3 else 0)  # or they hide the others
        for number, piece in enumerate(block)
    ]
    notice = f"{count(len(blocks), 'argument')} in {len(lines)} lines: scroll to read them all"
    return [line(_UNDER_NAME, (notice, "warn")), *lines] if len(lines) >= _FEW_LINES else lines


def edit_line(call: CallState, width: int) -> Line:
    return line(_UNDER_NAME, ("✎ edited", "warn"), (f"; the model sent {arguments(call.call.args, width)}", "muted"))


def result_line(state: State, call: CallState, result: Result, width: int) -> Line:
    spans = [(f"{_UNDER_NAME}→ ", "muted")]
    if call.shortened:
        spans.append((f"{shortening(call.shortened)} · ", "warn"))
    elif is_oversized(state.settings, result):
        spans.append((f"over {size(limit_of(state.settings))}: z shortens · ", "warn"))
    if says_sufficient(state, call):
        spans.append(("sufficient: an answer may be due · ", "ok"))
    spans += [(f"{media} · ", "accent") for media in result.media[:3]]
    if result.printed:
        spans.append(("printed · ", "accent"))
    return [*spans, (preview(result.response, max(width - width_of(spans), 20)), "error" if result.failed else "muted")]


def shortening(step: Shorten) -> str:
    return f"{'summarized' if step.how is Oversize.SUMMARIZE else 'trimmed'} to {size(size_of(step.response))}"


def summary_outcome(step: Shorten, reply: Reply, before: State) -> str:
    """What came of a request for a summary."""
    name = clip(before.turn.calls[step.call].call.name, 40) if before.turn else ""
    if step.how is Oversize.SUMMARIZE:
        return ", ".join(filter(None, [provenance(reply), f"the result of {name}", "by a request of its own"]))
    return f"none came for {name}, so its result stays trimmed. {ending_of(reply).why}"


def provenance(reply: Reply) -> str:
    """How a reply is labelled if it did not come from a model just then."""
    if reply.origin is Origin.SERVER:
        return {Service.OFFLINE: "simulated", Service.REPLAY: "replayed"}.get(reply.backend, "")
    return "from a history" if reply.origin is Origin.HISTORY else reply.origin
