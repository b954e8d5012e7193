"""ADK relays another agent's tool result as its Python repr."""

import pytest

from playground.dialects.agents import _value_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (repr({"rows": frozendict(a=frozendict(), b=[frozendict(c=1)])}), {"rows": {"a": {}, "b": [{"c": 1}]}}),
        ("{'order': Order(count=1)}", "{'order': Order(count=1)}"),
    ],
)
def test_a_frozendict_is_parsed_and_any_other_call_stays_text(text, expected):
    assert _value_of(text) == expected
