"""A session as a script of replies, for `serve --script` and the `gemini_script` fixture."""

from collections.abc import Iterator
from itertools import count, takewhile

from playground.core.endings import FINISH_REASONS
from playground.core.kinds import Origin, Service
from playground.core.oversize import SUMMARY_DATA
from playground.core.session import Node, Session
from playground.core.steps import Handover, Prompt, Reply, Shorten
from playground.core.values import JsonObject, as_object, pretty
from playground.core.wording import visible
from playground.dialects.auxiliary import AuxiliaryKind, classify_auxiliary_request
from playground.dialects.requests import Request, build_request, envelope_of
from playground.dialects.text_requests import writing_request
from playground.dialects.view import RequestView
from playground.emulator.generic import build_generic_response
from playground.emulator.progress import Progress, progress_of
from playground.emulator.script import comparable
from playground.emulator.scripted import why_impossible
from playground.errors import InputError
from playground.export import NOTHING_YET
from playground.host.yaml_data import dump_yaml

type Rounds = dict[int, list[JsonObject]]  # each round's failures, and then its reply


def captured_steps(session: Session) -> list[Node]:
    """A program's conversations are branches of their own, and its script needs them all."""
    paths = map(session.path, session.branches)
    return [node for path in paths if any(map(_is_captured_prompt, path)) for node in path]


def _is_captured_prompt(node: Node) -> bool:
    return isinstance(node.step, Prompt) and node.step.origin is Origin.CAPTURED


def reply_script(steps: list[Node]) -> str:
    """Where two replies stand at the same point, the earlier step wins."""
    notes = ["Replies for `playground serve --script FILE`, or for pytest's `gemini_script` fixture."]
    by_prompt: dict[str, tuple[str, Rounds]] = {}
    for node, reply, progress in _select_replies(steps):
        settings = node.before.settings
        entry = _entry(reply, Request(settings.api, settings.model, envelope_of(node.before)).view)
        notes += _remarks(reply, entry)
        if entry:
            rounds = by_prompt.setdefault(comparable(progress.prompt), (progress.prompt, {}))[1]
            entries = rounds.setdefault(progress.replies, [])
            if not (entries and _ends_its_round(entries[-1])):
                entries.append(entry)
            elif entry != entries[-1]:
                notes.append("A prompt got other replies another time. Only the first are here.")
    script = {prompt: _from_the_start(rounds) for prompt, rounds in by_prompt.values() if 0 in rounds}
    if not script:
        raise InputError(NOTHING_YET)
    if sum(map(len, script.values())) < sum(len(each) for _, rounds in by_prompt.values() for each in rounds.values()):
        notes.append("Replies that follow a gap in the recording are left out.")
    comments = "".join(f"# {note}\n" for note in dict.fromkeys(notes))
    replies = script if len(script) > 1 else next(iter(script.values()))
    text = dump_yaml(replies)
    # The YAML emitter leaves direction overrides unescaped. JSON is valid YAML, and its strings can escape them.
    return comments + (text if visible(text) == text else visible(pretty(replies)) + "\n")


def _select_replies(steps: list[Node]) -> list[tuple[Node, Reply, Progress]]:
    """Omit generic responses, and auxiliary ones that would have the same key as an agent's reply."""
    main_replies: list[tuple[Node, Reply, Progress]] = []
    auxiliary_replies: list[tuple[Node, Reply, Progress]] = []
    for node, reply, progress in _with_progress(steps):
        may_be_auxiliary = not progress.replies and len(node.before.tools) <= 1 and isinstance(node.step, Reply)
        view = build_request(node.before).view if may_be_auxiliary else None
        kind = classify_auxiliary_request(view) if view else None
        if view and kind and _is_generic_response(reply, view, kind):
            continue
        is_main = kind in (None, AuxiliaryKind.STRUCTURED)
        (main_replies if is_main else auxiliary_replies).append((node, reply, progress))
    main_prompts = {comparable(progress.prompt) for _, _, progress in main_replies}
    return main_replies + [
        (node, reply, progress)
        for node, reply, progress in auxiliary_replies
        if comparable(progress.prompt) not in main_prompts
    ]


def _is_generic_response(reply: Reply, view: RequestView, kind: AuxiliaryKind) -> bool:
    """Return whether `reply` is what the emulator would generate for `view` without any script entry."""
    if not reply.simulated:
        return False
    generic, calls = build_generic_response(view, kind), [(call.name, call.args) for call in reply.reading.calls]
    return (reply.reading.text, calls) == (generic.text, [(call.name, call.args) for call in generic.calls])


def _with_progress(steps: list[Node]) -> Iterator[tuple[Node, Reply, Progress]]:
    """Each reply, once. Reading a whole history is slow, so that is done only for the first reply to a prompt."""
    after: dict[Node | None, Progress | None] = {}
    for node in dict.fromkeys(steps):
        progress = None if isinstance(node.step, Prompt | Handover) else after.get(node.parent)
        if isinstance(node.step, Reply):
            progress = progress or progress_of(build_request(node.before.with_settings(stateful=False)).view)
            yield node, node.step, progress
            progress = progress if node.state.failure else progress._replace(replies=progress.replies + 1)
        elif isinstance(node.step, Shorten) and node.step.reply:  # it is a conversation of its own
            asked = writing_request(node.state.settings, node.step.prompt.partition(SUMMARY_DATA)[0])
            yield node, node.step.reply, progress_of(asked.view)
        after[node] = progress


def _ends_its_round(entry: JsonObject) -> bool:
    return bool(entry.get("calls") or entry.get("text"))


def _from_the_start(rounds: Rounds) -> list[JsonObject]:
    return [entry for number in takewhile(rounds.__contains__, count()) for entry in rounds[number]]


def _entry(reply: Reply, view: RequestView) -> JsonObject | None:
    reading = reply.reading
    if reading.error and 400 < reading.error.code < 600 and reading.error.code != 404:
        return {"error": reading.error.code}
    if reading.incomplete:
        return None
    calls = [call._replace(args=as_object(call.args)) for call in reading.calls if call.name]
    fields = {
        "text": reading.text,
        "calls": [{"name": call.name, "args": call.args} for call in calls],
        "finish": reading.finish if reading.finish in FINISH_REASONS else "",
        "unchecked": any(why_impossible(call, view) for call in calls),
    }
    return {key: value for key, value in fields.items() if value} or {"text": ""}


def _remarks(reply: Reply, entry: JsonObject | None) -> Iterator[str]:
    if entry is None:
        yield "A request that was refused or cut off is left out."
    if any(piece.kind not in ("text", "thought", "call") for piece in reply.reading.pieces):
        yield "Media and the work of built-in tools are left out."
    if reply.simulated:
        yield "Some of these replies were simulated, replayed or edited, and did not come from a model."
    if reply.backend is Service.LOCAL:
        yield "These replies came from a local model, and not from Gemini."
