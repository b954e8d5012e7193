"""One run of a suite. Each reply is kept as it comes, so that an interrupted run can be resumed."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from playground.backends.backend import Backend
from playground.core.kinds import Origin
from playground.core.session import Session
from playground.core.steps import Declare, Note, Reply
from playground.core.values import JsonObject
from playground.core.wording import count
from playground.dialects.capture import capture
from playground.dialects.requests import Request
from playground.host.junit import serialize_junit
from playground.probe.cases import ProbeCase
from playground.probe.job import Job
from playground.probe.journal import Journal, digest
from playground.probe.runs import Due, Run, is_failure, start_runs
from playground.probe.sampler import CONCURRENCY, Sampler, sampling_terms
from playground.probe.scores import CaseScore, VariantScore
from playground.probe.suite import Suite, Variant


class SuiteRun(Job[str]):
    title = "Probe"

    def __init__(
        self, suite: Suite, path: Path, backend: Backend, resume: bool = True, concurrency: int = CONCURRENCY
    ) -> None:
        self.suite = suite
        self.journal = Journal(path)
        self.sampler: Sampler[Run] = Sampler(backend, self._go_on, concurrency)
        self.stopped = ""  # why it ended early
        self.waiting = ""  # why a batch has no results yet
        self.batches: list[str] = []  # the names of the jobs that it waits for
        self.scores = [_unstarted(variant, suite, backend) for variant in suite.variants]
        kept, drawn = self.journal.replies() if resume else {}, Counter[str]()
        for run in self._runs():
            run.catch_up(kept, drawn)
        self._resume, self.resumed = resume, drawn.total()
        self.budget = sum(run.most_requests_left for run in self._runs())

    def _runs(self) -> Iterator[Run]:
        return (run for score in self.scores for case in score.cases for run in case.runs)

    @property
    def due(self) -> list[tuple[Run, Due]]:
        """The next request of each run that is not over."""
        return [(run, run.due) for run in self._runs() if run.due]

    async def run(self) -> str:
        """Returns why it gave up, if it did."""
        if not self._resume:
            self.journal.clear()
        await self.sampler.run((run, due.request) for run, due in self.due)
        if not self.sampler.gave_up:
            self.journal.clear()  # the next run measures afresh
        return self.sampler.gave_up

    def as_json(self) -> JsonObject:
        return {"variants": [score.as_json(self.scores[0]) for score in self.scores], "requests": self.sampler.sent}

    def falls_below(self, min_rate: float) -> bool:
        return any(case.shortfall(min_rate) for score in self.scores for case in score.cases)

    @property
    def notice(self) -> str:
        resumed = f"Resuming: {self.resumed} replies are kept from before. " if self.resumed else ""
        terms = sampling_terms(self.sampler.concurrency)
        at_most = "at most " if self.budget > len(self.due) else ""  # a run ends where it leaves its path
        return f"{resumed}This sends {at_most}{count(self.budget, 'request')} to {self.suite.destination}. {terms}"

    def failed_runs(self) -> list[Run]:
        return [run for score in self.scores for case in score.cases for run in (*case.missed, *case.failed)]

    def junit(self, min_rate: float) -> str:
        root = ElementTree.Element("testsuites")
        for score in self.scores:
            suite = ElementTree.SubElement(root, "testsuite", name=score.name, tests=str(len(score.cases)))
            for case in score.cases:
                test = ElementTree.SubElement(suite, "testcase", classname=score.name, name=case.case.prompt)
                if shortfall := case.shortfall(min_rate):
                    ElementTree.SubElement(test, shortfall[0], message=shortfall[1])
            for outcome in ("failure", "error"):
                suite.set(f"{outcome}s", str(len(suite.findall(f"testcase/{outcome}"))))
        return serialize_junit(root)

    def keep(self, run: Run, reply: Reply) -> None:
        if run.due and not is_failure(reply):
            self.journal.keep(run.due.key, reply)
        run.take(reply)
        self.requests += 1
        self.on_progress()

    def _go_on(self, run: Run, reply: Reply) -> None:
        self.keep(run, reply)
        if run.due:
            self.sampler.follow_up(run, run.due.request)


def _unstarted(variant: Variant, suite: Suite, backend: Backend) -> VariantScore:
    def key_of(case: ProbeCase, request: Request) -> str:
        """A reply is kept under its request, so that it never outlives a change to the suite."""
        path = [repr(case.steps)] if len(case.steps) > 1 else []  # two whole runs may begin with the same prompt
        return digest(variant.name, request.model, request.body, backend.connection.backend, *path)

    cases = [CaseScore(case, start_runs(variant, case, suite.runs, partial(key_of, case))) for case in suite.cases]
    return VariantScore(variant.name, variant.state.tools, cases)


def add_run(session: Session, name: str, run: Run) -> None:
    """Put one run on a new branch."""
    session.start_over(name)
    session.append(Declare(tuple(run.variant.state.tools.values()), origin=Origin.LOADED))
    for number, (request, reply, results) in enumerate(run.exchanges):
        known_turns = len(request.view.turns) if number else 0
        session.extend([*capture(session.state, request, known_turns), reply, *results])
    if run.departure:
        step, _, detail = run.departure
        session.append(Note(f"At step {step} the suite expected {run.case.steps[step - 1]}, and the model {detail}."))
