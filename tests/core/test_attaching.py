"""Giving a captured conversation the file that its tools come from."""

from functools import reduce

from playground.core.kinds import Origin
from playground.core.sources import Offer, catch_up
from playground.core.state import State, advance
from playground.core.steps import Configure, Declare, Note, Prompt, Tool

SENT = {
    "name": "refund",
    "description": "Give it back.\n\nArgs:\n  course: Its name.",
    "parameters": {"type": "OBJECT", "properties": {"course": {"type": "STRING"}}},
}
STEPS = [Declare((Tool(SENT),)), Configure({"system": "Help Ada."}), Prompt("Refund it", origin=Origin.CAPTURED)]
CAPTURE = reduce(advance, STEPS, State())


def read(state, system, description, **options):
    schema = {"type": "object", "properties": {"course": {"type": "string", "description": "Its name."}}}
    tool = Tool({"name": "refund", "description": description, "parametersJsonSchema": schema}, "desk.py", "refund")
    steps = catch_up(state, {"desk.py": Offer([tool], {"system": system})}, **options)
    return reduce(advance, steps, state), [step.text for step in steps if isinstance(step, Note)]


def test_a_changed_docstring_is_taken_at_once_and_a_template_never_replaces_the_instruction():
    state, notes = read(CAPTURE, "Help {user}.", "Refund a course.", named=True, is_programs=True)
    assert (state.tools["refund"].description, state.settings.system) == ("Refund a course.", "Help Ada.")
    assert "The one in desk.py differs" in notes[0]
    state, notes = read(state, "Greet {user}.", "Refund a course.")
    assert (state.settings.system, notes) == ("Help Ada.", [])


def test_an_unchanged_file_leaves_the_programs_own_declaration_and_is_followed_from_then_on():
    state, notes = read(CAPTURE, "Help Ada.", "Give it back.", named=True, is_programs=True)
    assert (state.tools["refund"].declaration, state.tools["refund"].function, notes) == (SENT, "refund", [])
    assert read(state, "Help Bo.", "Give it back.")[0].settings.system == "Help Bo."
