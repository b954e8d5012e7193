"""Probes, experiments, replays and statistics in words."""

from collections.abc import Iterator

from playground.core.changes import word_diff
from playground.core.values import JsonObject, pretty
from playground.core.wording import clip, count, names
from playground.probe.cases import AN_ANSWER
from playground.probe.experiment import Experiment
from playground.probe.maths import FEWEST_TO_PROVE, differ, interval_over_cases, total_of, wilson
from playground.probe.replay import Replay
from playground.probe.scores import NO_CALL, Spread
from playground.probe.tuner import TuningResult
from playground.report.changes import coloured
from playground.report.comparison import diff_items
from playground.report.lines import BLANK, Item, Span, bar, line, percent, seconds, table

_MOST_WAYS = 3  # in which runs left one step


def _interval(low: float, high: float) -> tuple[str, str]:
    return f"{low:.0%} to {high:.0%}", "muted"


def spread_items(spreads: dict[str, Spread], runs: int) -> Iterator[Item]:
    for label, spread in spreads.items():
        judged = len(spread.judged)
        failed = f" · {spread.errors} failed and are not counted" if spread.errors else ""
        yield line((label, "accent"), (f" · {len(spread.replies)} of {runs} runs{failed}", "muted"))
        fired = spread.fired.most_common()
        yield from table(
            (f"  {clip(name, 30)}", bar(n / judged), f"{n}/{judged}", _interval(*wilson(n, judged)))
            for name, n in fired
        )
        for name, _ in fired:
            for key, values in spread.arguments(name).items():
                shown = ", ".join(f"{clip(value, 30)} ×{times}" for value, times in values.most_common(5))
                more = f" and {len(values) - 5} more" if len(values) > 5 else ""
                yield line((f"    {name}.{key}: ", "muted"), shown + more)
        yield BLANK
    if len(spreads) == 2:
        first, second = spreads.values()
        for name in sorted({*first.fired, *second.fired} - {NO_CALL}):
            real = differ((first.fired[name], len(first.judged)), (second.fired[name], len(second.judged)))
            verdict = ("beyond noise.", "ok") if real else ("within noise.", "warn")
            yield line(f"{name}: for this one prompt, the difference is ", verdict)


def _against_noise(variant: JsonObject) -> str:
    if 0 < variant["better_cases"] + variant["worse_cases"] < FEWEST_TO_PROVE:
        return f"within noise, since it takes {FEWEST_TO_PROVE} cases that differ to say more. Add cases."
    return "within noise." if variant["within_noise"] else "beyond noise."


def _case_row(case: JsonObject) -> tuple[str | Span, ...]:
    return (
        f"  {clip(case['prompt'], 34)}",
        bar(case["rate"] or 0, 10),
        f"{case['passed']}/{case['runs'] - case['errors']}",
        _interval(*case["interval"]),
        (count(case["errors"], "error") if case["errors"] else "", "error"),
    )


def _step_items(steps: list[JsonObject]) -> Iterator[Item]:
    """Where the runs of a case leave its path. A single step, or a path that no run left, needs no more words."""
    if len(steps) == 1 or not any(step["left"] for step in steps):
        return
    rows = table(
        (
            (f"    step {step['step']}", "muted"),
            clip(names(step["expect"]) if step["expect"] else AN_ANSWER, 40),
            f"{step['passed']}/{step['reached']}" if step["reached"] else ("not reached", "muted"),
        )
        for step in steps
    )
    for step, row in zip(steps, rows, strict=True):
        yield row
        for each in step["left"][:_MOST_WAYS]:
            yield line((f"      {count(each['runs'], 'run')} {each['detail']}", "warn"))
        if rest := sum(each["runs"] for each in step["left"][_MOST_WAYS:]):
            yield line((f"      {count(rest, 'run')} left in other ways", "warn"))


def _fine_percent(share: float | None) -> str:
    """A rare fault must not be rounded to none."""
    return "under 1%" if share and share < 0.01 else percent(share)


