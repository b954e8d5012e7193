"""Causes in words that the server accepts, but that may keep the model from calling."""

import re
from collections.abc import Iterator

from playground.core.kinds import Mode, Severity
from playground.core.signatures import is_redacted
from playground.core.wording import count, names
from playground.dialects.agents import ADK_TOOLS
from playground.dialects.view import Spot
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, WARNING, Finding, FindingCode, at, cause
from playground.doctor.expectations import expected_function, length_in_words, parameters_of, words

MANY_TOOLS = 12
MAX_DECLARATIONS = 512
_ADKS_OWN = (*ADK_TOOLS, "set_model_response", "load_artifacts", "load_memory")
_CHOICE = re.compile(r"\b(?:one of|either)\b|['\"`]\w+['\"`],? or ['\"`]\w+['\"`]|\w ?\| ?\w+ ?\| ?\w", re.IGNORECASE)
# A docstring's own list of arguments, in the Google, Sphinx or NumPy style.
_DESCRIBED = re.compile(r"(?<![\w`])`?(\w+)`?(?: ?\([^()\n]{0,80}\))?(?: ?:| -)(?=\s+\S)")
_FORBIDS = re.compile(
    r"\b(?:do not|don't|never|must not|avoid|without|ignore)\s+(?:(?:use|using|call|calling|invoke)\s+)?"
    r"(?:(?:any|the|your|external)\s+)*(?:tools|functions|tool calls|function calls)\b"
    r"(?=\s*(?:[.,;!\n]|$|at all|under any|or\b|and\b|for any|to answer))"
    r"|\bonly from (?:memory|your own knowledge)",
    re.IGNORECASE,
)


@cause(
    "instruction-forbids-tools",
    "The system instruction tells the model not to use tools",
    "Say when to use the tools.",
    draws_400=False,
)
def instruction_forbids_tools(case: Case) -> Iterator[Finding]:
    view = case.view
    if view.declarations and (forbidding := _FORBIDS.search(view.setup.system)):
        message = f"The system instruction says “{forbidding[0]}”."
        yield Finding(case.advice_severity, at(view.system), message, "Say when to use the tools.")


@cause(
    "vague-declaration",
    "A description is missing, vague or too like another",
    "Say what the function does, when to use it and what each parameter means.",
    draws_400=False,
)
def vague_declaration(case: Case) -> Iterator[Finding]:
    view, expected = case.view, expected_function(case)
    call_was_missed = case.no_call_came and view.setup.mode is not Mode.NONE
    for declaration in (each for each in view.declarations if each.get("name").text not in _ADKS_OWN):
        name = declaration.get("name").text
        is_suspected = call_was_missed and expected in ("", name)
        for finding in _check_description(declaration, WARNING if is_suspected else HINT):
            yield finding._replace(function_names=(name,))
    described = [(spot, words(spot.get("description").text)) for spot in view.declarations[:MAX_DECLARATIONS]]
    for position, (spot, ours) in enumerate(described):
        alike = (other for other, theirs in described[:position] if len(ours & theirs) >= 0.8 * len(ours | theirs))
        if len(ours) > 1 and (other := next(alike, None)):
            pair = (spot.get("name").text, other.get("name").text)
            message = f"`{pair[0]}` and `{pair[1]}` are described almost alike."
            yield Finding(HINT, at(spot), message, "Say when to use which, or merge them.", function_names=pair)


def _check_description(declaration: Spot, severity: Severity) -> Iterator[Finding]:
    name, description = declaration.get("name").text, declaration.get("description").text.strip()
    parameters = parameters_of(declaration)
    in_the_text = set(_DESCRIBED.findall(description[:20_000]))
    bare = (key for key, spot in parameters.items() if not spot.get("description").text.strip())
    undescribed = [key for key in bare if key not in in_the_text]
    if len(words(description)) < 2 or (length_in_words(description) < 4 and undescribed):
        message = (
            f"`{name}` has a description that says too little." if description else f"`{name}` has no description."
        )
        fix = "Say what it does, when to use it and what each parameter means."
        yield Finding(severity, at(declaration), message, fix, code=None if description else FindingCode.NO_DESCRIPTION)
    elif undescribed:
        fix = "Say what each parameter means, with its unit or an example."
        yield Finding(HINT, at(parameters[undescribed[0]]), f"`{name}` does not describe {names(undescribed, 5)}.", fix)
    for key, spot in parameters.items():
        is_open_text = spot.get("type").text.lower() == "string" and not spot.get("enum")
        if is_open_text and _CHOICE.search(spot.get("description").text[:1000]):
            yield Finding(HINT, at(spot), f"`{key}` of `{name}` lists its choices in words only.", "Give it an enum.")


@cause(
    "too-many-tools",
    "So many tools are active that the choice suffers",
    "Send only the tools that the task needs.",
    says=(r"at most \d+ function declarations",),
    reads_history=False,
)
def too_many_tools(case: Case) -> Iterator[Finding]:
    total, where = len(case.view.declarations), at(case.view.tools)
    if total > MAX_DECLARATIONS:
        message = f"{total} functions are declared, and the server takes at most {MAX_DECLARATIONS}."
        yield Finding(ERROR, where, message, "Send only those that the task needs.").refused(
            refusals.TOO_MANY_DECLARATIONS
        )
    elif total > MANY_TOOLS:
        message = f"{total} tools are active, and choice gets worse past about {MANY_TOOLS}."
        yield Finding(HINT, where, message, "Switch off those that the task does not need.")


@cause(
    "not-checked",
    "The input lacks something that a check needs",
    "Capture a whole request with `playground proxy -- YOUR_COMMAND`.",
    draws_400=False,
)
def not_checked(case: Case) -> Iterator[Finding]:
    if not case.has_request:
        message = "The request is not here, so its tools, settings and history could not be checked."
        yield Finding(HINT, "", message)
    if redacted := [part.signature for part in case.view.parts if is_redacted(part.signature.text)]:
        message = f"{count(len(redacted), 'redacted signature')} could not be checked."
        yield Finding(
            HINT, at(redacted[0]), message, "If signatures may be the trouble, examine the request as it was sent."
        )


@cause(
    "key-in-text",
    "A key stands in the pasted text",
    "Replace the key if the text was posted anywhere.",
    draws_400=False,
)
def key_in_text(case: Case) -> Iterator[Finding]:
    """Keys are taken out before a case is made, and that is where this is reported."""
    return iter(())
