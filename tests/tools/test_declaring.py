import json
import subprocess
import sys
from pathlib import Path

import pytest

from playground.core.steps import Tool
from playground.core.validation import argument_problem, call_problem
from playground.errors import InputError
from tests.support import declaration, write

TYPED = '''
from __future__ import annotations
import dataclasses, datetime, enum, functools
from os.path import join
from typing import Annotated, Literal, NotRequired, Optional, TypedDict
import pydantic

class Colour(enum.Enum):
    RED = "red"

@dataclasses.dataclass
class Stop:
    day: datetime.date
    next: Stop | None = None

class Options(TypedDict):
    colour: Colour
    note: NotRequired[str]

class Person(pydantic.BaseModel):
    title: str = pydantic.Field(description="Dr or so.", max_length=5)

def typed(stop: Stop, options: Options, people: list[list[Person]], count: Annotated[int, pydantic.Field(gt=0)],
          unit: Literal["c", "f"] = "c", limit: Optional[int] = None, size: int = pydantic.Field(3, le=9)) -> Unknown:
    """Does it all.

    Args:
        stop: Where to
            stop.
    """
    kinds = [type(each).__name__ for each in (stop, stop.next.day, options["colour"], people[0][0], count)]
    return {"kinds": kinds, "echo": [stop, people[0][0], options["colour"], size]}

@functools.cache
def numpy_style(a: int):
    """One.

    Parameters
    ----------
    a : int
        From NumPy.
    """

async def sphinx_style(a: int, /):
    """Two.

    :param a: From Sphinx.
    """
    return a

def no_hint(a): ...
def odd(a: functools.partial): ...
def _private(a: int): ...
'''


async def test_hints_and_docstrings_become_declarations(toolbox):
    loaded = await toolbox.load([write("t.py", TYPED)])
    tools = {tool.name: tool for tool in loaded.tools}
    assert list(tools) == ["typed", "numpy_style", "sphinx_style"]
    assert [note.split()[1] for note in loaded.notes] == ["no_hint", "odd"]
    schema = tools["typed"].schema
    properties = schema["properties"]
    assert tools["typed"].description == "Does it all."
    assert schema["required"] == ["stop", "options", "people", "count"]
    assert properties["stop"] == {"$ref": "#/$defs/Stop", "description": "Where to stop."}
    assert properties["options"]["required"] == ["colour"]
    assert properties["people"]["items"]["items"]["properties"] == {
        "title": {"description": "Dr or so.", "maxLength": 5, "type": "string"}
    }
    assert properties["unit"] == {"type": "string", "enum": ["c", "f"], "default": "c"}
    assert properties["count"]["exclusiveMinimum"] == 0
    assert [tools[name].schema["properties"]["a"]["description"] for name in list(tools)[1:]] == [
        "From NumPy.",
        "From Sphinx.",
    ]


async def test_arguments_arrive_typed_and_results_become_json(toolbox):
    typed, _, positional = (await toolbox.load([write("t.py", TYPED)])).tools
    stop = {"day": "2027-01-01", "next": {"day": "2027-01-02", "next": None}}
    args = {"stop": stop, "options": {"colour": "red"}, "people": [[{"title": "Dr"}]], "count": 2.0}
    assert argument_problem(typed.schema, args) == ""
    assert (await toolbox.run(0, typed, args, 10, False)).response == {
        "kinds": ["Stop", "date", "Colour", "Person", "int"],
        "echo": [stop, {"title": "Dr"}, "red", 3],
    }
    assert (await toolbox.run(0, typed, args | {"stop": {"day": "soon"}}, 10, False)).origin == "invalid"
    assert (await toolbox.run(0, positional, {"a": 4}, 10, False)).response == {"output": 4}


async def test_a_folder_loads_what_it_can_and_one_function_can_be_named(toolbox):
    write("kit/json.py", "from helper_ import VALUE\ndef a(): return VALUE\ndef b(): ...")
    write("kit/helper_.py", "VALUE = 7")
    write("kit/broken.py", "\ndef (")
    loaded = await toolbox.load(["kit"])
    assert [tool.name for tool in loaded.tools] == ["a", "b"]
    assert "line 2" in loaded.notes[0]
    assert [tool.name for tool in (await toolbox.load(["kit/json.py:b"])).tools] == ["b"]
    with pytest.raises(InputError, match="no function or object c"):
        await toolbox.load(["kit/json.py:c"])


SCHEMA = {"type": "object", "properties": {"my_city": {"type": "string", "enum": ["NO", "Zürich"]}}}
OURS = {"name": "f", "description": "Café", "parametersJsonSchema": SCHEMA}
YAML = "name: f\n\ndescription: Café\nparameters_json_schema:\n  type: object\n  properties: {my_city: {type: string, enum: [NO, Zürich]}}\n"


