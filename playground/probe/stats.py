"""Figures over saved sessions, by served model. A run is a prompt and all that follows it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from playground.core.kinds import STOP_RULES, Origin, Outcome, StopReason
from playground.core.models import bare
from playground.core.session import Session
from playground.core.state import State, Turn
from playground.core.steps import Reply
from playground.core.values import JsonObject
from playground.doctor import case_for, diagnose
from playground.doctor.cause import ERROR
from playground.probe.maths import differ, percentile

_ENOUGH_RUNS = 5


class PromptRun(NamedTuple):
    turns: list[Turn]

    @property
    def model(self) -> str:
        served = (turn.reply.reading.model for turn in reversed(self.turns))
        return bare(next(filter(None, served), self.turns[-1].asked.settings.model))

    @property
    def simulated(self) -> bool:
        return any(turn.reply.simulated for turn in self.turns)

    @property
    def calls(self) -> list[str]:
        return [each.call.name for turn in self.turns for each in turn.calls]

    @property
    def invalid(self) -> int:
        return sum(each.result.origin == Outcome.INVALID for turn in self.turns for each in turn.calls if each.result)

    def hit(self, rule: StopReason) -> bool:
        return any(turn.choice and turn.choice.rule == rule for turn in self.turns)


def runs_of(session: Session) -> Iterator[PromptRun]:
    """Every branch counts, and what branches share counts once."""
    last_turns: dict[int, Turn] = {}
    followed: set[int] = set()
    for node in session.nodes:
        if turn := node.state.turn:
            last_turns[id(turn.reply)] = turn
            if isinstance(node.step, Reply) and turn.previous:
                followed.add(id(turn.previous.reply))
    for key, last in last_turns.items():
        turns: list[Turn] = []
        turn = last if key not in followed else None
        while turn:
            if turn.reply.origin != Origin.HISTORY:
                turns.append(turn)
            turn = turn.previous
        if turns:
            yield PromptRun(turns[::-1])


@dataclass
class ModelStats:
    model: str
    simulated: bool
    runs: list[PromptRun] = field(default_factory=list)

    def as_json(self, others: list[PromptRun]) -> JsonObject:
        runs = self.runs
        replies = [turn.reply for run in runs for turn in run.turns]
        summaries = [reply for run in runs for turn in run.turns for reply in turn.summaries]
        seconds = [reply.seconds for reply in replies if reply.seconds]
        half = len(runs) // 2
        jumps = [f"{jump} in its later runs" for jump in _jumps(runs[half:], runs[:half])]
        jumps += [f"{jump} against the other models" for jump in _jumps(runs, others)]
        return {
            "model": self.model,
            "simulated": self.simulated,
            "runs": len(runs),
            "average_calls": fmean(len(run.calls) for run in runs),
            **{f"{rule}_share": fmean(run.hit(rule) for run in runs) for rule in STOP_RULES},
            "validation_failures": sum(run.invalid for run in runs),
            "functions": dict(Counter(name for run in runs for name in run.calls).most_common()),
            "latency": {"median": percentile(seconds, 0.5), "p95": percentile(seconds, 0.95)},
            "tokens": sum(reply.reading.usage.total for reply in (*replies, *summaries)),
            "flags": [] if self.simulated else jumps,
        }


def _jumps(runs: list[PromptRun], usual: list[PromptRun]) -> Iterator[str]:
    if min(len(runs), len(usual)) < _ENOUGH_RUNS:
        return
    now, before = (fmean(len(run.calls) for run in group) for group in (runs, usual))
    if now >= max(1.5 * before, before + 1):
        yield f"calls per run jump from {before:.1f} to {now:.1f}"
    for rule in STOP_RULES:
        ours, theirs = ((sum(run.hit(rule) for run in group), len(group)) for group in (runs, usual))
        if ours[0] / ours[1] > theirs[0] / theirs[1] and differ(ours, theirs):
            yield f"{rule} stops jump from {theirs[0] / theirs[1]:.0%} to {ours[0] / ours[1]:.0%}"


class Check(NamedTuple):
    label: str
    passed: bool | None  # None until there is evidence
    evidence: str


def readiness(state: State, runs: list[PromptRun]) -> list[Check]:
    """For the tools in `state`, from the doctor and from real runs that had the same declarations."""
    declared = _declared(state)
    findings = [each for each in diagnose(case_for(State(state.settings, state.tools))) if "/tools" in each.where]
    errors = [each for each in findings if each.severity == ERROR]
    real = [run for run in runs if not run.simulated and _declared(run.turns[0].asked) == declared]
    unfired = sorted(declared.keys() - {name for run in real for name in run.calls})
    invalid, looped = sum(run.invalid for run in real), sum(any(map(run.hit, STOP_RULES)) for run in real)

    def measured(label: str, passed: bool, evidence: str) -> Check:
        return Check(label, passed, evidence) if real else Check(label, None, "no real run with these declarations")

    return [
        Check("The server would accept the declarations", not errors, errors[0].message if errors else ""),
        Check("The doctor has no advice on them", not findings, findings[0].message if findings else ""),
        Check("A turn cap is set", state.settings.max_turns > 0, ""),
        Check(f"At least {_ENOUGH_RUNS} real runs", len(real) >= _ENOUGH_RUNS, f"{len(real)} so far"),
        measured("Every tool has fired", not unfired, f"never: {', '.join(unfired[:5])}" if unfired else ""),
        measured("No call failed validation", not invalid, f"{invalid} did" if invalid else ""),
        measured("No run needed a stop rule", not looped, f"{looped} did" if looped else ""),
    ]


def _declared(state: State) -> JsonObject:
    return {name: tool.declaration for name, tool in state.enabled_tools.items()}


def statistics(sessions: Iterable[Session]) -> JsonObject:
    """`sessions` come oldest first. Readiness is for the tools of the last one."""
    groups: dict[tuple[bool, str], ModelStats] = {}
    state = State()
    for session in sessions:
        state = session.state
        for run in runs_of(session):
            groups.setdefault((run.simulated, run.model), ModelStats(run.model, run.simulated)).runs.append(run)
    real = [group for group in groups.values() if not group.simulated]
    models = [
        group.as_json([run for other in real if other is not group for run in other.runs])
        for _, group in sorted(groups.items())
    ]
    checks = readiness(state, [run for group in real for run in group.runs]) if state.tools else []
    readiness_json = [{"label": check.label, "passed": check.passed, "evidence": check.evidence} for check in checks]
    return {"models": models, "readiness": readiness_json}
