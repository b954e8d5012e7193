"""How far a conversation has come since the user's latest prompt. Not every user turn is a prompt."""

from itertools import groupby
from typing import NamedTuple

from playground.dialects.agents import is_adk_context, relayed_author
from playground.dialects.view import RequestView, TurnView


class Progress(NamedTuple):
    prompt: str
    replies: int  # since that prompt, by any agent. With one agent, each drew a round of results
    own_replies: int  # by the agent that asks now
    is_first_prompt: bool


def progress_of(view: RequestView) -> Progress:
    turns = view.turns
    start = next((index for index in reversed(range(len(turns))) if _is_prompt(turns, index)), -1)
    authors = [author for author, _ in groupby(map(_author, turns[start + 1 :])) if author]
    if view.continuation_token and turns and turns[-1].role == "model":
        authors.pop()  # that reply is not finished
    prompt = turns[start].text if start >= 0 else view.prompt
    return Progress(
        prompt, len(authors), authors.count("model"), all(turn.role != "model" for turn in turns[: start + 1])
    )


def _is_prompt(turns: list[TurnView], index: int) -> bool:
    turn = turns[index]
    if not turn.is_prompt or is_adk_context(turn):
        return False
    is_a_results_media = index > 0 and turn.of_kind("media") and turns[index - 1].of_kind("result")
    return not is_a_results_media


def _author(turn: TurnView) -> str:
    """Whose reply the turn holds, if it holds one. A streaming client stores one reply as several turns."""
    if turn.role == "model":
        return "model"
    return f"agent {name}" if (name := relayed_author(turn)) else ""
