"""Writes into the session what is needed to run a program again: its command, its input and what it was served."""

from copy import replace
from pathlib import Path

from playground.core.session import Session
from playground.core.steps import Ask, Command, Delivery, Exit, Input, Step
from playground.core.values import Json
from playground.dialects.requests import Request
from playground.dialects.runs import change_between, next_run_number
from playground.host.project import Project
from playground.host.secret_detection import is_secret_prompt
from playground.host.secrets import (
    REMOVED,
    remember_if_secret,
    replace_argument_secrets,
)
from playground.host.trust import Trust, build_command_key, build_input_key


class RunLog:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.command = Command(next_run_number(session))
        self.typed: list[Input] = []  # as it was typed, with any secret that the session leaves out
        self.served = 0
        self._trust, self._directory = Trust(), Path()
        self._branch = ""  # of the latest request
        self._early: list[Step] = []  # from before the first request, when there was no branch to put them on

    def started(self, words: tuple[str, ...], folder: Path, has_own_input: bool) -> None:
        self.command = Command(
            self.command.run, replace_argument_secrets(words), Project.around(folder).relative(folder), has_own_input
        )
        self._directory = folder
        self._trust.grant(build_command_key(self.command, folder))

    def asked(self, branch: str) -> None:
        """A request is about to be added to this branch."""
        if self._session.branches[branch] is None:
            self._session.append(self.command, branch)
        self._branch, early, self._early = branch, self._early, []
        self._session.extend(early, branch)

    def waits(self, branch: str, own: Request, sent: Request) -> None:
        self._session.append(Ask(self.command.run, change_between(sent, own)), branch)

    def read(self, text: str, question: str, is_end: bool = False, is_secret: bool = False) -> None:
        is_secret = is_secret or (is_secret_prompt(question) and not is_end)
        # A sentence may be a prompt that only follows a question about keys, and must stay readable in the requests.
        remember_if_secret("secret" if is_secret and " " not in text else "", text)
        self.typed.append(line := Input(self.command.run, text, self.served, question, is_end))
        stored_line = replace(line, text=REMOVED) if is_secret else line
        self._trust.grant(build_input_key(self.command, self._directory, stored_line.text))
        self._add(stored_line)

    def delivered(self, branch: str, body: Json = None) -> None:
        self.served, self._branch = self.served + 1, branch
        self._add(Delivery(self.command.run, body))

    def ended(self, status: int) -> None:
        self._add(Exit(self.command.run, status))

    def _add(self, step: Step) -> None:
        if self._branch:
            self._session.append(step, self._branch)
        else:
            self._early.append(step)
