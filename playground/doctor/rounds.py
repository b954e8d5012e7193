"""Grouping a history's calls and results into rounds, also where a result comes later than the next turn."""

from itertools import pairwise

from playground.dialects.view import PartView
from playground.doctor.history import TurnRun


def match_results_by_id(runs: list[TurnRun]) -> dict[int, TurnRun]:
    """Map the `id()` of each result to the earlier run that has a still unanswered call with the result's id."""
    pending: dict[str, TurnRun] = {}
    matches: dict[int, TurnRun] = {}
    for run in runs:
        if run.is_models:
            pending |= {call.id.text: run for call in run.calls if call.id.text}
        else:
            matches |= {id(result): pending.pop(result.id.text) for result in run.results if result.id.text in pending}
    return matches


def build_rounds(runs: list[TurnRun], matches: dict[int, TurnRun]) -> list[tuple[TurnRun, TurnRun]]:
    """Pair each run of calls with the run after it. A result in `matches` is moved to the round of its call."""
    results_by_run: dict[int, list[PartView]] = {}
    for before, run in pairwise(runs):
        for result in run.results:
            results_by_run.setdefault(id(matches.get(id(result), before)), []).append(result)
    rounds = []
    for run, after in pairwise(runs):
        if run.calls and not run.results:
            results = results_by_run.get(id(run), [])
            rounds.append((run, after if results == after.results else after._replace(results=results)))
    return rounds
