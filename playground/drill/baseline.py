"""What a program does when every response is valid. Its behaviour in other drills is compared with that."""

from dataclasses import dataclass, field

from playground.core.values import Json
from playground.drill.calls import UNKNOWN_TOOL, written
from playground.drill.ending import Ending
from playground.drill.faults import Fault
from playground.drill.program_output import contains_answer, extract_words
from playground.drill.records import ANSWER
from playground.drill.rounds import iter_rounds
from playground.drill.trial import Trial
from playground.drill.valid import BASELINE_DRILL


@dataclass
class Baseline:
    has_run: bool = False  # whether BASELINE_DRILL has
    has_input: bool = False  # whether the program is given any input lines
    words: set[str] = field(default_factory=set)  # in the output. Empty if no valid run was observed
    results: dict[str, Json] = field(default_factory=dict)  # of each call, when it was the only call
    prompts: set[str] = field(default_factory=set)  # the input lines, and the prompts that the program sends anyway
    faults: dict[str, Fault] = field(default_factory=dict)  # those that were reported for BASELINE_DRILL, by code
    failure: str = ""  # how the process failed in BASELINE_DRILL, if it did
    shows_answers: bool = False
    hides_answers: bool = False  # it got ANSWER and did not print it, so its output is not what its user sees
    keeps_running: bool = False  # the process does not exit after the answer
    defers_results: bool = False  # it sends a result only with the user's next prompt

    def update(self, trial: Trial, ending: Ending | None) -> None:
        is_baseline_drill = trial.drill is BASELINE_DRILL
        self.has_run |= is_baseline_drill
        if not trial.drill.is_valid or trial.skipped_for:
            return
        for round_ in iter_rounds(trial):
            pairs = round_.pair_results()
            if len(round_.calls) == len(pairs) == 1:
                self.results.setdefault(written(pairs[0][0]), pairs[0][1].payload.value)
            self.defers_results |= bool(pairs) and trial.has_new_user_prompt(round_.after.whole.view, round_.before)
        if ending is None or trial.has_rejection:
            return
        if is_baseline_drill and ending.has_failed:
            self.failure = ending.describe_failure()
        if is_baseline_drill or (trial.has_answered and not ending.has_failed):
            self._update_from_output(trial, ending)

    def _update_from_output(self, trial: Trial, ending: Ending) -> None:
        is_first = not self.words
        output = ending.output[: trial.exchanges[-1].printed] if ending.has_failed else ending.output
        self.words |= extract_words(output) | extract_words(ANSWER)
        self.shows_answers |= contains_answer(ending.output)
        self.keeps_running |= is_first and trial.has_answered and bool(ending.hung_for)
        if answer := trial.final_answer:
            has_finished = not (ending.has_failed or trial.is_over) and answer.reply.reading.text == ANSWER
            self.hides_answers = (self.hides_answers or has_finished) and not self.shows_answers
            self.prompts |= {exchange.whole.view.prompt.strip() for exchange in trial.get_exchanges_after(answer)}


def depends_on_baseline(trial: Trial, ending: Ending) -> bool:
    """Whether a run of BASELINE_DRILL could change the verdict. That run calls a tool, so it is avoided if not."""
    if trial.skipped_for or trial.is_runaway or trial.has_rejection:
        return False
    if any(call.name == UNKNOWN_TOOL for round_ in iter_rounds(trial) for call, _ in round_.pair_results()):
        return True  # the result is compared with the named call's
    if (answer := trial.final_answer) is None:
        return not (ending.has_crashed and trial.exchanges[-1] is (trial.subject or trial.drilled[-1]))
    has_new_prompt = answer.whole.view.prompt != trial.drilled[0].whole.view.prompt
    is_answer_missing = trial.drill.tests_answer and not contains_answer(ending.output[answer.printed :])
    return has_new_prompt or is_answer_missing or ending.has_failed or bool(ending.hung_for)
