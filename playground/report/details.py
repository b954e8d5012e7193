"""Everything about one row: the Step, Request and Response tabs."""

from collections.abc import Iterator
from itertools import takewhile

from playground.core.changes import changes_between
from playground.core.endings import ending_of
from playground.core.kinds import Origin, Outcome
from playground.core.live import live_session
from playground.core.loop import Stop, next_action
from playground.core.reading import Piece
from playground.core.records import encode
from playground.core.session import Node, back_from, latest_reply, state_at
from playground.core.signatures import describe_signature, same_signature
from playground.core.sources import Source
from playground.core.state import CallState, State
from playground.core.steps import Ask, Frame, LiveStep, Note, Pin, Prompt, Reply, RunStep, Streamed, Tool
from playground.core.values import Json
from playground.core.wording import count, names
from playground.dialects.requests import Request, build_request, is_stateful, is_stored
from playground.dialects.text_requests import writing_request
from playground.report.call_rows import arguments, call_status, shortening
from playground.report.changes import coloured
from playground.report.decisions import next_text
from playground.report.lines import BLANK, Item, heading, json_code, line, paragraphs, seconds, table
from playground.report.timeline import Row, RowKind


def following_request(row: Row, tip: Node | None) -> Node | None:
    """The step of the next request that was really sent after this row."""
    found = None
    for node in back_from(tip if row.node else None):
        if row.node and node.id <= row.node.id:
            break
        is_same_thread = row.node is not None and node.state.thread == row.node.state.thread
        if is_same_thread and isinstance(node.step, Reply) and node.step.origin == Origin.SERVER:
            found = node
    return found


def asked_state(row: Row, tip: Node | None) -> tuple[State, bool]:
    """The state behind the request that belongs to a row, and whether that request has had its reply."""
    if (row.reply or row.summary) and row.node:
        return row.node.before, True
    node = following_request(row, tip) if row.kind != RowKind.NOW else None
    is_with_a_program = tip is not None and isinstance(tip.step, RunStep) and not isinstance(tip.step, Ask)
    if (
        node is None
        and tip
        and not tip.state.failure
        and (is_with_a_program or isinstance(next_action(tip.state), Stop))
    ):
        # Nothing is about to be sent, so the latest request says most.
        node = latest_reply(tip)[0]
    return (node.before, True) if node else (state_at(tip), False)


def request_for(row: Row, state: State) -> Request:
    """`state` is the one that `asked_state` gives."""
    return writing_request(state.settings, row.summary.prompt) if row.summary else build_request(state)


def request_items(row: Row, tip: Node | None) -> Iterator[Item]:
    state, answered = asked_state(row, tip)
    request, reply = request_for(row, state), row.summary.reply if row.summary else row.reply
    sent = "Sent" if not reply or reply.origin == Origin.SERVER else "Not sent by us"
    status = sent if answered else "Next request, not sent yet"
    yield line((status, "accent"), (" · tampered" if state.tamper else "", "error"))
    path = reply.path if reply and reply.path else request.dialect.path(request.model, request.stream, False)
    yield line((f"POST {path}", "muted"))
    yield from json_code(request.body)


def held_request_items(state: State) -> Iterator[Item]:
    yield line(("Held, and not sent yet", "accent"), (" · tampered" if state.tamper else "", "error"))
    request, turn = build_request(state), state.unsent_turn
    for call in turn.calls if turn else ():
        if call.result:  # they stand at the end of a request, which may be long
            yield from heading(f"Result of {call.call.name} · {call_status(call)[1][0]}")
            yield from json_code(call.result.response)
    yield from heading("The whole request")
    yield from json_code(request.body)


def wire_response(reply: Reply) -> Json:
    return reply.body if reply.events is None else reply.events


def response_items(row: Row, tip: Node | None) -> Iterator[Item]:
    reply = reply_for(row, tip)
    if reply is None:
        yield line(("No response belongs to this row.", "muted"))
        return
    made_up = {"server": "", "history": " · rebuilt from a later request"}.get(reply.origin, f" · {reply.origin}")
    yield line((f"HTTP {reply.status}" if reply.status else reply.fault, "accent"), (made_up, "warn"))
    if reply.events is not None and reply.events != [reply.reading.body]:
        yield from heading("Joined")
        yield from json_code(reply.reading.body)
        yield from heading(f"As streamed, in {len(reply.events)} events")
    yield from json_code(reply.reading.body if reply.events == [reply.reading.body] else wire_response(reply))
    if reply.unparsed:
        yield from heading("Not JSON")
        yield from paragraphs(reply.unparsed)