def suite_items(result: JsonObject) -> Iterator[Item]:
    for variant in result["variants"]:
        rate = f" · {percent(variant['rate'])} pass · "
        yield line((variant["name"], "accent"), rate, _interval(*variant["interval"]))
        if variant["within_noise"] is not None:
            tally = f"{count(variant['better_cases'], 'case')} did better and {variant['worse_cases']} worse"
            yield line(f"  Against the first variant, {tally}: ", (_against_noise(variant), "warn"))
        for case, row in zip(variant["cases"], table(map(_case_row, variant["cases"])), strict=True):
            yield row
            yield from _step_items(case["steps"])
        yield from table(
            (
                f"  {clip(kind, 34)}",
                f"{percent(each['rate'])} pass",
                _interval(*each["interval"]),
                (count(each["cases"], "case"), "muted"),
            )
            for kind, each in variant["kinds"].items()
        )
        yield from table(
            (f"  {name}", f"precision {percent(each['precision'])}", f"recall {percent(each['recall'])}")
            for name, each in variant["functions"].items()
            if each != {"precision": None, "recall": None}
        )
        for each in variant["confused"][:8]:
            yield line((f"  expected {each['expected']}, got {each['called']}: {count(each['runs'], 'run')}", "warn"))
        for each in variant["request_errors"][:3]:
            yield line((f"  {count(each['runs'], 'run')} not counted: {clip(each['message'], 300)}", "error"))
        malformed, empty = variant["malformed_rate"], variant["empty_rate"]
        rates = f"malformed {_fine_percent(malformed)} · empty {_fine_percent(empty)}"
        yield line((f"  replies {variant['replies']:,} · {rates}", "warn" if malformed or empty else "muted"))
        latency = f"latency median {seconds(variant['latency']['median'])}, p95 {seconds(variant['latency']['p95'])}"
        yield line((f"  {count(variant['validation_failures'], 'validation failure')} · {latency}", "muted"))
        yield BLANK


def experiment_items(experiment: Experiment) -> Iterator[Item]:
    outcome = "accepted" if experiment.refused else "fired"
    yield from table(
        (
            clip(trial.change, 60),
            ("{} {}/{}".format(outcome, *trial.tally), "ok" if trial.good else "muted"),
            (count(trial.errors, "error") if trial.errors else "", "error"),
        )
        for trial in experiment.trials
    )
    yield line((f"{experiment.requests} of {experiment.budget} requests used", "muted"))


def replay_items(outcome: Replay) -> Iterator[Item]:
    if difference := outcome.difference:
        yield line((f"Turn {difference.turn} differs: ", "error"), difference.subject)
        yield from diff_items(pretty(difference.recorded), pretty(difference.now), "recorded", "now")
    elif outcome.problems:
        yield line(("This differs from the recording:", "error"))
        yield from coloured([f"  {text}" for problem in outcome.problems for text in problem.splitlines()])
    elif not outcome.compared:
        yield line(("Nothing was compared.", "warn"))
    else:
        yield line(("No difference", "ok"), f" in {count(outcome.compared, outcome.unit)}.")
    if outcome.kept:
        kept = count(outcome.kept, "result")
        yield line((f"{kept} kept as recorded: writes, fakes, or calls with no code.", "muted"))
    yield from (line((note, "warn")) for note in outcome.notes)


def stats_items(stats: JsonObject) -> Iterator[Item]:
    if not stats["models"]:
        yield line("No runs yet.")
    for model in stats["models"]:
        yield line((model["model"], "accent"), (" · simulated, kept apart" if model["simulated"] else "", "warn"))
        stops = " · ".join(f"{rule} {percent(model[f'{rule}_share'])}" for rule in ("cap", "repeat", "stall"))
        latency = f"median {seconds(model['latency']['median'])} · p95 {seconds(model['latency']['p95'])}"
        facts = {
            "runs": f"{model['runs']} · {model['average_calls']:.1f} calls each",
            "stopped by": stops,
            "invalid calls": str(model["validation_failures"]),
            "latency": latency,
            "tokens": f"{model['tokens']:,}",
        }
        yield from table(((f"  {name}", "muted"), value) for name, value in facts.items())
        most = max(model["functions"].values(), default=1)
        yield from table(
            (f"  {clip(name, 30)}", bar(n / most), str(n)) for name, n in list(model["functions"].items())[:20]
        )
        yield from (line((f"  ! {flag}", "warn")) for flag in model["flags"])
        yield BLANK
    if checks := stats["readiness"]:
        passed = sum(check["passed"] is True for check in checks)
        yield line((f"Readiness of the latest tool set: {passed} of {len(checks)}", "accent"))
        marks = {True: ("  ✓ ", "ok"), False: ("  ✗ ", "error"), None: ("  ? ", "muted")}
        for check in checks:
            evidence = f" · {check['evidence']}" if check["evidence"] else ""
            yield line(marks[check["passed"]], check["label"], (evidence, "muted"))


def tuning_items(outcome: TuningResult, requests: int) -> Iterator[Item]:
    yield line((outcome.summary, "ok" if outcome.improved else "warn"))
    for change in outcome.changes:
        yield BLANK
        yield from coloured([f"{change.tool}: {word_diff(change.before, change.after)}"])
        yield line(("In full: ", "muted"), " ".join(change.after.split()))
    yield BLANK
    for label, tallies in (("before", outcome.before), ("after ", outcome.after)) if outcome.before else ():
        passed, judged = total_of(tallies)
        rate = f" {passed / judged:4.0%}  {passed} of {judged} unseen runs  "
        yield line(f"{label} ", bar(passed / judged), rate, _interval(*interval_over_cases(tallies)))
    yield line((f"{count(requests, 'request')}. The intervals are 95%.", "muted"))
