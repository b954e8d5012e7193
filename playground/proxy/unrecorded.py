"""Notes in a session for model requests that could not be recorded."""

from playground.core.steps import Note
from playground.inputs.conversations import Conversations
from playground.proxy.run_log import RunLog

_BRANCH_NAME = "not recorded"


class UnrecordedRequests:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._branch = ""  # for notes that come while the current branch is not one of this run's conversations

    def add_note(self, text: str, log: RunLog, may_switch: bool = True) -> None:
        """Append `text` to the current conversation. Unless `may_switch` is true, the current branch stays."""
        session = self._conversations.session
        branch = current_branch = session.branch
        if branch not in self._conversations.branches:
            if self._branch not in session.branches:
                self._branch = session.start_over(_BRANCH_NAME)
            branch = self._branch
            session.switch(branch if may_switch or current_branch not in session.branches else current_branch)
        log.asked(branch)
        session.append(Note(text), branch)