def reply_for(row: Row, tip: Node | None) -> Reply | None:
    if row.summary:
        return row.summary.reply
    if row.kind in (RowKind.NEXT, RowKind.NOW):
        return latest_reply(row.node)[1]
    node = row.node if row.reply else following_request(row, tip)
    return node.step if node and isinstance(node.step, Reply) else None


def step_items(row: Row, tip: Node | None) -> Iterator[Item]:
    if call := row.call:
        yield from _call(row, call, tip)
    elif reply := row.reply:
        yield from _reply(row, reply, tip)
    elif row.summary and row.summary.reply:
        yield from _reply(row, row.summary.reply, tip)
    elif row.node and row.is_relayed:
        yield from _relayed(row.node, tip)
    elif row.kind == RowKind.STEP and row.node and isinstance(row.node.step, Prompt):
        yield from paragraphs(row.node.step.text)
        yield from (line((str(media), "accent")) for media in row.node.step.media)
    elif row.kind in (RowKind.STEP, RowKind.CHANGE) and row.node and isinstance(note := row.node.step, Note):
        yield from (*paragraphs(note.text), *coloured(list(note.changes)))
    elif row.kind in (RowKind.STEP, RowKind.CHANGE) and row.node:
        yield from coloured(changes_between(row.node.before, row.node.state))
        yield from json_code(encode(row.node.step))
    else:
        yield from _loop(state_at(row.node))


def _relayed(first: Node, tip: Node | None) -> Iterator[Item]:
    """The texts that one folded row stands for, and the agent that they went to."""
    later = [*takewhile(lambda node: node.id >= first.id, back_from(tip))][::-1]
    yield from paragraphs("The program gave this to an agent as the user's words.", "muted")
    for step in (node.step for node in later):
        if not (isinstance(step, Prompt) and step.is_relayed):
            break
        yield from (BLANK, *paragraphs(step.text))
    yield from heading("That agent's tools")
    yield from paragraphs(names(first.state.enabled_tools, 100))
    yield from heading("Its instruction")
    yield from paragraphs(first.state.settings.system or "none")


def _loop(state: State) -> Iterator[Item]:
    settings = state.settings
    yield from paragraphs(next_text(state), "strong")
    yield from heading("Stop rules")
    rules = (
        ("no calls", settings.stop_on_answer and "stop"),
        ("turn cap", settings.max_turns),
        ("same call", settings.max_repeats and f"{settings.max_repeats} times"),
        ("a cycle", settings.max_cycles and f"round {settings.max_cycles}"),
        ("nothing new", settings.max_stalls and f"{settings.max_stalls} turns"),
        ("“sufficient”", settings.heed_sufficient and "advice"),
    )
    yield from table(((name, "muted"), str(limit or "off")) for name, limit in rules)
    if settings.system:
        yield from heading("System instruction")
        yield from paragraphs(settings.system)


def _signature(row: Row, piece: Piece, tip: Node | None) -> Iterator[Item]:
    part = piece.where.partition("/content/")[2] or piece.where.lstrip("/")
    yield line(("signature ", "muted"), describe_signature(piece.signature))
    yield line((f"  on {part}, {'a call' if piece.call else piece.kind}", "muted"))
    yield line("  ", _fate(row, piece, following_request(row, tip)))


def _fate(row: Row, piece: Piece, following: Node | None) -> tuple[str, str]:
    if row.turn is None:
        return "kept out of the history", "muted"
    if following is None:
        return "not sent back yet", "muted"
    state = following.before
    if is_stateful(state.settings) and is_stored(row.turn):
        return "stored at Google, so not sent again", "ok"
    # The history is the reply's own JSON, unless something has rewritten it since.
    rewritten = bool(state.tamper) or state.settings.api != row.turn.reply.api
    for entry in state.entries_backwards():
        if entry is row.turn:
            break
        rewritten |= isinstance(entry, Pin)
    if rewritten and not _carries(build_request(state), piece.signature):
        return "dropped or changed on the way back", "error"
    return "sent back unchanged", "ok"


def _carries(request: Request, signature: str) -> bool:
    return any(same_signature(part.signature.text, signature) for part in request.view.parts if part.signature)


