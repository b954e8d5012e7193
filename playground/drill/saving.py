"""Keeping drills in a session, each as a branch."""

from playground.core.session import Session
from playground.core.steps import Note
from playground.drill.command_run import CommandRun
from playground.drill.records import Grade, Verdict
from playground.drill.run import DrillRun
from playground.host.secrets import scrub
from playground.inputs.conversations import Conversations
from playground.proxy.run_log import RunLog


def add_branches(run: DrillRun, session: Session) -> None:
    """The session is left on the branch of the worst result. Lines of input that may be secrets are left out."""
    played = [each for each in run.verdicts if each.drill.name in run.trials]
    branches = {each.drill.name: _add_branch(run, each, session) for each in played}
    if played:
        session.switch(branches[min(played, key=lambda each: list(Grade).index(each.grade)).drill.name])


def _add_branch(run: DrillRun, verdict: Verdict, session: Session) -> str:
    trial, log = run.trials[verdict.drill.name], RunLog(session)
    conversations = Conversations(session, name=f"{verdict.drill.name} aside")
    if isinstance(run, CommandRun):
        log.started(run.command, run.folder, has_own_input=False)
        for line in run.typed:
            log.read(line, "", is_secret=line in run.secret_lines)
    branch = ""
    for exchange in trial.exchanges:
        place = conversations.add_request(exchange.sent, log.asked)
        log.waits(place.branch, exchange.sent, exchange.sent)
        if exchange is not trial.exchanges[-1] or not trial.is_over:  # or the program was stopped as it waited
            conversations.add_reply(place, exchange.reply)
            log.delivered(place.branch)
        branch = place.branch if exchange.is_drilled else branch
    about = f"A sound program {verdict.drill.sound}. The reply's shape is from {verdict.drill.source}."
    fix = f" Fix: {verdict.fix}" if verdict.fix else ""
    paragraphs = [f"The drill's result: {verdict.grade}. {verdict.message}{fix} {about}"]
    paragraphs += [f"Apart from the drill: {note.message} {note.fix}" for note in run.notes]
    paragraphs += ["The program printed:", *verdict.excerpt] if verdict.excerpt else []
    session.append(Note(scrub("\n".join(paragraphs))), branch)
    session.rename(branch, name := session.unused_name(verdict.drill.name))
    return name
