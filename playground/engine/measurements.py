"""The operations that send many requests: probes, drafting a suite, tuning and experiments. None runs a tool."""

from pathlib import Path
from typing import NamedTuple

from playground.core.state import State
from playground.core.values import JsonObject
from playground.core.wording import count
from playground.dialects.requests import Request, build_request
from playground.engine.parts import Parts
from playground.probe.experiment import Experiment
from playground.probe.job import Job
from playground.probe.sampler import CONCURRENCY, Sampler
from playground.probe.scores import Spread
from playground.probe.suite import Suite, outline_of, read_suite
from playground.probe.suite_draft import Drafting
from playground.probe.suite_run import SuiteRun
from playground.probe.suite_settings import settings_around_suite
from playground.probe.tuned_files import TunedFiles
from playground.probe.tuner import INTERRUPTED, Tuning, TuningResult
lazy from playground.probe.batch import Batch


class Tuned(NamedTuple):
    result: TuningResult
    report: JsonObject  # as `tune --json` prints it
    files: TunedFiles

    async def write(self, force: bool = False) -> str:
        """Put the new descriptions into their source, and say which files changed."""
        return f"Wrote {', '.join(file.name for file in await self.files.write(self.result.changes, force))}"


class DraftResult(NamedTuple):
    summary: str
    is_written: bool


class Measurements:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    async def probe(
        self,
        path: Path,
        runs: int | None = None,
        concurrency: int = CONCURRENCY,
        fresh: bool = False,
        batch: bool = False,
    ) -> SuiteRun:
        """Run a suite. The run says whether it has `stopped` early, or is `waiting` for a batch."""
        run = SuiteRun(await self._read_suite(path, runs), path, self._parts.backend, not fresh, concurrency)
        if batch:
            await self._through_batch(run, fresh)
        else:
            stopped = await self._carry_out(run)
            run.stopped = "Interrupted." if stopped is None else stopped
        return run

    async def _through_batch(self, run: SuiteRun, fresh: bool) -> None:
        batch = Batch(run, self._parts.backend.connection)
        if fresh:
            batch.forget()
            run.journal.clear()
        goes_on = True
        while goes_on:
            if not batch.names:
                await self._parts.front_end.confirm_requests(run.title, batch.notice)
                await batch.submit()
            goes_on = await batch.collect()

    async def tune(self, path: Path, budget: int, concurrency: int = CONCURRENCY, will_write: bool = False) -> Tuned:
        """With `will_write`, a tool file that cannot be written is an error before any request is sent."""
        suite = await self._read_suite(path, budget=budget)
        tuning = Tuning(suite, path, self._parts.backend, budget, concurrency)
        files = TunedFiles(suite, self._parts.toolbox)
        if will_write:
            files.check_writable()
        result = await self._carry_out(tuning) or INTERRUPTED
        return Tuned(result, tuning.as_json(result), files)

    async def draft_suite(self, path: Path, force: bool = False) -> str:
        """Have the model draft a suite for the session's tools, and say what came of it."""
        return (await self.run_drafting(path, force)).summary

    async def run_drafting(self, path: Path, force: bool = False) -> DraftResult:
        drafting = Drafting(self._parts.state, self._parts.toolbox.project, path, self._parts.backend, force)
        summary = await self._carry_out(drafting)
        return DraftResult(summary or "Stopped. Nothing was written.", is_written=summary is not None)

    async def _read_suite(self, path: Path, runs: int | None = None, budget: int = 0) -> Suite:
        """Reading a suite imports its tools, so the user is asked first about code that they have never named."""
        parts = self._parts
        parts.backend.connection.require_real("Running a suite")
        outline = outline_of(path, parts.toolbox, runs)
        if outline.unknown_code:
            most = count(budget or outline.requests, "request")
            await parts.front_end.confirm_import(f"{outline.warning}\nIt then sends at most {most}.")
        around = settings_around_suite(parts.state, parts.launch.defaults, parts.chosen)
        suite = await read_suite(path, parts.toolbox, around, runs)
        parts.front_end.warn(suite.notes)
        return suite

    async def _carry_out[Report](self, job: Job[Report]) -> Report | None:
        await self._parts.front_end.confirm_requests(job.title, job.notice)
        self._parts.backend.warn_of_omissions(self._parts.front_end.warn)
        return await self._parts.front_end.watch(job)

    def experiment(self, request: Request, expected: str, budget: int) -> Experiment:
        self._parts.backend.warn_of_omissions(self._parts.front_end.warn)
        return Experiment(request, self._parts.backend, expected, budget)

    async def sample(self, states: dict[str, State], runs: int, spreads: dict[str, Spread]) -> str:
        """Send each state's request `runs` times, and add the replies to `spreads`. Returns why it gave up, if so."""
        self._parts.backend.connection.require_real("A probe")
        self._parts.backend.warn_of_omissions(self._parts.front_end.warn)
        sampler = Sampler[str](self._parts.backend, lambda name, reply: spreads[name].replies.append(reply))
        requests = {
            name: build_request(state).with_setup(stream=False, stream_args=False) for name, state in states.items()
        }
        await sampler.run(each for _ in range(runs) for each in requests.items())
        return sampler.gave_up