@pytest.mark.parametrize(
    ("name", "text", "noted"),
    [
        ("t.json", json.dumps(OURS), False),
        ("t.json", json.dumps([OURS], ensure_ascii=False).encode("utf-16"), False),
        ("t.json", json.dumps({"tools": [{"function_declarations": [OURS]}]}), False),
        ("t.json", json.dumps([{"functionDeclarations": [OURS]}, {"googleSearch": {}}]), True),
        ("t.json", f"// mine\n[{json.dumps(OURS)}, /* more */\n]", False),
        ("t.yaml", YAML, False),
        ("t.yaml", f"```yaml\n{YAML}```\n".replace("\n", "\r"), False),
        ("t.yml", "\ufeff" + YAML.replace("\n", "\r\n"), False),
        (
            "t.json",
            json.dumps(
                [
                    {
                        "type": "function",
                        "function": {"name": "f", "description": "Café", "parameters": SCHEMA, "strict": True},
                    }
                ]
            ),
            True,
        ),
        ("t.json", json.dumps([{"name": "f", "description": "Café", "input_schema": SCHEMA}]), True),
        (
            "t.json",
            json.dumps({"result": {"tools": [{"name": "f", "description": "Café", "inputSchema": SCHEMA}]}}),
            True,
        ),
    ],
)
async def test_declaration_files_in_every_form(toolbox, name, text, noted):
    loaded = await toolbox.load([write(name, text)])
    assert [tool.declaration for tool in loaded.tools] == [OURS]
    assert bool(loaded.notes) == noted
    assert "no code" in (await toolbox.run(0, loaded.tools[0], {}, 1, False)).response["error"]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("t.json", '{"name":\nf}', "line 2"),
        ("t.json", "[" * 100_000, "nests"),
        ("t.json", "[1]", "no declarations"),
        ("t.yaml", "name: f\nname: g", "twice"),
        ("t.yaml", "name: é".encode("cp1252"), "UTF-8"),
        ("t.yaml", "a:\n\tb: c", "not tabs"),
        ("t.yaml", BOMB, "expands"),
        ("t.yaml", "!!python/object/apply:os.getcwd []", "not valid YAML"),
        ("t.py", "import absent_module", "--python"),
        ("t.py", "raise SystemExit(3)", "SystemExit"),
        ("t.txt", "", ".py, .json"),
    ],
    ids=lambda value: str(value)[:12],
)
async def test_a_broken_file_gets_one_message(toolbox, name, text, said):
    with pytest.raises(InputError, match=name) as caught:
        await toolbox.load([write(name, text)])
    assert said in str(caught.value)


async def test_tools_run_in_the_local_environment_which_has_nothing_of_ours(toolbox):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    source = "import importlib.util, sys\ndef where(): return [sys.prefix, bool(importlib.util.find_spec('pydantic'))]"
    (tool,) = (await toolbox.load([write("t.py", source)])).tools
    assert (await toolbox.run(0, tool, {}, 10, False)).response == {"output": [str(Path.cwd() / ".venv"), False]}


async def test_a_reload_keeps_the_last_good_version_even_over_a_crash(toolbox):
    write("helper.py", "VALUE = 1")
    source = "import os, helper\ndef a(): return helper.VALUE\ndef crash(): os._exit(1)"
    a, crash = (await toolbox.load([write("t.py", source)])).tools
    write("helper.py", "VALUE = (")
    await toolbox.refresh()
    assert "helper.py, line 1: SyntaxError" in toolbox.problems["t.py"]
    await toolbox.run(0, crash, {}, 10, False)
    assert (await toolbox.run(0, a, {}, 10, False)).response == {"output": 1}
    write("helper.py", "VALUE = 2")
    await toolbox.refresh()
    assert (await toolbox.run(0, a, {}, 10, False)).response == {"output": 2}
    assert not toolbox.problems


@pytest.mark.parametrize(
    ("name", "args", "said"),
    [
        ("get_wether", {}, "Did you mean get_weather?"),
        ("get_weather", {"city": 1}, "city: 1 is not of type 'string'"),
        ("get_weather", {"town": "x"}, "'town' was unexpected"),
        ("get_weather", [], "must be an object"),
    ],
)
def test_a_bad_call_is_answered_in_words(name, args, said):
    assert said in call_problem(name, args, {"get_weather": Tool(declaration())})


def test_a_pattern_that_backtracks_cannot_hang_us():
    assert argument_problem({"properties": {"a": {"pattern": "^(a|aa)+$"}}}, {"a": "a" * 200 + "!"})


def test_a_ref_is_never_fetched(server):
    assert "cannot be checked" in argument_problem({"properties": {"a": {"$ref": f"{server.url}/s.json"}}}, {"a": 1})
    assert not server.seen
