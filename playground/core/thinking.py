"""Which thinking settings each model takes."""

import re

from playground.core.models import bare, family
from playground.core.settings import THINKING_LEVELS, Settings, thinking_budget
from playground.core.values import JsonObject

BUDGET_FIELD = "generationConfig.thinkingConfig.thinkingBudget"
# As Google's own OpenAI-compatible endpoint converts them.
BUDGET_OF_LEVEL = {"minimal": 1024, "low": 1024, "medium": 8192, "high": 24576, "xhigh": 24576}
_LEVELS = (
    (r"gemini-4-(hydrogen|neon)", THINKING_LEVELS[1:]),
    (r"gemini-(4-(carbon|argon)|3\.[78]-flash|3(\.1)?-pro)", THINKING_LEVELS[1:-1]),
    (r"gemini-3(\.[156])?-flash", THINKING_LEVELS[:-1]),
)


def levels_of(model: str) -> tuple[str, ...]:
    """None at all for 2.5. A model that we cannot place is trusted with any."""
    if not family(model).needs_signatures:
        return ()
    return next((levels for pattern, levels in _LEVELS if re.match(pattern, bare(model))), THINKING_LEVELS)


def get_budget_range(model: str) -> range | None:
    """Return the positive budgets that the model accepts, or None if its range is not known."""
    return range(512, 24576 + 1) if bare(model).startswith("gemini-2.5-flash-lite") else None


def nearest_level(model: str, level: str) -> str:
    """What the model takes in its place: a level, or on 2.5 a budget."""
    levels = levels_of(model)
    if not levels:
        return str(BUDGET_OF_LEVEL[level])
    return level if level in levels else levels[0] if level == THINKING_LEVELS[0] else levels[-1]


def is_thinking_off(model: str, thinking: str) -> bool:
    is_off_by_default = bool(re.match(r"gemini-(2\.5-flash-lite|2\.0|1\.)", bare(model)))
    return thinking_budget(thinking) == 0 or (is_off_by_default and not thinking)


def fitted(settings: Settings) -> list[tuple[JsonObject, str]]:
    """The changes without which the server would refuse these settings, each with its reason."""
    changes: list[tuple[JsonObject, str]] = []
    model, level, budget = settings.model, settings.thinking, settings.extra.get(BUDGET_FIELD)
    if level in THINKING_LEVELS and budget is not None:
        changes.append(
            ({"thinking": ""}, f"A thinking level cannot go with a budget, so only the budget of {budget} is sent.")
        )
    elif level in THINKING_LEVELS and (nearest := nearest_level(model, level)) != level:
        instead = f"a budget of {nearest} tokens" if nearest.isdigit() else nearest
        changes.append(
            ({"thinking": nearest}, f"{model} does not take the thinking level {level}, so {instead} is sent.")
        )
    if settings.thoughts and is_thinking_off(model, level if budget is None else str(budget)):
        changes.append(({"thoughts": False}, "Thinking is off, so thoughts are not asked for."))
    return changes


def fit(settings: Settings) -> Settings:
    for changes, _ in fitted(settings):
        settings = settings.changed(changes)
    return settings


def advice_to_think_less(model: str) -> str:
    levels = levels_of(model)
    return f"lower the thinking level (to {levels[0]} at the least)" if levels else "lower the thinking budget"
