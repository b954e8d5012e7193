"""Whether a request with a history of its own is another agent's work on a prompt that is under way."""

from typing import NamedTuple

from playground.core.reading import Call
from playground.core.session import Node, back_from
from playground.core.steps import Prompt, Reply
from playground.core.values import as_object
from playground.dialects.agents import is_adk_context, relayed_author
from playground.dialects.view import RequestView

_TELLING = 20  # characters. A shorter answer, such as "OK", may stand in any prompt by chance
_MOST_STEPS = 2000


class Cell(NamedTuple):
    """What has happened on a branch since the user's latest prompt."""

    prompt: str
    agents: set[str]
    answers: dict[str, str]  # the latest of each agent, by its name
    waiting: list[Call]  # the program is running these


def latest_cell(tip: Node | None) -> Cell:
    cell, threads = Cell("", set(), {}, []), set[int]()
    for _, node in zip(range(_MOST_STEPS), back_from(tip), strict=False):
        step, state = node.step, node.state
        cell.agents.add(state.agent)
        if state.thread not in threads and state.open_turn:
            cell.waiting.extend(each.call for each in state.open_turn.waiting)
        threads.add(state.thread)
        if isinstance(step, Reply) and step.reading.text.strip():
            cell.answers.setdefault(state.agent, step.reading.text.strip())
        if isinstance(step, Prompt) and step.is_users:
            return cell._replace(prompt=step.text)
    return cell


def quotes_an_answer(text: str, cell: Cell, agent: str | None = None) -> bool:
    """Whether the text hands on what an agent other than `agent` has answered."""
    answers = (answer for name, answer in cell.answers.items() if name != agent)
    return any(answer == text.strip() or (len(answer) >= _TELLING and answer in text) for answer in answers)


def calling_tool(view: RequestView, name: str, cell: Cell) -> Call | None:
    """The call that is being answered by the agent that sent this request, if that agent serves as a tool."""
    for call in cell.waiting:
        texts = [value for value in as_object(call.args).values() if isinstance(value, str) and value.strip()]
        if (name and call.name == name) or any(text in view.prompt for text in texts):
            return call
    return None


def follows_from(view: RequestView, cell: Cell) -> bool:
    """Whether the request ends with what an agent of this cell did."""
    if is_adk_context(view.turns[-1]):
        author = next(filter(None, map(relayed_author, reversed(view.turns))), "")
        return author in cell.agents and users_prompt(view) in ("", cell.prompt)
    return quotes_an_answer(view.prompt, cell)


def users_prompt(view: RequestView) -> str:
    return next((turn.text for turn in reversed(view.turns) if turn.is_prompt and not is_adk_context(turn)), "")
