"""The stand-in's arguments come from the prompt and from earlier results."""

import pytest

import playground
from playground.core.schema import example
from playground.emulator.prompt_values import PromptValues
from tests.support import ROOT

TEXT, WHOLE, NUMBER = ({"type": kind} for kind in ("string", "integer", "number"))
UNITS = {"type": "string", "enum": ["celsius", "fahrenheit"]}
MONEY = {"enum": ["USD", "EUR", "GBP"]}


@pytest.mark.parametrize(
    ("prompt", "required", "optional", "expected"),
    [
        ("Give 19.50 back on order #1042.", {"order_id": WHOLE, "amount": NUMBER}, {}, [1042, 19.5]),
        ("Refund order 1042, 'it's broken'", {"order_id": TEXT}, {}, ["1042"]),
        (
            'Send "see you at 5" to ada@example.org',
            {"to": TEXT, "message": TEXT},
            {},
            ["ada@example.org", "see you at 5"],
        ),
        (
            "What's it like in New York, in Fahrenheit?",
            {"city": TEXT},
            {"unit": UNITS, "days": WHOLE},
            ["New York", "fahrenheit"],
        ),
        ("Forecast for Zürich, three days", {"city": TEXT}, {"days": WHOLE | {"default": 1}}, ["Zürich", 3]),
        (
            "Fly to Rome from Oslo on 2027-03-01",
            {"origin": TEXT, "destination": TEXT, "date": TEXT},
            {},
            ["Oslo", "Rome", "2027-03-01"],
        ),
        ("Change 1,200 GBP into EUR", {"amount": NUMBER, "have": MONEY, "want": MONEY}, {}, [1200, "GBP", "EUR"]),
        ("Read src/main.py.", {"filePath": TEXT}, {}, ["src/main.py"]),
        ("Track parcel AB-123", {"code": TEXT}, {}, ["AB-123"]),
        ("Roll 900 dice", {"dice": WHOLE | {"maximum": 10}}, {}, [1]),
        ("Hello", {"city": TEXT}, {"unit": UNITS}, ["city"]),
    ],
)
def test_values_are_taken_from_the_prompt(prompt, required, optional, expected):
    schema = {"type": "object", "properties": required | optional, "required": list(required)}
    assert list(example(schema, PromptValues(prompt, [], schema["properties"]).pick).values()) == expected


def test_an_id_comes_from_the_latest_result_unless_the_prompt_has_one():
    results = [{"ticket_id": "T-1"}, {"output": [{"ticketId": "T-2"}, {"ticketId": "T-3"}]}]
    assert PromptValues("Close it in 5 minutes", results, []).pick("ticket_id", TEXT, True) == "T-2"
    assert PromptValues("Close T-9", results, []).pick("ticket_id", TEXT, True) == "T-9"


def test_the_readmes_first_example():
    with playground.start(f"{ROOT}/examples/shop.py:config", offline=True) as session:
        first, second = session.run("Refund order 1042").run("Now refund it").calls
    assert first.args == {"order_id": 1042}
    assert (second.name, second.args["order_id"]) == ("refund", 1042)
