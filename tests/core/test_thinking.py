import pytest

from playground.core.settings import Settings
from playground.core.thinking import BUDGET_FIELD, fit, fitted


@pytest.mark.parametrize(
    ("settings", "sent", "thoughts"),
    [
        (Settings(model="gemini-3.8-flash", thinking="minimal"), "low", True),
        (Settings(model="gemini-2.5-flash", thinking="high"), "24576", True),
        (Settings(model="gemini-2.5-flash", thinking="0"), "0", False),
        (Settings(thinking="high", extra={BUDGET_FIELD: 500}), "", True),
    ],
)
def test_a_setting_that_the_model_would_refuse_is_changed_and_the_user_is_told(settings, sent, thoughts):
    assert (fit(settings).thinking, fit(settings).thoughts) == (sent, thoughts)
    assert len(fitted(settings)) == 1
    assert not fitted(fit(settings))
