"""Selects the output that a verdict rests on. A chat prints its next input prompt before it sends a request."""

import re
from bisect import bisect_left

from playground.drill.ending import Ending
from playground.drill.program_output import contains_answer, strip_eof_error
from playground.drill.trial import Exchange, Trial

_INPUT_PROMPT_END = re.compile(r"[:?>]\s*$")


def select_output(trial: Trial, ending: Ending, first: Exchange, last: Exchange) -> str:
    """Return the output from the response to `first` until the program has handled the response to `last`."""
    following = next(iter(trial.get_exchanges_after(last)), None)
    output = ending.output[last.printed : following.printed if following else None]
    if last is trial.final_answer and contains_answer(output):
        output = _truncate_after_answer(output)
    elif following and trial.has_new_user_prompt(following.whole.view, last):
        output = _strip_input_prompt(output, following.whole.view.prompt.strip())
    elif not following and ending.ran_out_of_input:
        output = _strip_input_prompt(strip_eof_error(output))
    return ending.output[first.printed : last.printed] + output


def _truncate_after_answer(output: str) -> str:
    lines = output.splitlines(keepends=True)
    line_count = bisect_left(range(len(lines)), True, key=lambda index: contains_answer("".join(lines[:index])))
    return "".join(lines[:line_count])


def _strip_input_prompt(output: str, user_input: str = "") -> str:
    """Remove a trailing input prompt and the echo of `user_input`, unless `output` has nothing else."""
    lines = [line for line in output.splitlines() if line.strip()]
    if lines and user_input and lines[-1].rstrip().endswith(user_input):
        lines.pop()
    if lines and _INPUT_PROMPT_END.search(lines[-1]):
        lines.pop()
    return "\n".join(lines) or output
