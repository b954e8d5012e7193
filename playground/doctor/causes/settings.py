"""Causes in what stands beside the tools: allowed names, built-in tools, JSON output and thinking."""

from collections.abc import Iterator
from functools import partial

from playground.core.kinds import Mode
from playground.core.models import REROUTED_MODELS, bare
from playground.core.settings import THINKING_LEVELS
from playground.core.thinking import get_budget_range, is_thinking_off, levels_of, nearest_level
from playground.core.values import as_count, compact
from playground.core.wording import clip, names, suggestion
from playground.dialects.body_edits import put, remove_at
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, FindingCode, at, cause
from playground.doctor.expectations import expected_function


@cause(
    "allowed-names-misuse",
    "Allowed names do not fit the mode or the declarations",
    "Give allowed names only with mode ANY or VALIDATED, and only names that are declared.",
    says=(
        "set allowed_function_names only",
        "allowed_function_names.{0,60}?subset",
        "allowed_function_names.{0,80}?mode",
        "allowed_tools.{0,80}?(?:not|invalid)",
    ),
)
def allowed_names_misuse(case: Case) -> Iterator[Finding]:
    view, setup = case.view, case.view.setup
    if not view.declarations or not setup.allowed:
        return
    if not setup.mode.takes_names:
        severity = WARNING if case.rules.tolerates_tool_config else ERROR
        message = f"`allowedFunctionNames` is given with mode {setup.mode}, which does not take it."
        repair = case.setting(mode=Mode.VALIDATED) if setup.mode is Mode.AUTO else case.setting(allowed=())
        fix = "Use VALIDATED or ANY, or declare fewer functions."
        # Beside built-in tools the default mode is VALIDATED, and what happens under NONE is not known.
        is_auto = setup.mode is Mode.AUTO and (view.mode or not view.builtins)
        yield Finding(severity, at(view.allowed), message, fix, repair).refused(refusals.NAMES_NEED_ANY, is_auto)
    declared = {*view.names, *setup.builtins}
    kept = tuple(name for name in setup.allowed if name in declared)
    listed = [each.get("name") or each for each in view.allowed.each()[:1000]]
    for spot in (each for each in listed if each.text not in declared):
        message = f"The allowed name `{clip(spot.text, 60)}` is not declared."
        fix = f"Allow only declared names.{suggestion(spot.text, view.names[:50])}"
        narrow = case.setting(allowed=kept) if kept else None
        finding = Finding(ERROR, at(spot), message, fix, narrow, code=FindingCode.UNDECLARED_NAME)
        yield finding.refused(refusals.NAMES_NOT_DECLARED)
    expected = expected_function(case)
    if expected and expected in view.names and expected not in setup.allowed and not view.current:
        message = f"`{expected}` fits the prompt, but is not among the allowed names."
        yield Finding(case.advice_severity, at(view.allowed), message, "Allow it.")


@cause(
    "builtin-with-functions",
    "A built-in tool, such as search, stands beside functions",
    "On 3.x, set `include_server_side_tool_invocations` to true in the tool config. On 2.x, use the "
    "built-in tool in a request of its own.",
    says=(
        r"enable tool_config\.include_server_side_tool_invocations",
        "tool use with function calling is unsupported",
        "all search tools",
        "context circulation is not enabled",
        "built-in tools.{0,80}?cannot be combined",
    ),
    reads_history=False,
)
def builtin_with_functions(case: Case) -> Iterator[Finding]:
    view, flag = case.view, "toolConfig.includeServerSideToolInvocations"
    if not view.declarations or not view.builtins:
        return
    if not case.family.mixes_tools:
        builtin = next(iter(view.setup.builtins), "such as search")
        message = f"{view.setup.model} cannot use a built-in tool ({builtin}) and functions in one request."
        severity = WARNING if case.rules.tolerates_tool_config else ERROR
        finding = Finding(severity, at(view.builtins[0]), message, "Split the request, or use a 3.x model.")
        yield finding.refused(
            refusals.BUILTIN_FLAG_UNSUPPORTED if view.mixing_allowed else refusals.BUILTIN_UNSUPPORTED
        )
    else:
        message = "A built-in tool stands beside functions without the flag that allows it."
        severity = SUSPECT if view.mixing_allowed or case.vertex else ERROR
        repair = None if view.mixing_allowed else partial(put, path=flag, value=True)
        finding = Finding(severity, at(view.builtins[0]), message, f"Set `{flag}` to true.", repair)
        yield finding.refused(refusals.BUILTIN_FLAG_MISSING)


