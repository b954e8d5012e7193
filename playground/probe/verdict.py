"""Whether new descriptions did better than the old on the unseen cases, and did no harm."""

from collections.abc import Collection

from playground.core.wording import count
from playground.probe.maths import FEWEST_TO_PROVE, Comparison, Tally, chance_over_runs
from playground.probe.scores import CaseScore, StepScore

_SUSPECTED = 0.1  # a gain must be proven, and harm need only be suspected


def paired_steps(before: list[CaseScore], after: list[CaseScore]) -> list[tuple[StepScore, StepScore]]:
    """The steps that both sides reached. A run that now gets further is not to blame for what it meets there."""
    pairs = (zip(old.steps, new.steps, strict=True) for old, new in zip(before, after, strict=True))
    return [(old, new) for steps in pairs for old, new in steps if old.replies and new.replies]


def wrong_calls(step: StepScore, name: str) -> Tally:
    """How often a tool fired at a step that does not expect it."""
    replies = [] if name in step.expected.names else step.replies
    return sum(any(call.name == name for call in reply.reading.calls) for reply in replies), len(replies)


def harm(before: list[CaseScore], after: list[CaseScore], tools: Collection[str], rewritten: Collection[str]) -> str:
    pairs = paired_steps(before, after)
    for name in tools:
        wrong = [(wrong_calls(new, name), wrong_calls(old, name)) for old, new in pairs]
        if _has_flipped(wrong) or chance_over_runs(wrong) <= _SUSPECTED:
            return f"{name} now fires on prompts that are not for it."
    for name in tools:
        passes = [(old.tally, new.tally) for old, new in pairs if name in old.expected.names]
        # A rewritten tool may trade one case for several. With many noisy tools, one would always seem to lose.
        if (name not in rewritten and _has_flipped(passes)) or chance_over_runs(passes) <= _SUSPECTED / len(tools):
            return f"{name} now misses calls that it used to get."
    return ""


def doubt(comparison: Comparison) -> str:
    if comparison.is_gain:
        return ""
    better, worse = comparison.better, comparison.worse
    tally = f"{count(better, 'unseen case')} got better and {worse} worse, which is within chance."
    advice = f" A proof takes at least {FEWEST_TO_PROVE}, so add more prompts that fail."
    return tally + advice if worse < better < FEWEST_TO_PROVE else tally


def _has_flipped(pairs: list[tuple[Tally, Tally]]) -> bool:
    """Whether in some case it happened always on the first side, and never on the second."""
    return any(0 < always[0] == always[1] and never[0] == 0 < never[1] for always, never in pairs)