def _call(row: Row, call: CallState, tip: Node | None) -> Iterator[Item]:
    assert row.reply
    yield line((call.call.name, "strong"), (" · id ", "muted"), call.call.id or "none sent")
    pieces = row.reply.reading.pieces
    piece = [each for each in pieces if each.call][call.position]
    signed = piece if piece.signature else next((each for each in pieces if each.signature and not each.call), None)
    if signed:
        yield from _signature(row, signed, tip)
    else:
        yield line(("no signature" + (": only the first call has one" if call.position else ""), "muted"))
    if call.edited_args is not None:
        yield from heading("Arguments, as edited")
        yield from json_code(call.edited_args)
    yield from heading("Arguments" if call.edited_args is None else "As the model sent them")
    yield from json_code(call.call.args)
    if call.idempotency_key:
        yield line(("idempotency key ", "muted"), call.idempotency_key)
    if not (result := call.result):
        if call.started:
            yield BLANK
            yield line(
                ("It has started and has no result. If the program ended meanwhile, it may have taken effect.", "warn")
            )
        return
    facts = [call_status(call)[1][0], seconds(result.seconds) if result.seconds else ""]
    facts.append(f"{result.attempts} attempts" if result.attempts > 1 else "")
    yield from heading(" · ".join(["Result", *filter(None, facts)]))
    yield line((f"answers id {call.call.id}" if call.call.id else "paired by position, as the call has no id", "muted"))
    yield from (line((str(media), "accent")) for media in result.media)
    for title, text in (("printed", result.printed), ("traceback", result.trace)):
        if text:
            yield line((title, "warn"))
            yield from paragraphs(text.rstrip(), "muted")
    if call.shortened:
        yield line((f"{shortening(call.shortened)}, for the model", "warn"))
        yield from json_code(call.shortened.response)
        yield from heading("The whole result")
    yield from json_code(result.response)
    if call.original:
        yield from heading("The program's own" if call.original.origin is Outcome.CAPTURED else "Before it was edited")
        yield from json_code(call.original.response)


def _reply(row: Row, reply: Reply, tip: Node | None) -> Iterator[Item]:
    reading, ending, usage = reply.reading, ending_of(reply), reply.reading.usage
    if row.kind == RowKind.DOCTOR:
        yield from (*paragraphs(row.text, "warn"), BLANK)
    yield from paragraphs(f"{ending.why} {ending.move}".strip(), "" if ending.usable else "error")
    tokens = ", ".join(f"{number:,} {name}" for name, number in usage._asdict().items() if number)
    latency = seconds(reply.seconds) if reply.seconds else ""
    facts = {"model": reading.model, "finish": reading.finish, "latency": latency, "tokens": tokens}
    facts["from"] = f"{reply.backend} backend" if reply.origin == Origin.SERVER else reply.origin
    yield from table(((name, "muted"), value) for name, value in facts.items() if value)
    titles = {"text": "Answer", "server": "The server's work", "unknown": "A part that we do not know"}
    for piece in reading.pieces:
        yield from heading(titles.get(piece.kind, piece.kind.capitalize()))
        if piece.call:
            called = f"{piece.call.name}({arguments(piece.call.args, 200)})"
            yield line(called, (f" · id {piece.call.id or 'none sent'}", "muted"))
        else:
            yield from paragraphs(piece.text, "thought" if piece.kind == "thought" else "") if piece.text else ()
        yield from _signature(row, piece, tip) if piece.signature else ()
    if reading.sources:
        yield from heading("Sources")
        yield from (line(source) for source in reading.sources)


def live_items(node: Node | None) -> Iterator[Item]:
    step = node.step if node else None
    if isinstance(step, Frame):
        yield line(
            (f"From the {step.sender}", "accent"),
            (f" · after {seconds(step.seconds)}" if step.seconds else "", "muted"),
        )
        yield from json_code(step.message)
    elif isinstance(step, Streamed) and step.text:
        yield line((f"Joined from {count(step.pieces, 'piece')}", "accent"))
        yield from paragraphs(step.text)
    elif isinstance(step, LiveStep):
        yield from json_code(encode(step))
    else:
        yield line(("No message belongs to this row.", "muted"))


def setup_items(node: Node | None) -> Iterator[Item]:
    if live := live_session(node):
        yield from (line(("The Live session's set-up", "accent")), line((live.connect.path, "muted")))
        yield from json_code(live.setup)


def tool_items(tool: Tool, is_programs: bool = False) -> Iterator[Item]:
    traits = ["on" if tool.enabled else "off", "read-only" if tool.read_only else "writes"]
    if tool.always_approve or tool.fake is not None:
        traits.append("always approved" if tool.fake is None else "always faked")
    yield line((tool.name, "strong"), (" · " + " · ".join(traits), "muted"))
    without_code = "your program runs it" if is_programs else "no code: results are typed in or faked"
    source = Source.parse(tool.source).label if tool.function else without_code
    yield line((source, "muted"))
    yield from json_code(tool.declaration)
    if tool.takes_key:
        yield line(("Each call also gets an idempotency_key, which the model does not see.", "muted"))
    if tool.bound:
        yield from heading("Bound, and not declared to the model")
        yield from (line(f"{name}={text}") for name, text in tool.bound.items())
    if tool.fake is not None:
        yield from heading("Always answered with")
        yield from json_code(tool.fake)