@cause(
    "json-mode-with-tools",
    "JSON output stands beside functions on a 2.x model",
    "Ask for JSON in a second request, take the answer through a function, or use a 3.x model.",
    says=(
        "function calling with a response mime type",
        "function calling.{0,40}?with a response mime type",
        "for controlled generation of only function calls",
    ),
    reads_history=False,
)
def json_mode_with_tools(case: Case) -> Iterator[Finding]:
    view = case.view
    if view.declarations and view.json_output:
        severity = SUSPECT if case.family.mixes_tools else WARNING if case.vertex else ERROR
        message = f"{view.setup.model} cannot give JSON output (application/json) and call functions in one request."
        fix = "Format in a second request, take the answer through a function, or use a 3.x model."
        yield Finding(severity, at(view.json_output), message, fix).refused(refusals.JSON_WITH_FUNCTIONS)


@cause(
    "bad-setting",
    "A mode or a thinking setting is not one that the model takes",
    "Send a budget to 2.5, and to 3.x a level that the model has (low, medium and high always work), but "
    "never both. Ask for thoughts only while thinking is on.",
    says=(
        r"thinking_?level \w{0,10}? is (?:not |un)supported",
        "only one of thinking budget and thinking level",
        "thinking_budget and thinking_level are not supported together",
        "include_thoughts is only enabled",
        "thinking_?budget.{0,60}?(?:is invalid|out of range|not supported)",
        r"budget \d+ is invalid",
        "does not support setting thinking_budget",
        "either reasoning_effort or custom thinking_config",
        "thinking is not supported",
    ),
    reads_history=False,
)
def bad_setting(case: Case) -> Iterator[Finding]:
    view = case.view
    if view.declarations and view.mode.text.upper() not in ("", *Mode, "MODE_UNSPECIFIED", "REQUIRED"):
        message = f"`{clip(view.mode.text, 30)}` is not a mode."
        finding = Finding(ERROR, at(view.mode), message, "Use AUTO, ANY, NONE or VALIDATED.")
        yield finding.refused(refusals.NOT_A_MODE.of(view.mode), not case.rules.history_is_messages)
    if view.effort and (view.thinking_level or view.thinking_budget):
        message = "`reasoning_effort` and a `thinking_config` are both set, and the server takes only one."
        yield Finding(ERROR, at(view.effort), message, "Keep one of them.").refused(refusals.EFFORT_AND_CONFIG)
    yield from _thinking(case)
    if view.setup.stream_args and not (case.vertex or case.rules.streams_arguments):
        message = "Streamed arguments are a feature of Vertex, and not of the Developer API."
        yield Finding(WARNING, at(view.calling_config), message, "Switch them off.", case.setting(stream_args=False))


def _thinking(case: Case) -> Iterator[Finding]:
    view, model = case.view, case.view.setup.model
    level, budget, levels = view.thinking_level.text.lower(), view.thinking_budget, levels_of(model)
    if level and budget:
        keep = str(budget.value) if not levels else level
        drop = partial(remove_at, where=(view.thinking_level if not levels else budget).where)
        message = f"`thinking_level` and `thinking_budget` are both set, and {model} takes only one."
        finding = Finding(ERROR, at(budget if levels else view.thinking_level), message, f"Keep only {keep}.", drop)
        yield finding.refused(refusals.LEVEL_AND_BUDGET)
    elif budget and not case.family.takes_budget:
        yield Finding(HINT, at(budget), f"{model} takes a thinking level, not a budget.", "Send only a level.")
    elif level in THINKING_LEVELS and level not in levels:
        nearest = nearest_level(model, level)
        message = f"{model} does not take the thinking level {view.thinking_level.text}."
        fix = f"Use {names(levels)}." if levels else f"Send a thinking budget, such as {nearest}."
        finding = Finding(ERROR, at(view.thinking_level), message, fix, case.setting(thinking=nearest))
        refusal = refusals.LEVEL_UNSUPPORTED if levels else refusals.LEVELS_UNSUPPORTED
        yield finding.refused(refusal, case.vertex or bare(model) not in REROUTED_MODELS)
    elif budget.value == 0 and bare(model).startswith("gemini-3.6-flash"):
        finding = Finding(ERROR, at(budget), f"{model} cannot switch thinking off.", "Send the level minimal.")
        yield finding.refused(refusals.UNEXPLAINED)
    elif (budgets := get_budget_range(model)) and as_count(budget.value) and budget.value not in budgets:
        message = f"The thinking budget {budget.value} is outside the range of {model}."
        finding = Finding(ERROR, at(budget), message, f"Use 0, -1, or a value from {budgets[0]} to {budgets[-1]}.")
        yield finding.refused(refusals.build_budget_refusal(budgets).of(budget))
    elif level or budget:
        spot = view.thinking_level or budget
        yield Finding(SUSPECT, at(spot), f"{model} does not take the thinking setting {clip(compact(spot.value), 30)}.")
    if view.setup.thoughts and is_thinking_off(model, view.setup.thinking):
        message, fix = "Thoughts are asked for while thinking is off.", "Do not ask for thoughts, or allow thinking."
        # Only Vertex is known to refuse it.
        finding = Finding(ERROR if case.vertex else HINT, at(view.thoughts), message, fix, case.setting(thoughts=False))
        yield finding.refused(refusals.THOUGHTS_WITHOUT_THINKING)
