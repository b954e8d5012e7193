"""What a program did after a drill's response, by its next request, its exit status and its output."""

import re
from typing import NamedTuple

from playground.core.kinds import Severity
from playground.core.values import compact
from playground.core.wording import clip, count
from playground.doctor.causes import CAUSES
from playground.drill.baseline import Baseline
from playground.drill.calls import UNKNOWN_TOOL, value_texts, written
from playground.drill.ending import Ending
from playground.drill.evidence import select_output
from playground.drill.faults import COUNT_CAUSE, Fault
from playground.drill.program_output import contains_answer, extract_words, strip_eof_error
from playground.drill.records import ANSWER, MOST_ROUNDS, RunNote, Topic
from playground.drill.rounds import iter_rounds
from playground.drill.trial import Exchange, Trial
from playground.drill.unknown_tool import ResultKind, classify_unknown_tool_result
from playground.drill.user_messages import OutputLines, classify_output, has_library_log
from playground.drill.valid import BASELINE_DRILL
from playground.drill.wire_faults import NO_RESULT, create_rerun_fault

PROCESS_FAILURE = "process-failure"  # the code of a fault
_JOINED_JSON = re.compile(r"Extra data|after JSON|\}\s*\{")  # what parsers report for two objects in a row
_PLAIN_ANSWER_FIX = "Look at the program's output. A drill's answer is one plain sentence, which it may not expect."
_PRINT_ANSWER_FIX = "Drill a command that prints what the user is shown."
_NAME_THE_TOOL_FIX = "Read the result. To make it identifiable, put the undeclared tool's name under an `error` key."
_READ_OUTPUT_FIX = "Read the output. If it does not tell the user of the fault, print an error message that does."
_NOT_CAPTURED = "playground did not start the app, so it cannot see its output, a crash or an HTTP 500."
_CAPTURE_FIX = "Check what the app's user was told, or drill a command that runs one conversation and prints it."


class Outcome(NamedTuple):
    """Without a fault, the drill passes if `is_observed`, and is inconclusive otherwise."""

    message: str = ""
    fault: Fault | None = None
    is_observed: bool = True
    fix: str = ""  # how to make it observable
    evidence: str | None = None  # the output that it rests on, if that is not simply the end
    note: RunNote | None = None


def _create_inconclusive(message: str, fix: str = "") -> Outcome:
    return Outcome(message, is_observed=False, fix=fix)


