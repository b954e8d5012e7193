"""Modules, packages and the objects in them."""

import json
from pathlib import Path

import pytest

from playground.errors import InputError
from tests.support import write

PACKAGE = {
    "shop/__init__.py": "",
    "shop/types.py": "PRICE = 7",
    "shop/tools.py": "from .types import PRICE\ndef price(n: int): return n * PRICE\ndef main(): ...",
}


@pytest.mark.parametrize("layout", ["", "src/"])
@pytest.mark.parametrize("has_init", [True, False])
@pytest.mark.parametrize("spec", ["shop.tools", "shop.tools:price", "{}shop/tools.py", "{}shop/tools.py:price"])
async def test_a_package_loads_however_it_is_laid_out_and_named(toolbox, layout, has_init, spec):
    for name, text in PACKAGE.items():
        if has_init or "__init__" not in name:
            write(layout + name, text)
    (tool,) = (await toolbox.load([spec.format(layout)])).tools
    assert str(Path.cwd()) not in tool.source
    assert (await toolbox.run(0, tool, {"n": 2}, 10, False)).response == {"output": 14}


OBJECTS = """
import functools
from os.path import join

class Base:
    def inherited(self): ...

class Till(Base):
    def __init__(self): self.total = 0
    def add(self, amount: int): self.total += amount; return self.total
    def _hidden(self): ...
    @property
    def broken(self): raise RuntimeError

def lookup(db, key: str): return db[key]
def ring(amount: int): return -amount

till = Till()
listed = [till.add, functools.partial(lookup, {"a": 1})]
by_name = {"renamed": ring}
written = {"name": "ring", "description": "By hand.", "parameters": {"type": "OBJECT"}}
config = {"tools": [{"function_declarations": [written, {"name": "bare"}]}], "system_instruction": "Sell.", "top_k": 3}
number = 3
"""


@pytest.mark.parametrize(
    ("member", "names", "args", "result"),
    [
        ("till", ["inherited", "add"], {}, None),
        ("till.add", ["add"], {"amount": 2}, 2),
        ("listed", ["add", "lookup"], {"amount": 3}, 3),
        ("by_name", ["renamed"], {"amount": 3}, -3),
        ("written", ["ring"], {"amount": 4}, -4),
        ("config", ["ring", "bare"], {"amount": 5}, -5),
    ],
)
async def test_each_kind_of_object(toolbox, member, names, args, result):
    tools = (await toolbox.load([write("t.py", OBJECTS) + f":{member}"])).tools
    assert [tool.name for tool in tools] == names
    assert (await toolbox.run(0, tools[0], args, 10, False)).response == {"output": result}


CONFIG = '''
from google.genai import types

def helper(x: int): ...
def find(order: int) -> dict:
    """Finds it.

    Args:
        order: Its number.
    """
    return {"order": order}

declared = types.Tool(function_declarations=[types.FunctionDeclaration(name="helper", description="By hand.")])
config = types.GenerateContentConfig(
    tools=[find, declared, types.Tool(google_search=types.GoogleSearch())],
    system_instruction=["Be kind.", types.Part(text="Be brief.")],
    temperature=0,
    top_p=0.5,
    thinking_config=types.ThinkingConfig(thinking_level="low"),
    tool_config={"function_calling_config": {"mode": "ANY", "allowed_function_names": ["find"]}},
    http_options={"headers": {"x-secret": "not-for-sessions"}},
)
'''


async def test_a_config_gives_the_sdks_own_declarations_and_its_settings(toolbox):
    loaded = await toolbox.load([write("t.py", CONFIG)])
    find, helper = loaded.tools
    assert find.description.endswith("order: Its number.")
    assert (helper.description, helper.function) == (
        "By hand.",
        "helper",
    )
    assert loaded.offers["t.py"].settings == {
        "system": "Be kind.\nBe brief.",
        "temperature": 0,
        "thinking": "low",
        "mode": "ANY",
        "allowed": ["find"],
        "builtins": ["google_search"],
        "extra": {"generationConfig.topP": 0.5},
    }


