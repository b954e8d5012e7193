"""Causes that come with a function calling mode."""

import re
from collections.abc import Iterator

from playground.core.kinds import Mode
from playground.core.schema import snake, to_json_schema
from playground.core.values import as_count, as_list
from playground.core.wording import count
from playground.dialects.view import Spot
from playground.doctor.case import Case
from playground.doctor.cause import HINT, SUSPECT, WARNING, Finding, at, cause
from playground.doctor.causes.schemas import children_of
from playground.doctor.expectations import parameters_of

_FINISHING = re.compile(r"(?:task_|give_|send_)?(?:final|finish|done|answer|submit|respond|complete)(?:_|$)")
# The server's threshold is not published. This is where reports of refusals begin, roughly.
_HEAVY = 2000


@cause(
    "too-many-states",
    "A schema is too costly to enforce",
    "Drop length limits, bounds and long enums, send fewer tools, or use mode AUTO.",
    says=("too many states", "too much branching"),
    reads_history=False,
)
def too_many_states(case: Case) -> Iterator[Finding]:
    view = case.view
    is_enforced = view.setup.mode in (Mode.ANY, Mode.VALIDATED)
    if not is_enforced and not (case.reply and case.reply.reading.error):
        return
    schemas = ((spot, each.get("name").text) for each in view.declarations for spot in parameters_of(each).values())
    weights = [(_weight(spot), spot, name) for spot, name in schemas]
    if weights:
        total = sum(weight for weight, _, _ in weights)
        weight, spot, name = max(weights, key=lambda each: each[0])
        subject = f"The limits and bounds in `{name}` make its schema"
        if weight * 2 < total:
            spot, subject = view.tools, "The schemas together are"
        message = f"{subject} costly to enforce under mode {view.setup.mode}, and the server may refuse that."
        fix = "Drop length limits, bounds and long enums, send fewer tools, or use AUTO."
        yield Finding(WARNING if is_enforced and total > _HEAVY else SUSPECT, at(spot), message, fix)


def _weight(schema: Spot) -> int:
    """A rough count of the decoder states that a schema needs. Length limits multiply."""
    bounds = sum(10 for key in ("minimum", "maximum", "format", "pattern") if schema.get(key))
    limits = {key: as_count(to_json_schema({key: schema.get(key).value}).get(key)) for key in ("maxItems", "maxLength")}
    choices = sum(len(str(member)) for member in as_list(schema.get("enum").value)) // 4
    inside = sum(map(_weight, children_of(schema)))
    return 1 + bounds + choices + limits["maxLength"] // 10 + inside * max(limits["maxItems"], 1)


def is_heavy(case: Case) -> bool:
    """Whether the schemas are large or bounded enough to be blamed for a refusal that names nothing."""
    total = sum(_weight(spot) for each in case.view.declarations for spot in parameters_of(each).values())
    return total > _HEAVY // 10 or len(str(case.view.tools.value)) > 4000


def is_finishing(name: str) -> bool:
    return bool(_FINISHING.match(snake(name).lstrip("_")))


@cause(
    "mode-none",
    "Mode NONE forbids every call",
    "Use mode AUTO.",
    explains=("undeclared-function-called", "malformed-function-call"),
    draws_400=False,
)
def mode_none(case: Case) -> Iterator[Finding]:
    if case.view.declarations and case.view.setup.mode is Mode.NONE:
        severity = HINT if case.view.rounds else WARNING  # after results, it is the usual way to get the answer
        message = "Mode NONE forbids every call, although functions are declared."
        yield Finding(severity, at(case.view.mode), message, "Use AUTO.", case.setting(mode=Mode.AUTO, allowed=()))


@cause(
    "any-mode-loop",
    "Mode ANY stays on, so the model can never answer",
    "Return to AUTO after the forced step, or stop on a finishing function.",
    draws_400=False,
)
def any_mode_loop(case: Case) -> Iterator[Finding]:
    view = case.view
    if not view.declarations or view.setup.mode is not Mode.ANY or not (rounds := view.rounds):
        return
    callable_names = view.setup.allowed or view.names
    finishing = [*filter(is_finishing, callable_names)]
    called = {call.name for call in case.reading.calls} if case.reading else set()
    earlier = {part.name.text for turn in view.current for part in turn.of_kind("call")}
    is_stuck = rounds >= 4 if finishing else rounds >= 2 or called & earlier or len(callable_names) == 1
    if not called.intersection(finishing):
        message = f"Mode is still ANY after {count(rounds, 'round')} of results, so the model can only call again."
        fix = "Return to AUTO after the forced step, or stop on a finishing function."
        yield Finding(
            WARNING if is_stuck else HINT, at(view.mode), message, fix, case.setting(mode=Mode.AUTO, allowed=())
        )
