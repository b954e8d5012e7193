"""The results of drills, in words and as a JUnit report."""

from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from playground.core.kinds import Severity
from playground.core.wording import count
from playground.drill.records import Grade, RunNote, Verdict
from playground.drill.run import DrillRun
from playground.host.junit import serialize_junit
from playground.host.secrets import scrub
from playground.report.lines import Line, line
from playground.report.wrapping import wrap

_MARKS = {
    Grade.PASSED: ("✓", "ok"),
    Grade.FAILED: ("✗", "error"),
    Grade.WARNING: ("!", "warn"),
    Grade.INCONCLUSIVE: ("?", "warn"),
    Grade.SKIPPED: ("-", "muted"),
}
_NOTE_MARKS = {Severity.ERROR: ("✗", "error"), Severity.WARNING: ("!", "warn")}
_INDENT, _OUTPUT_PREFIX = "    ", "    │ "
_MAX_PASSED_EXCERPT_LINES = 2
HOW_TO_START = "Paste this line into your program's shell. Then start conversations, each with a new prompt."
NOTHING_CHECKED = "Nothing was checked: no drill's outcome was observed."


def _indent_text(text: str, width: int | None, style: str = "", prefix: str = _INDENT) -> Iterator[Line]:
    """If `width` is None, the caller wraps the lines."""
    rows = wrap(scrub(text), width - len(prefix), None) if width else [scrub(text)]
    return (line((prefix + row, style)) for row in rows)


def verdict_lines(verdict: Verdict, earlier: list[Verdict], width: int | None) -> Iterator[Line]:
    """A fix that one of the `earlier` verdicts has is only referred to."""
    mark, name = _MARKS[verdict.grade], verdict.drill.name
    if verdict.grade is Grade.SKIPPED:
        yield line(mark, (f" {name} · skipped. {verdict.message}", "muted"))
        return
    if verdict.grade is Grade.PASSED:
        yield line(mark, f" {name}")
        yield from _indent_text(verdict.message.removeprefix(verdict.drill.reply).strip(), width, "muted")
        excerpt = verdict.excerpt[-_MAX_PASSED_EXCERPT_LINES:]
    else:
        label = verdict.grade if verdict.grade is Grade.INCONCLUSIVE else verdict.cause
        yield line(mark, " ", (name, "strong"), (f" · {label}" if label else "", "muted"))
        yield from _indent_text(verdict.message, width)
        excerpt = verdict.excerpt
    for text in excerpt or (["(no output)"] if verdict.output is not None else []):
        yield from _indent_text(text, width, "muted", _OUTPUT_PREFIX)
    if verdict.fix:
        same = next((other.drill.name for other in earlier if other.fix == verdict.fix), "")
        yield from _indent_text(f"Fix: as for {same}." if same else f"Fix: {verdict.fix}", width, "ok")


def format_notes(notes: list[RunNote], width: int | None) -> Iterator[Line]:
    for note in notes:
        cause = (f" · {note.cause}" if note.cause else "", "muted")
        yield line(_NOTE_MARKS.get(note.severity, ("·", "muted")), " ", ("Apart from the drills", "strong"), cause)
        yield from _indent_text(note.message, width)
        if note.fix:
            yield from _indent_text(f"Fix: {note.fix}", width, "ok")


def report_items(run: DrillRun) -> Iterator[Line]:
    """The notes come first, and then the worst results."""
    yield summary_line(run)
    if len(run.verdicts) == len(run.drills) and not (run.has_checked or run.has_failed):
        yield line((NOTHING_CHECKED, "error"))
    yield from format_notes(run.notes, None)
    verdicts = sorted(run.verdicts, key=lambda verdict: list(Grade).index(verdict.grade))
    for index, verdict in enumerate(verdicts):
        yield from verdict_lines(verdict, verdicts[:index], None)


def progress_text(run: DrillRun) -> str:
    return f"{len(run.verdicts)} of {len(run.drills)} done. Now: {run.current.name}" if run.current else ""


def summary_line(run: DrillRun) -> Line:
    grades = Counter(verdict.grade for verdict in run.verdicts)
    totals = [f"{grades[Grade.FAILED]} failed", count(grades[Grade.WARNING], "warning")]
    totals += [f"{grades[Grade.PASSED]} passed"]
    totals += [f"{grades[Grade.INCONCLUSIVE]} inconclusive"] if grades[Grade.INCONCLUSIVE] else []
    totals += [f"{grades[Grade.SKIPPED]} skipped"]
    totals += [f"{remaining} not run"] if (remaining := len(run.drills) - len(run.verdicts)) else []
    totals += [count(len(run.notes), "note")] if run.notes else []
    client = f" · {run.server.client}" if run.server.client.name else ""
    return line(
        (", ".join(totals), "error" if run.has_failed else "strong"),
        (f"{client} · the replies were simulated", "muted"),
    )


def format_junit(run: DrillRun) -> str:
    """JUnit has only passes, failures and skips.

    A warning is a pass with its message as output, and an inconclusive drill is skipped. The notes are the suite's
    output, except that a request which Gemini rejects is a failed test named `requests`.
    """
    suite = ElementTree.Element("testsuite", name="drills")
    for verdict in run.verdicts:
        _add_test_case(suite, verdict)
    if errors := [note for note in run.notes if note.severity is Severity.ERROR]:
        test = ElementTree.SubElement(suite, "testcase", classname="drills", name="requests")
        failure = ElementTree.SubElement(test, "failure", message=errors[0].message, type=errors[0].cause)
        failure.text = "\n".join(f"{note.message} Fix: {note.fix}" for note in errors)
    if others := [note for note in run.notes if note.severity is not Severity.ERROR]:
        output = ElementTree.SubElement(suite, "system-out")
        output.text = "\n".join(f"Note: {note.message} Fix: {note.fix}" for note in others)
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {attribute: str(len(suite.findall(f".//{tag}"))) for attribute, tag in tags.items()}
    root = ElementTree.Element("testsuites")
    root.append(suite)
    return serialize_junit(root)


def _add_test_case(suite: ElementTree.Element, verdict: Verdict) -> None:
    test = ElementTree.SubElement(suite, "testcase", classname="drills", name=verdict.drill.name)
    message, fix, paragraphs = verdict.message, f"Fix: {verdict.fix}" if verdict.fix else "", []
    match verdict.grade:
        case Grade.FAILED:
            ElementTree.SubElement(test, "failure", message=message, type=verdict.cause).text = fix
        case Grade.SKIPPED:
            ElementTree.SubElement(test, "skipped", message=message)
        case Grade.INCONCLUSIVE:
            ElementTree.SubElement(test, "skipped", message=f"Inconclusive: {message}").text = fix
        case Grade.WARNING:
            paragraphs.append(f"Warning: {message} {fix}")
        case Grade.PASSED:
            paragraphs.append(message)
    if verdict.output is not None:
        paragraphs.append(
            f"The program's output:\n{verdict.output}" if verdict.output else "The program had no output."
        )
    if paragraphs:
        ElementTree.SubElement(test, "system-out").text = "\n".join(paragraphs)