MODELS = """
from __future__ import annotations
from typing import Annotated, Generic, Literal, NotRequired, TypedDict, TypeVar
import datetime
T = TypeVar("T")
class Card(TypedDict):
    number: str
    note: Annotated[NotRequired[str], "Any remark."]
class Voucher(TypedDict):
    expires: datetime.date
class Page(TypedDict, Generic[T]):
    items: list[T]
Payment = Card | Voucher
"""
HINTED = """
from __future__ import annotations
from typing import TYPE_CHECKING, Annotated
from pydantic import Field
if TYPE_CHECKING:
    from .models import Card, Page, Payment
def pay(how: Payment, page: Page[int], card: Annotated[Card, Field(description="A spare.")] | None = None):
    return type(how["expires"]).__name__
"""


async def test_types_from_another_module(toolbox):
    write("shop/__init__.py", ""), write("shop/models.py", MODELS), write("shop/pay.py", HINTED)
    (tool,) = (await toolbox.load(["shop.pay"])).tools
    how, page, card = tool.schema["properties"].values()
    assert [each["required"] for each in how["anyOf"]] == [["number"], ["expires"]]
    assert page["properties"]["items"]["items"] == {"type": "integer"}
    assert card["anyOf"][0]["description"] == "A spare."
    assert "number" in card["anyOf"][0]["properties"]
    args = {"how": {"expires": "2027-01-01"}, "page": {"items": []}}
    assert (await toolbox.run(0, tool, args, 10, False)).response == {"output": "date"}


@pytest.mark.parametrize(
    ("spec", "source", "said"),
    [
        ("shop.absent", "", ["no module shop.absent", "src folder"]),
        ("shop.agent:confg", "config = [len]", ["no function or object confg", "Did you mean config?"]),
        ("shop.agent:n", "n = 3", ["n is a int", "Name an agent"]),
        ("shop.agent:Till", "class Till: ...", ["is a class", "instance"]),
        ("shop.agent", "\nfrom . import broken", ["shop/broken.py, line 3: ZeroDivisionError"]),
        ("shop.agent", "\nimport llama_index", ["shop/agent.py, line 2", "Install llama-index-core", "--python"]),
        ("shop.agent", "raise ValueError('No API key was provided')", ["line 1", "put the key in .env"]),
        ("shop.agent", "import os\nos.environ['SHOP_URL']", ["line 2", "put it in .env"]),
        ("shop.agent", "input('Ask: ')", ["line 1", "__main__"]),
        ("shop.agent", "def main(): ...", ["found no tools"]),
    ],
)
async def test_what_does_not_load_says_where_and_what_to_do(toolbox, spec, source, said):
    write("shop/__init__.py", ""), write("shop/agent.py", source), write("shop/broken.py", "\n\n1 / 0")
    with pytest.raises(InputError) as caught:
        await toolbox.load([spec])
    assert all(text in str(caught.value) for text in said), caught.value


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("from kit import book\ndef answer(prompt: str): return dict(tools=[book])\ndef pay(): ...", ["book"]),
        ("class Shop:\n    def sell(self): ...\nshop = Shop()", ["sell"]),
        ("from kit import book\nCONFIG = {'tools': [book], 'system_instruction': 'Hi.'}\ndef helper(): ...", ["book"]),
    ],
)
async def test_what_a_module_gives_when_no_object_is_named(toolbox, source, names):
    write("kit.py", "def book(): ...")
    assert [tool.name for tool in (await toolbox.load([write("t.py", source)])).tools] == names


async def test_an_edit_of_the_same_length_in_the_same_second_is_seen(toolbox):
    write("helper.py", "TEXT = 'old'")
    await toolbox.load([write("t.py", "import helper\ndef f(): ...\nf.__doc__ = helper.TEXT")])
    write("helper.py", "TEXT = 'new'")
    await toolbox.refresh()
    assert toolbox.offers["t.py"].tools[0].description == "new"


async def test_code_that_cannot_be_imported_twice_reloads_in_a_new_process(toolbox):
    source = "import sys\nassert not hasattr(sys, 'table')\nsys.table = 1\ndef f(): return {}"
    (tool,) = (await toolbox.load([write("t.py", source.format(1))])).tools
    write("t.py", source.format(22))
    await toolbox.refresh()
    assert json.dumps((await toolbox.run(0, tool, {}, 10, False)).response) == '{"output": 22}'
