"""The user's decisions on a program's calls, as each side is to see them.

The program gets only the calls that were neither rejected nor faked, with any edited arguments. The model gets the
history of an ordinary session: its own calls, each with its real, faked or rejected result. The program keeps its own
history, so every later request is rewritten in the same way.
"""

from playground.core.reading import Call
from playground.core.signatures import same_signature
from playground.core.state import CallState, State, Turn
from playground.core.steps import Reply
from playground.core.values import Json, JsonObject, as_object
from playground.dialects import dialect_of
from playground.dialects.body_edits import merge_at, remove_at
from playground.dialects.dialect import Dialect
from playground.dialects.injection import edited_reply
from playground.dialects.requests import Request, build_request, model_items
from playground.dialects.view import NOWHERE, PartView, Spot
from playground.doctor.history import NO_RUN, TurnRun, pair_results, runs_of

_ENOUGH_TEXT = 50  # characters by which an answer is known again


def _is_reshaped(turn: Turn) -> bool:
    return any(each.is_withheld or each.edited_args is not None for each in turn.calls)


def reply_for_program(turn: Turn) -> Reply:
    if not _is_reshaped(turn):
        return turn.reply
    dialect, body = dialect_of(turn.reply.api), turn.reply.reading.body
    pairs = list(zip(turn.calls, (piece for piece in turn.reply.reading.pieces if piece.call), strict=True))
    kept = [piece for call, piece in pairs if not call.is_withheld]
    # Only the first of parallel calls is signed, and the program's history must be sound without it.
    if kept and not kept[0].signature and (signature := pairs[0][1].signature):
        body = merge_at(body, kept[0].where, dialect.signed(signature))
    for call, piece in reversed(pairs):
        if call.is_withheld:
            body = remove_at(body, piece.where)
        elif call.edited_args is not None:
            body = dialect.revise_call(body, piece.where, call.edited_args)
    return edited_reply(turn.reply, body)


def request_for_model(state: State, request: Request) -> Request:
    """The program's request, with every decision that `state` holds. It is the same object if there is none."""
    if state.unsent_turn and state.unsent_turn.is_all_withheld:  # the program is trying again after a failure
        return build_request(state)
    turns, runs = [entry for entry in state.entries() if isinstance(entry, Turn)], runs_of(request.view)
    # If the program has kept every turn, its position identifies one, even if the program has changed its arguments.
    is_complete = sum(run.is_models for run in runs) == sum(not turn.is_all_withheld for turn in turns)
    # From the end, since histories are trimmed from the front, and since a change moves all that follows it.
    for run, after in reversed(list(zip([NO_RUN, *runs], [*runs, NO_RUN], strict=True))):
        index = next((n for n in reversed(range(len(turns))) if _is_echo(run, turns[n], request, is_complete)), None)
        if index is None:
            continue
        request = _with_decisions(request, turns[index], run, after)
        del turns[index:]
        while run.turns and turns and turns[-1].is_all_withheld:  # the program never heard of this round
            start = run.turns[0].span.start
            request = request.spliced(range(start, start), _whole_round(turns.pop(), request))
    return request


def _is_echo(run: TurnRun, turn: Turn, request: Request, is_history_complete: bool) -> bool:
    reading, shown = turn.reply.reading, [each for each in turn.calls if not each.is_withheld]
    if run is NO_RUN:  # the turn is stored at the server, and only its results are sent
        return bool(request.previous_id) and reading.response_id == request.previous_id
    if not run.is_models or turn.is_all_withheld:
        return False
    if [part.name.text for part in run.calls] != [each.call.name for each in shown]:
        return False
    if not shown:
        return "".join(reading.text.split())[:_ENOUGH_TEXT] in "".join("".join(t.text for t in run.turns).split())
    part, call = run.calls[0], shown[0]
    has_same_id = bool(call.call.id) and part.id.text == call.call.id
    has_same_signature = bool(part.signature) and same_signature(part.signature.text, call.call.signature)
    # A program may add an argument of its own to the call, such as a working directory.
    keeps_arguments = as_object(call.args).items() <= as_object(part.payload.value).items()
    return has_same_id or has_same_signature or keeps_arguments or is_history_complete


def _whole_round(turn: Turn, request: Request) -> list[Json]:
    answers = [(each.call, each.result) for each in turn.calls if each.result]
    return [*model_items(turn, request.api), *request.dialect.result_items(answers)]


def _with_decisions(request: Request, turn: Turn, run: TurnRun, after: TurnRun) -> Request:
    is_reshaped = _is_reshaped(turn)
    if not (is_reshaped or any(each.is_faked for each in turn.calls)):
        return request
    shown = [each for each in turn.calls if not each.is_withheld]
    echoes = run.calls or [_as_part(each.call) for each in shown]
    sent = dict(zip((each.position for each in shown), pair_results(echoes, after.results), strict=True))
    # The model's own turn comes back with its ids. Where the program's stays, so do its ids, or their absence.
    ids = {each.position: each.call.id for each in turn.calls}
    if not is_reshaped:
        ids = {each.position: echo.id.text or None for each, echo in zip(shown, echoes, strict=True)}
    parts = [_result(each, ids[each.position], sent.get(each.position), request.dialect) for each in turn.calls]
    answering = [each for each in after.turns if each.of_kind("result")]
    paired = set(map(id, sent.values()))
    others = [part.spot.value for each in answering for part in each.parts if id(part) not in paired]
    start = answering[0].span.start if answering else run.turns[-1].span.stop if run.turns else 0
    between = after.turns[after.turns.index(answering[0]) : after.turns.index(answering[-1])] if answering else []
    unrelated = [request.history[n] for each in between if not each.of_kind("result") for n in each.span]
    items = [*request.dialect.turn_items("user", [*filter(None, parts), *others]), *unrelated]
    request = request.spliced(range(start, answering[-1].span.stop if answering else start), items)
    if is_reshaped and run.turns:
        own = range(run.turns[0].span.start, run.turns[-1].span.stop)
        request = request.spliced(own, list(model_items(turn, request.api)))
    return request


def _as_part(call: Call) -> PartView:
    return PartView("call", NOWHERE, name=Spot(call.name), id=Spot(call.id))


def _result(call: CallState, call_id: str | None, sent: PartView | None, dialect: Dialect) -> JsonObject | None:
    """A call that the program has left unanswered stays so."""
    if call.result and (call.is_withheld or (call.is_faked and sent)):
        return dialect.result_part(call.call._replace(id=call_id), call.result)
    if sent and call_id and call_id != sent.id.text:
        holder = sent.holder.where.removeprefix(sent.spot.where)
        return as_object(merge_at(sent.spot.value, holder, {dialect.result_id_key: call_id}))
    return as_object(sent.spot.value) if sent else None
