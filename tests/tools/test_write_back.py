import ast
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playground.errors import InputError
from playground.host.files import read_data
from playground.tools.source_edits import Rewrite, plan_edits
from playground.tools.write_back import rewritings
from tests.support import write

SOURCE = '''# -*- coding: latin-1 -*-
class Café:   # odd   spacing
\t@staticmethod
\tdef order(size: int):
\t\t"""Order a
\t\tcoffee.

\t\tArgs:
\t\t    size:   In ml.
\t\t"""
\t\treturn "Order a drink."'''


HOSTILE = "Better \"\"\" \\ ''' $(x) é\n# more: {1}"


@pytest.fixture
def plan(toolbox):
    async def plan(spec, **descriptions):
        tools = {tool.name: tool for tool in (await toolbox.load([spec])).tools}
        rewrites = [
            Rewrite(tools[name], toolbox.place_of(tools[name]), tools[name].description, new)
            for name, new in descriptions.items()
        ]
        return await plan_edits(rewrites, toolbox, tools.values())

    return plan


@pytest.fixture
def rewrite(plan):
    async def rewrite(spec, **descriptions):
        for edit in await plan(spec, **descriptions):
            edit.write()

    return rewrite


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_only_the_description_changes(rewrite, newline):
    write("t.py", SOURCE.replace("\n", newline).encode("latin-1"))
    await rewrite("t.py:Café.order", order="Brew it.\nThen pour.")
    expected = SOURCE.replace("Order a\n\t\tcoffee.", "Brew it.\n\t\tThen pour.")
    assert Path("t.py").read_bytes() == expected.replace("\n", newline).encode("latin-1")


DECLARED = "def f(): {docstring}\nTOOLS = [{{'name': 'f', 'description': {description}}}]\n"


@pytest.mark.parametrize(
    "template",
    [
        'LABELS = {"Old.": "tide"}\ndef f():\n    "@"\n',
        'TITLE = "Old."\ndef f(label="Old."):\n    "@"\n    return "Old."\n',
        DECLARED.format(docstring='"Old."', description='"@"'),
        'TEXT = "@"\n\n\n\nNEARER = "Old."\n' + DECLARED.format(docstring="...", description="TEXT"),
        'import time\ndef f(é: int): "@"\nconfig = {"tools": [f], "system_instruction": f"It is {time.time_ns()}."}',
    ],
)
async def test_only_the_place_that_the_description_came_from_changes(rewrite, template):
    await rewrite(write("t.py", template.replace("@", "Old.")), f="New.")
    assert Path("t.py").read_text() == template.replace("@", "New.")


async def test_a_description_that_another_module_holds_is_changed_there(rewrite):
    write("texts.py", 'TEXT = "Old."')
    source = "from texts import TEXT\n" + DECLARED.format(docstring='"Old."', description="TEXT")
    await rewrite(write("t.py", source), f="New.")
    assert Path("texts.py").read_text() == 'TEXT = "New."'
    assert Path("t.py").read_text() == source


async def test_several_descriptions_in_one_file(rewrite):
    await rewrite(write("t.py", '\ufeffdef f():\n    return 1\ndef g():\n    "Old."'), f="One.\nTwo.", g="New.")
    assert Path("t.py").read_text() == '\ufeffdef f():\n    """One.\n    Two."""\n    return 1\ndef g():\n    "New."'


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        (
            "t.py",
            'T = "Old."\nTOOLS = [{"name": n, "description": T} for n in "fg"]',
            "also change the description of g",
        ),
        (
            "t.py",
            'def f(): "Old."\nconfig = {"tools": [f], "system_instruction": f.__doc__}',
            "also change the setting system",
        ),
        ("t.py", 'L = {"Old.": "f"}\nTOOLS = [{"name": n, "description": d} for d, n in L.items()]', "not one piece"),
        ("t.py", DECLARED.format(docstring='"Old."', description='"Ol" + "d."'), "not one piece"),
        ("t.py", 'T = "Old."\nL = {T: 1}\n' + DECLARED.format(docstring="...", description="T"), "the constant T"),
        ("t.yaml", "- &a {name: f, description: Old.}\n- {<<: *a, name: g}", "other parts of the file share"),
    ],
)
async def test_an_edit_that_would_change_more_or_nothing_is_refused(rewrite, name, text, problem):
    with pytest.raises(InputError, match=problem):
        await rewrite(write(name, text), f="New.")
    assert Path(name).read_text() == text


