"""A set of drills on one program, and their verdicts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from playground.core.kinds import Severity
from playground.core.schema import schema_of
from playground.core.validation import argument_problem
from playground.core.values import JsonObject
from playground.core.wording import names, suggestion
from playground.dialects.requests import Request
from playground.drill.baseline import Baseline
from playground.drill.ending import Ending
from playground.drill.faults import Fault
from playground.drill.faulty import FAULTY
from playground.drill.judge import FIRST_REQUEST_REJECTED, Evaluation, evaluate_trial
from playground.drill.records import MOST_ROUNDS, Drill, Grade, Named, RunNote, Verdict
from playground.drill.server import DrillServer
from playground.drill.trial import Trial
from playground.drill.valid import BASELINE_DRILL, PARALLEL_DRILL, VALID
from playground.errors import InputError

DRILLS = {drill.name: drill for drill in (*VALID, *FAULTY)}
NO_TOOLS = "The program asked Gemini, but none of its requests declared a function."


def choose_drills(only: Iterable[str]) -> list[Drill]:
    wanted = {name.strip() for each in only for name in each.split(",") if name.strip()}
    for name in sorted(wanted - DRILLS.keys()):
        raise InputError(f"{name} is not a drill.{suggestion(name, DRILLS)} They are: {', '.join(DRILLS)}.")
    return [drill for drill in DRILLS.values() if drill.name in wanted or not wanted]


def caution_for(drills: Sequence[Drill]) -> str:
    is_endless = any(drill.is_endless and drill.moves[-1].calls for drill in drills)
    often = f" One drill makes the first call up to {MOST_ROUNDS} times." if is_endless else ""
    return f"The program really runs the named calls, in most drills.{often}"


class DrillRun:
    """Its subclasses differ in how each drill gets a conversation of its own."""

    def __init__(self, drills: Sequence[Drill], port: int, timeout: float) -> None:
        self.drills, self.timeout = drills, timeout
        self.server, self.baseline = DrillServer(port), Baseline()
        self.verdicts: list[Verdict] = []
        self.notes: list[RunNote] = []
        self.trials: dict[str, Trial] = {}  # those that were played, by their drill's name
        self.current: Drill | None = None
        self.on_change: Callable[[], None] = lambda: None
        self._opening: Request | None = None  # of the first drill, which shows what the others can expect
        self._is_first_request_rejected = False
        self._known_faults: dict[str, Fault] = {}

    @property
    def has_failed(self) -> bool:
        is_rejected = any(note.severity is Severity.ERROR for note in self.notes)
        return is_rejected or any(verdict.grade is Grade.FAILED for verdict in self.verdicts)

    @property
    def has_checked(self) -> bool:
        """Whether the outcome of any drill was observed."""
        return any(verdict.grade not in (Grade.SKIPPED, Grade.INCONCLUSIVE) for verdict in self.verdicts)

    def as_json(self) -> JsonObject:
        client = self.server.client
        known = {"name": client.name, "version": client.version or None} if client.name else None
        order = [drill.name for drill in self.drills]
        verdicts = sorted(self.verdicts, key=lambda each: order.index(each.drill.name))
        notes = [note.as_json() for note in self.notes]
        return {"client": known, "drills": [verdict.as_json() for verdict in verdicts], "notes": notes}

    async def declarations(self) -> list[JsonObject]:
        """Those of the program's first request with tools. No call is made."""
        raise NotImplementedError

    async def play(self, named: Named) -> None:
        raise NotImplementedError

    async def __aenter__(self) -> Self:
        self.server.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.server.stop()

    def _skips(self, drill: Drill, named: Named) -> bool:
        """Once the program's way of asking is known, it need not be run for a drill that cannot apply."""
        why = drill.why_not(self._opening, named) if self._opening else ""
        why = FIRST_REQUEST_REJECTED if self._is_first_request_rejected else why
        if why:
            self._add(Verdict(drill, Grade.SKIPPED, why))
        return bool(why)

    def _problem_with(self, named: Named, request: Request) -> str:
        """It is looked for before any call is made."""
        view = request.view
        for call in named:
            if call.name not in view.names:
                declared = f"That request declares {names(view.names, 40)}.{suggestion(call.name, view.names)}"
                return f"{call.name} is not declared beside {named[0].name}. {declared}"
            schema = schema_of(view.setup.declarations[view.names.index(call.name)])
            if problem := argument_problem(schema, call.args, accepts_broken_schema=True):
                return f"The arguments of {call.name} break its declared schema: {problem}."
        return ""

    def _never_declared(self, named: Named) -> str:
        name, declared = named[0].name, self.server.declared
        if name in declared:
            return f"The program declared {name} only with mode NONE, so the model could never call it."
        return f"No request declared {name}. The program declared {names(declared, 40)}.{suggestion(name, declared)}"

    def _evaluate(self, trial: Trial, ending: Ending | None) -> Evaluation:
        return evaluate_trial(trial, ending, self.baseline, self.server.client, self._known_faults)

    def _record(self, trial: Trial, ending: Ending | None, evaluation: Evaluation) -> None:
        drill, opening = trial.drill, trial.drilled[0]
        self._opening = self._opening or opening.whole
        self._is_first_request_rejected = opening.rejection is not None
        self.baseline.update(trial, ending)
        if drill is BASELINE_DRILL:
            self.baseline.faults = {fault.code: fault for fault in evaluation.faults}
        if drill is BASELINE_DRILL or drill is PARALLEL_DRILL:
            self._add_known_faults(drill, evaluation.faults)
        self._add_notes(evaluation.notes)
        if evaluation.verdict.grade is not Grade.SKIPPED or opening.rejection:
            self.trials[drill.name] = trial
        self._add(evaluation.verdict)

    def _add_known_faults(self, drill: Drill, faults: list[Fault]) -> None:
        for fault in faults:
            self._known_faults.setdefault(fault.code, fault._replace(fix=fault.fix or drill.fix))

    def _add_notes(self, notes: list[RunNote]) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    def _add(self, verdict: Verdict) -> None:
        self.verdicts.append(verdict)
        self.on_change()
