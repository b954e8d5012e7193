"""The exported test of a captured program, and the recording that it runs the program against."""

import os
from copy import replace
from pathlib import Path

from playground.core.kinds import Origin
from playground.core.session import Node, Session, latest_reply
from playground.core.steps import Ask, Command, Delivery, Exit, Input, Prompt
from playground.dialects.runs import Asked, ProgramRun, Served, every_exchange, run_at
from playground.export.imports import Imports
from playground.export.recording import encode_recording
from playground.export.source import python_source
from playground.host.secrets import REMOVED
from playground.inputs.conversations import Conversations

_INTERRUPTED_STATUSES = (-1, -2, -15, 129, 130, 143)  # SIGHUP, SIGINT and SIGTERM, as a process or a shell reports them


def run_to_test(session: Session, path: list[Node]) -> ProgramRun | None:
    """None if the branch is better tested through its tools' code, as one of our own is."""
    if not (path and path[-1].state.is_captured):
        return None
    tip, on_path = path[-1], set(path)
    run = run_at(session, tip) or ProgramRun(
        Command(1, has_own_input=True), served=[each for each in every_exchange(session) if each.node in on_path]
    )
    ends_the_branch = any(each.node is latest_reply(tip)[0] for each in run.served)
    ends_the_branch = ends_the_branch or any(each.node in on_path for each in run.waiting)
    has_code = any(tool.function for tool in tip.state.tools.values())
    # A reply that never arrived cannot be served, and the program has most likely asked for it again.
    served = [each for each in run.served if not each.reply.fault or each.reply.reading.pieces]
    if not (served or run.waiting) or (has_code and not (run.command.words and ends_the_branch)):
        return None
    is_complete = len(served) == len(run.served) and run.status not in _INTERRUPTED_STATUSES
    return replace(run, served=served, status=run.status if is_complete else None)


def program_test(run: ProgramRun, imports: Imports, target: Path | None) -> tuple[str, dict[Path, str]]:
    """The test, and the recording beside it. With no `target`, the test holds the recording itself."""
    recording, typed = _programs_side(run)
    lines = encode_recording(recording)
    beside = target.with_suffix(".recording.jsonl") if target else None
    text = python_source(
        "program_test.jinja",
        imports,
        command=list(run.command.words),
        directory=Path(os.path.relpath(imports.project.root / run.command.folder, imports.folder)).as_posix(),
        typed=[line.text for line in typed],
        is_guessed=run.command.has_own_input,
        has_secret=any(REMOVED in text for text in (*run.command.words, *(line.text for line in typed))),
        tools=list(dict.fromkeys(call.name for each in run.served for call in each.reply.reading.calls)),
        is_simulated=any(each.reply.simulated for each in run.served),
        has_edits=any(each and each.is_changed for each in (*(one.asked for one in run.served), *run.waiting)),
        has_waiting_request=bool(run.waiting),
        recorded_status=run.status,
        session_file=beside.name if beside else "",
        session_lines=lines,
    )
    return text, {beside: "\n".join(lines) + "\n"} if beside else {}


def list_input_lines(run: ProgramRun) -> list[Input]:
    """Return the lines that the exported test writes to the program's stdin."""
    return _programs_side(run)[1]


def _programs_side(run: ProgramRun) -> tuple[Session, list[Input]]:
    """A session of this run alone, with what the program itself sent and received. Also its input."""
    conversations, number = Conversations(session := Session()), run.command.run
    guessed: list[Input] = []

    def open_with_command(branch: str) -> None:
        if session.branches[branch] is None:
            session.append(run.command, branch)

    exchanges: list[Served | Asked] = [*run.served, *run.waiting]
    for count, each in enumerate(exchanges):
        known = len(session.nodes)
        place = conversations.add_request(each.request, open_with_command)
        guessed += [Input(number, text, count) for text in _typed_prompts(session.nodes[known:], run.command)]
        session.append(Ask(number), place.branch)
        if isinstance(each, Served):
            conversations.add_reply(place, each.reply)
            session.append(Delivery(number), place.branch)
    typed = [line for entry in (guessed if run.command.has_own_input else run.typed) for line in _split_input(entry)]
    session.extend([*typed, *([] if run.status is None else [Exit(number, run.status)])])
    return session, [line for line in typed if not line.is_end]


def _typed_prompts(nodes: list[Node], command: Command) -> list[str]:
    """Of a request's new prompts, only the last can have been typed just before it."""
    prompts = [node.step for node in nodes if isinstance(node.step, Prompt) and node.step.origin is Origin.CAPTURED]
    return [each.text for each in prompts[-1:] if each.text not in " ".join(command.words)]


def _split_input(entry: Input) -> list[Input]:
    """Return one step for each line of `entry`. Only the first follows the program's input prompt."""
    first, *others = entry.text.split("\n")
    return [replace(entry, text=first), *(replace(entry, text=text, question="") for text in others)]
