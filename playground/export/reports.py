"""A branch as a report: Markdown for a bug tracker, and one HTML page for a colleague."""

import platform
import re
from collections.abc import Iterator
from copy import replace
from importlib.metadata import version
from typing import NamedTuple

from playground.core.kinds import Origin, Severity
from playground.core.loop import next_action
from playground.core.session import Node, last_answer
from playground.core.settings import Settings
from playground.core.steps import Prompt, Reply
from playground.core.values import Json, pretty
from playground.core.wording import visible
from playground.dialects.requests import Request, setup_of
from playground.doctor import case_at, case_for, diagnose
from playground.doctor.case import Case
from playground.doctor.cause import Finding
from playground.doctor.expectations import expected_function
from playground.errors import InputError
from playground.export import NOTHING_YET
from playground.export.source import TEMPLATES
from playground.probe.changes import for_refusal
from playground.report.lines import plain
from playground.report.rows import describe
from playground.report.timeline import Timeline

_LONGEST_TEXT = 5000
_MOST_TRIALS = 200
_ALWAYS_SHOWN = ("model", "api", "mode")


class Section(NamedTuple):
    """A prompt, or a reply with what became of its calls."""

    title: str
    lines: list[list[tuple[str, str]]]
    reply: Json = None


def report(form: str, path: list[Node]) -> str:
    if not path or not path[-1].state.link:
        raise InputError(NOTHING_YET)
    state, reply = path[-1].state, last_answer(path[-1])
    case, findings = _examined(path)
    fault = next((each for each in findings if each.severity != Severity.HINT), None)
    smallest = _smallest(case, fault) if fault else case.request
    changed = Settings().differences(state.settings.as_changes())
    values = {
        "versions": {
            "playground": version("gemini-tool-playground"),
            "google-genai": version("google-genai"),
            "Python": f"{platform.python_version()} on {platform.system()}",
            "backend": reply.backend if reply else "nothing was sent",
            "served model": reply.reading.model if reply and reply.reading.model else "not reported",
        },
        "simulated": any(isinstance(node.step, Reply) and node.step.simulated for node in path),
        "outcome": next_action(state).why,
        "settings": _shortened({name: getattr(state.settings, name) for name in _ALWAYS_SHOWN} | changed),
        "declarations": _shortened(list(setup_of(state.settings, state.tools).declarations)),
        "sections": _sections(path[-1]),
        "findings": findings,
        "fault": fault,
        "is_reduced": smallest is not case.request,
        "route": "POST " + smallest.dialect.path(smallest.model, smallest.stream, case.vertex),
        "request": _shortened(smallest.body),
    }
    template = TEMPLATES.get_template("report.html.jinja" if form == "html" else "report.md.jinja")
    return visible(template.render(values, fenced=_fenced, pretty=pretty, plain=plain))


def _examined(path: list[Node]) -> tuple[Case, list[Finding]]:
    """The end of the branch or, if all is well there, the last request that failed."""
    case = case_at(path[-1])
    findings = diagnose(case)
    if all(each.severity == Severity.HINT for each in findings):
        for node in reversed(path):
            if node.state.failure and isinstance(node.step, Reply) and node.step.origin == Origin.SERVER:
                case = case_for(node.before, node.step)
                return case, diagnose(case)
    return case, findings


def _smallest(case: Case, fault: Finding) -> Request:
    """Take away whatever the doctor does not need in order to find the same fault, and no new one. Nothing is sent."""

    def faults(request: Request) -> set[str]:
        unsent = replace(case, request=request, reply=None, received=())
        return {each.cause for each in diagnose(unsent) if each.severity != Severity.HINT}

    request, trials = case.request, 0
    known, wanted = faults(request), {expected_function(case)} & set(request.view.names)
    while fault.cause in known:
        for smaller in _smaller(request):
            trials += 1
            if trials > _MOST_TRIALS:
                return request
            is_smaller = len(str(smaller.body)) < len(str(request.body)) and wanted <= set(smaller.view.names)
            if is_smaller and {fault.cause} <= faults(smaller) <= known:
                request = smaller
                break
        else:
            break
    return request


def _smaller(request: Request) -> Iterator[Request]:
    for suspects in for_refusal(request):
        every = sorted(suspects.everything)
        halves = (every, every[: len(every) // 2], every[len(every) // 2 :])
        yield from (suspects.without(frozenset(group)) for group in halves if group)


def _sections(tip: Node) -> list[Section]:
    timeline, sections, turns, last = Timeline(), [Section("Set-up", [])], 0, None
    timeline.update(tip)
    for row in timeline.rows:
        step = row.node.step if row.node else None
        if step is not last and isinstance(step, Prompt) and not step.is_relayed:
            sections.append(Section("Prompt", []))
        elif step is not last and isinstance(step, Reply):
            turns += 1
            sections.append(Section(f"Turn {turns}", [], _shortened(step.reading.body or step.body)))
        last = step if isinstance(step, Prompt | Reply) else last
        sections[-1].lines.extend(describe(row, 110, whole=True))
    return [each for each in sections if each.lines]


def _shortened(value: Json) -> Json:
    """A file in base64 would bury the rest."""
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return f"{value[:200]}… ({len(value) - 200:,} more characters are left out)"
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    return [*map(_shortened, value)] if isinstance(value, list | tuple) else value


def _fenced(text: str, language: str = "text") -> str:
    """In a fence that is longer than any in the text, nothing is taken for Markdown."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