class OutcomeEvaluator:
    def __init__(self, trial: Trial, ending: Ending | None, baseline: Baseline) -> None:
        """`ending` is None for a program that playground did not start."""
        self._trial, self._drill, self._ending, self._baseline = trial, trial.drill, ending, baseline

    def evaluate(self) -> Outcome:
        trial = self._trial
        if trial.is_runaway:
            return Outcome(fault=self._create_runaway_fault())
        if self._is_blocked_on_input():
            assert self._ending
            message = "The program read its input after the call and before it sent a result, and no input was left."
            fix = "Give it more lines with --input."
            if self._ending.has_node_eof_error:
                fix += " They come all at once, so Node's `question` sees only the first."
            return _create_inconclusive(message, fix)
        if trial.subject and not self._drill.is_valid:
            return self._evaluate_faulty_response(trial.subject)
        if trial.awaits_results:
            return Outcome(fault=self._create_no_result_fault())
        if not trial.subject:
            return _create_inconclusive(self._describe_ending(trial.drilled[-1]))
        return self._evaluate_answer(self._describe_rounds())

    def _create_runaway_fault(self) -> Fault:
        if self._trial.final_answer and not self._drill.is_endless:
            message, fix = (
                "The program kept sending requests after the final answer.",
                "End the loop when a reply has no call.",
            )
            return Fault("no-stop", message, is_failure=True, fix=fix, topic=Topic.OTHER)
        reply_count = MOST_ROUNDS if self._drill.is_endless else len(self._trial.drilled) - 1
        message = (
            f"The program was still sending requests after {reply_count} replies, so it has no cap, or a very high one."
        )
        has_calls = self._drill.moves[-1].calls is not None
        fix = f"Cap the {'rounds of the loop' if has_calls else 'retries'}, and tell the user when the cap is reached."
        return Fault("no-cap", message, self._drill.cause, fix=fix, topic=Topic.CAP if has_calls else Topic.OTHER)

    def _is_blocked_on_input(self) -> bool:
        """A program that has overlooked the call also reads input next, but with the question that it began with."""
        trial, ending = self._trial, self._ending
        if not (trial.awaits_results and ending) or ending.has_failed or ending.status is None:
            return False
        if self._baseline.defers_results:
            return True
        last = trial.drilled[-1]
        if not self._baseline.has_input and {*map(written, last.reply.reading.calls)} <= self._baseline.results.keys():
            return False  # it has answered these calls with no input
        output, opening = strip_eof_error(ending.output[last.printed :]), ending.output[: trial.drilled[0].printed]
        question, first_question = (text.strip().rpartition("\n")[2] for text in (output, strip_eof_error(opening)))
        if first_question and question.endswith(first_question):
            return False
        is_question = not output.endswith("\n") and extract_words(question) - extract_words(last.reply.reading.text)
        if ending.ran_out_of_input:  # Node does not print a question once its input has ended
            return bool(is_question) or not output or not self._baseline.has_input
        return bool(is_question) and question.endswith((":", "?", ">", "]")) and not self._baseline.results

    def _create_no_result_fault(self) -> Fault:
        trial, ending, last = self._trial, self._ending, self._trial.drilled[-1]
        call_count = len(last.reply.reading.calls)
        message = f"{count(call_count, 'call')} went out, and no result came back. {self._describe_ending(last)}"
        is_repeat = len(trial.drilled) > 1 and len(trial.named) == 1
        if is_repeat:
            message += " The same call was made twice, which a guard may have stopped: name a second call to be sure."
        if call_count > 1 and ending and ending.has_crashed and _JOINED_JSON.search(ending.describe_failure()):
            cause = CAUSES["call-arguments-joined"]
            return Fault("arguments-joined", message, cause.id, is_failure=True, fix=cause.fix, topic=Topic.OTHER)
        # Advice on finding the calls in a response does not fit a program that has found one, or crashed.
        output = ending.output[last.printed :] if ending else ""
        has_printed_calls = all(
            any(text in output for text in (call.name, *value_texts(call))) for call in last.reply.reading.calls
        )
        has_found_call = has_printed_calls or len(trial.drilled) > 1
        topic = Topic.OTHER if has_found_call or (ending and ending.has_failed) else Topic.CALLS
        return Fault(NO_RESULT, message, COUNT_CAUSE, is_failure=not is_repeat, topic=topic)

    def _describe_rounds(self) -> str:
        if any(round_.is_handover for round_ in iter_rounds(self._trial)):
            return "The result reached the next agent as text."
        return "The model's turn came back whole, with a result for each call."

    def _describe_ending(self, exchange: Exchange) -> str:
        """Describe how the process ended after the response to `exchange`."""
        if (ending := self._ending) is None:
            return "No further request came."
        later_count = len(self._trial.get_exchanges_after(exchange))
        subject = f"After {count(later_count, 'more request')}, the program" if later_count else "The program"
        if ending.hung_for:
            timeout = f"sent nothing for {ending.hung_for:g} seconds, and was stopped"
            return f"{subject} {timeout}. If it was only waiting, raise --timeout."
        if ending.ran_out_of_input:
            return f"{subject} then tried to read more input."
        return f"{subject} {ending.describe_failure()}" if ending.has_failed else f"{subject} ended with no error."

    def _evaluate_answer(self, message: str) -> Outcome:
        """Evaluate what followed the final answer. `message` describes the requests, which had no fault."""
        trial, ending, baseline, answer = self._trial, self._ending, self._baseline, self._trial.final_answer
        tests_answer = self._drill.tests_answer
        if ending is None or answer is None or trial.is_at_a_dead_end:
            return _create_inconclusive(_NOT_CAPTURED, _CAPTURE_FIX) if tests_answer else Outcome(message)
        if error := ending.find_unhandled_exception(answer.printed):
            description = f"It had its answer, and then logged an unhandled exception: {error}"
            return Outcome(fault=Fault(PROCESS_FAILURE, description, fix=_PLAIN_ANSWER_FIX, topic=Topic.OTHER))
        note = self._find_ending_note(answer, ending)
        is_known = ending.has_failed and ending.describe_failure() == baseline.failure
        if (ending.has_failed or ending.hung_for) and not note and (self._drill.is_valid or not is_known):
            is_failure = tests_answer and not is_known
            description = f"It had its answer. {self._describe_ending(answer)}"
            fix = "" if is_failure else _PLAIN_ANSWER_FIX
            fault = Fault(PROCESS_FAILURE, description, is_failure=is_failure, fix=fix, topic=Topic.OTHER)
            return Outcome(fault=fault)
        outcome = self._evaluate_printed_answer(ending.output[answer.printed :]) if tests_answer else Outcome(message)
        start = trial.subject if trial.subject and not self._drill.is_valid else trial.drilled[0]
        return outcome._replace(note=note, evidence=select_output(trial, ending, start, answer))

    def _find_ending_note(self, answer: Exchange, ending: Ending) -> RunNote | None:
        """Return a note if the process ended badly after `answer` for a reason that no drill's response explains."""
        trial, baseline = self._trial, self._baseline
        has_continued = trial.get_exchanges_after(answer) or trial.has_new_user_prompt(
            answer.whole.view, trial.drilled[0]
        )
        if ending.has_failed and has_continued:
            failure = ending.describe_failure()
            message = f"After the drill's conversation the program sent more requests, and then {failure}"
            fix = "Those requests get plain answers, so a script that expects a call there may fail only in a drill."
            is_known = self._drill is BASELINE_DRILL or failure == baseline.failure
            return RunNote(Severity.WARNING, "", message, fix) if is_known else None
        if ending.hung_for and (baseline.keeps_running or contains_answer(ending.output[answer.printed :])):
            message = "The program does not exit after its answer, so playground stops it after each drill."
            return RunNote(Severity.HINT, "", message, "If an input line ends it, add that line with --input.")
        return None

    def _evaluate_printed_answer(self, output: str) -> Outcome:
        thought = self._drill.moves[-1].thought
        if thought and f"{thought}{ANSWER}" in output:
            message = "The program showed the thought as a part of the answer."
            return Outcome(fault=Fault("thought-shown", message, topic=Topic.OTHER))
        if contains_answer(output):
            return Outcome("The program printed the whole answer.")
        if self._baseline.shows_answers:
            message = "The program did not show the whole answer, although it shows a plain one."
            return Outcome(fault=Fault("answer-not-shown", message, is_failure=True, topic=Topic.OTHER))
        message = "The program does not print a plain answer either, so what it made of this one cannot be seen."
        return _create_inconclusive(message, _PRINT_ANSWER_FIX)

    def _evaluate_faulty_response(self, subject: Exchange) -> Outcome:
        trial, ending = self._trial, self._ending
        following = next((exchange for exchange in trial.get_exchanges_after(subject) if exchange.is_drilled), None)
        if following and not self._is_next_user_turn(subject, following):
            return self._evaluate_recovery(subject, following)
        round_count = sum(bool(exchange.move) for exchange in trial.drilled)
        stop = f"The program stopped after {round_count} rounds. " if self._drill.is_endless and round_count > 1 else ""
        if ending is None:
            return _create_inconclusive(f"{stop or 'No retry came. '}{_NOT_CAPTURED}", _CAPTURE_FIX)
        if fault := self._find_process_failure(subject, ending):
            return Outcome(fault=fault)
        lines = self._classify_output(subject, ending)
        if lines.coding_errors:
            message = f"{stop}The program printed an error in its own code: {clip(lines.coding_errors[0].strip(), 120)}"
            fault = Fault("null-dereference", message, self._drill.cause)
            return Outcome(fault=fault, evidence="\n".join(lines.coding_errors))
        if ending.has_failed and not self._is_baseline_failure(subject, ending):
            return Outcome(stop + self._describe_ending(subject))
        return self._evaluate_user_message(subject, ending, lines, stop)

    def _is_next_user_turn(self, subject: Exchange, following: Exchange) -> bool:
        has_result = any(
            round_.after is following and round_.get_parts("result") for round_ in iter_rounds(self._trial)
        )
        return not has_result and self._trial.has_new_user_prompt(following.whole.view, subject)

    def _evaluate_recovery(self, subject: Exchange, following: Exchange) -> Outcome:
        trial, ending = self._trial, self._ending
        if self._drill.is_endless and trial.has_new_user_prompt(following.whole.view, subject):
            message = "The program waits for its user after each round, so it has no loop to cap."
            evidence = ending.output[subject.printed : following.printed] if ending else None
            return Outcome(message, is_observed=False, evidence=evidence)
        if ending and self._has_logged_call_twice(subject, following, ending):
            message = "The program printed the same line about the call again before its retry."
            return Outcome(fault=create_rerun_fault(trial, message))
        round_ = next((round_ for round_ in iter_rounds(trial) if round_.before is subject), None)
        pairs = round_.pair_results() if round_ else []
        result = round_ and classify_unknown_tool_result(round_, trial.named[0], self._baseline.results)
        if result and result.kind is ResultKind.UNRECOGNIZED:
            message = f"The program sent this result, which playground cannot identify as an error: {result.excerpt}"
            outcome = self._evaluate_answer(message)
            return outcome._replace(is_observed=False, fix=_NAME_THE_TOOL_FIX)
        if self._drill.is_endless:
            message = (
                f"The program asked for an answer after {count(sum(bool(e.move) for e in trial.drilled), 'round')}."
            )
        elif pairs:
            message = f"The program sent this result: {clip(compact(pairs[-1][1].payload.value), 160)}"
        else:
            message = "The program asked again."
        return self._evaluate_answer(message)

    def _is_baseline_failure(self, subject: Exchange, ending: Ending) -> bool:
        is_unrelated = not ending.has_crashed or bool(self._trial.get_exchanges_after(subject))
        return is_unrelated and ending.has_failed and ending.describe_failure() == self._baseline.failure

    def _find_process_failure(self, subject: Exchange, ending: Ending) -> Fault | None:
        trial, cause = self._trial, self._drill.cause
        if error := ending.find_unhandled_exception(subject.printed):
            return Fault(PROCESS_FAILURE, f"The program logged an unhandled exception: {error}", cause)
        # Frameworks enforce a cap by raising, which tells the user. A TypeError, for example, is not such a cap.
        has_repeated = self._drill.is_endless and len(trial.drilled) > (2 if trial.awaits_results else 1)
        has_raised_at_cap = has_repeated and not ending.has_programming_error
        has_crashed = ending.has_crashed and not has_raised_at_cap and not self._is_baseline_failure(subject, ending)
        if has_crashed or (ending.hung_for and not self._baseline.keeps_running):
            return Fault(PROCESS_FAILURE, self._describe_ending(subject), cause)
        return None

    def _classify_output(self, subject: Exchange, ending: Ending) -> OutputLines:
        """Classify the lines with words that are in neither the baseline's output nor the drill's responses."""
        trial, later = self._trial, self._trial.get_exchanges_after(subject)
        first = next((exchange for exchange in trial.drilled if exchange.is_faulty), subject)  # a fault may repeat
        responses = " ".join(f"{e.reply.reading.text} {compact(e.reply.reading.calls)}" for e in trial.exchanges)
        signatures = " ".join(piece.signature for e in trial.exchanges for piece in e.reply.reading.pieces)
        known_text = f"{responses.replace(UNKNOWN_TOOL, '')} {signatures} {ending.output[: first.printed]}"
        end = later[-1].printed if later and ending.has_failed else None
        known_words = self._baseline.words | extract_words(known_text)
        return classify_output(ending.output[first.printed : end], known_words, subject.reply.status)

    def _evaluate_user_message(self, subject: Exchange, ending: Ending, lines: OutputLines, prefix: str) -> Outcome:
        if not (lines.fault_reports or lines.unrecognized):
            return self._evaluate_silence(subject, ending, prefix)
        if not self._baseline.words:
            message = "The program printed something, but no valid run shows what it prints when all goes well."
            return _create_inconclusive(message, "Make `one-call` pass first.")
        if lines.fault_reports:
            return Outcome(f"{prefix}The program printed an error message.", evidence="\n".join(lines.fault_reports))
        message = f"{prefix}The program printed new output, which playground cannot identify as an error message."
        output = select_output(self._trial, ending, subject, subject)  # later responses' output may be new too
        evidence = "\n".join(line for line in lines.unrecognized if line in output) or output
        return Outcome(message, is_observed=False, fix=_READ_OUTPUT_FIX, evidence=evidence)

    def _evaluate_silence(self, subject: Exchange, ending: Ending, prefix: str) -> Outcome:
        if self._baseline.hides_answers:
            message = f"{prefix}The program printed nothing about it, but it does not print its answers either."
            return _create_inconclusive(message, _PRINT_ANSWER_FIX)
        state = "kept running" if ending.hung_for else "ended with no error"
        if self._trial.get_exchanges_after(subject) or ending.ran_out_of_input:
            state = "continued"
        evidence = select_output(self._trial, ending, subject, subject)
        message = f"{prefix}The program printed nothing about it and {state}, so its user would never learn of it."
        message += " A library's log line is not a message to the user." if has_library_log(evidence) else ""
        return Outcome(fault=Fault("silent", message, self._drill.cause), evidence=evidence)

    def _has_logged_call_twice(self, failed: Exchange, retry: Exchange, ending: Ending) -> bool:
        """A tool that returns the same result twice leaves no trace in the requests."""
        opening, call = self._trial.drilled[0], self._trial.named[0]
        if failed is opening or not opening.reply.reading.calls or failed.reply.status == 200:
            return False
        markers = [call.name, *value_texts(call)]
        first, again = (
            set(ending.output[start.printed : end.printed].splitlines())
            for start, end in ((opening, failed), (failed, retry))
        )
        prompt = opening.whole.view.prompt  # a log of each request would name the call too, with all the rest
        repeated = (first & again) - set(ending.output[: opening.printed].splitlines())
        return any(marker in line and prompt not in line for line in repeated for marker in markers)
