"""Finding passwords in a drilled program's input, which it gets all at once and not in answer to a question."""

import re
from collections.abc import Iterable

from playground.drill.trial import Trial

_COMMANDS = frozenset(("", "y", "n", "yes", "no", "q", "quit", "exit", "bye", "/quit", "/exit"))
_PASSWORD_LIKE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{6,}")


def find_secret_lines(lines: Iterable[str], asks_for_secret: bool, trials: Iterable[Trial]) -> set[str]:
    """Return the input `lines` that may be secrets.

    Such a line reached the model as a prompt in none of the `trials`, and either looks like a password or went to a
    program that `asks_for_secret`.
    """
    turns = (turn for trial in trials for exchange in trial.exchanges for turn in exchange.sent.view.turns)
    prompts = {turn.text for turn in turns if turn.is_prompt}

    def is_secret_line(line: str) -> bool:
        may_be_secret = asks_for_secret or _PASSWORD_LIKE.fullmatch(line)
        is_prompt = any(line in prompt for prompt in prompts)
        return bool(may_be_secret) and line.lower() not in _COMMANDS and not is_prompt

    return {line for line in lines if is_secret_line(line.strip())}