async def test_a_description_that_has_changed_in_another_module_is_left_alone(toolbox):
    write("texts.py", 'TEXT = "Theirs."')
    source = "from texts import TEXT\n" + DECLARED.format(docstring="...", description="TEXT")
    (tool,) = (await toolbox.load([write("t.py", source)])).tools
    with pytest.raises(InputError, match="no longer the one"):
        await plan_edits([Rewrite(tool, toolbox.place_of(tool), "Old.", "New.")], toolbox, [tool])


@given(st.text("\"'\\\n\r\x00 a{}#", min_size=1).filter(str.strip), st.sampled_from(['"""', "'''", "'", 'r"""']))
def test_no_text_can_break_out_of_the_docstring(text, opening):
    (source,) = rewritings(f"def f():\n    {opening}Old.{opening.lstrip('r')}\n    return 1\n", 1, "Old.", text)
    (function,) = ast.parse(source).body
    assert len(function.body) == 2
    assert ast.get_docstring(function).split() == text.split()


async def test_a_file_that_changed_meanwhile_is_left_alone(plan):
    (edit,) = await plan(write("t.py", "def f(): 'Old.'"), f="New.")
    write("t.py", "def f(): 'Theirs.'")
    with pytest.raises(InputError, match="has changed"):
        edit.write()
    assert Path("t.py").read_text() == "def f(): 'Theirs.'"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "t.json",
            '\ufeff// mine\r\n[{"name": "a", "description": "Poor."},\r\n\t{"name": "rain", "description": ',
            ",},]",
        ),
        ("t.yaml", "# é\n- name: rain\n  description: ", "  # short\n- {name: b, description: Poor.}\n"),
    ],
)
async def test_a_description_goes_into_a_data_file_and_no_other_byte_changes(rewrite, name, before, after):
    await rewrite(write(name, f'{before}"Poor."{after}'.encode()), rain=HOSTILE)
    text = Path(name).read_bytes().decode()
    assert text.startswith(before)
    assert text.endswith(after)
    assert {"name": "rain", "description": HOSTILE} in read_data(Path(name))


@pytest.mark.parametrize("description", ["  description: >\n    Very\n    poor.\n\n", ""])
async def test_a_block_of_text_or_a_missing_description_in_yaml(rewrite, description):
    await rewrite(write("t.yaml", f"- name: rain\n{description}  x: 1\n"), rain=HOSTILE)
    assert read_data(Path("t.yaml")) == [{"name": "rain", "description": HOSTILE, "x": 1}]


async def test_a_description_is_written_through_lazy_imports_and_frozendicts(rewrite):
    declarations = """
type Many[T] = list[T]
banner = t"Order a drink."
merged = {**row for row in [{}]}
TOOLS = [frozendict(name="order", description="Order a drink.", parameters=frozendict(type="object"))]
"""
    write("declarations.py", declarations)
    await rewrite(write("t.py", "lazy from declarations import TOOLS"), order="Brew it.")
    assert Path("declarations.py").read_text() == declarations.replace('n="Order a drink."', 'n="Brew it."')


async def test_the_docstring_of_a_generic_function_is_written_back(rewrite):
    source = 'def first[\n    T = int,\n](items: list[T]) -> Missing:\n    """Old."""\n    return t"{items}"\n'
    await rewrite(write("t.py", source), first="New.")
    assert Path("t.py").read_text() == source.replace("Old.", "New.")


def test_the_text_of_a_template_string_is_not_a_description():
    assert list(rewritings('greeting = t"Hello{name}"', 0, "Hello", "Bye")) == []
