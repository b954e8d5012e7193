"""A project that uses `lazy import` or `frozendict` gives the same tools as one that does not."""

import re
from pathlib import Path

import pytest

from playground.errors import InputError
from playground.tools.toolbox import Toolbox
from tests.support import write

PACKAGE = "store/__init__.py"
SHOP = '''
import dataclasses
@dataclasses.dataclass
class Order:
    count: int
def price(order: Order):
    """Price an order."""
    return order.count * 7
TOOLS = [price]
HANDLERS = {"price": price}
READ_ONLY = ["price"]
config = {"tools": [price], "system_instruction": open("prompt.md").read()}
'''
DECLARATION = '{"name": "price", "description": "By hand.", "parameters": {"type": "object"}}'
REQUEST = "\ndef main(client): client.models.generate_content(model='gemini-3.8-flash', config={})"
PROGRAMS = {
    "package exports": "from .shop import price",
    "list of tools": "from .shop import TOOLS",
    "config": "from .shop import config",
    "READ_ONLY": "from .shop import READ_ONLY, TOOLS",
    "agent module": "from . import shop as agent",
    "annotation": "from .shop import Order\ndef price(order: Order): return order.count * 7",
    "string annotation": "import store.shop\ndef price(order: 'store.shop.Order'): return order.count * 7",
    "function of a declaration": f"from .shop import price\nDECLARED = [{DECLARATION}]",
    "function of a bare declaration": "from .shop import price\nDECLARED = [{'name': 'price', 'description': 'x'}]",
    "dispatch table": f"from .shop import HANDLERS\nDECLARED = [{DECLARATION}]",
    "module of a declaration": f"from . import shop\nDECLARED = [{DECLARATION}]",
    "request": "from .shop import config" + REQUEST.format("config"),
    "submodule in a request": "import store.shop" + REQUEST.format("store.shop.config"),
    "SDK config": "from google.genai import types\nfrom .shop import price"
    + REQUEST.format("types.GenerateContentConfig(tools=[price], temperature=0.5)"),
    "SDK dict config": "from google import genai\nfrom .shop import price" + REQUEST.format("{'tools': [price]}"),
}


def make_lazy(source):
    return re.sub(r"^(?=from |import )", "lazy ", source, flags=re.MULTILINE)


def write_project(source):
    write("prompt.md", "Sell.")
    write("store/shop.py", SHOP)
    write(PACKAGE, source)


async def describe_project(source, spec=PACKAGE):
    write_project(source)
    async with Toolbox() as toolbox:
        loaded = await toolbox.load([spec])
        (offer,), (tool,) = loaded.offers.values(), loaded.tools
        assert (await toolbox.run(0, tool, {"order": {"count": 2}}, 10, False)).response == {"output": 14}
        return tool, offer.settings, offer.differences, loaded.notes


@pytest.mark.parametrize("name", PROGRAMS)
async def test_lazy_imports_give_what_eager_imports_give(name):
    assert await describe_project(make_lazy(PROGRAMS[name])) == await describe_project(PROGRAMS[name])


async def test_a_lazily_imported_object_can_be_named():
    _, settings, _, _ = await describe_project("lazy from .shop import config", "store:config")
    assert settings["system"] == "Sell."


@pytest.mark.parametrize(
    "source",
    [
        "config = dict(tools=[price], system_instruction='Sell.')",
        "TOOLS = dict(price=price)\nREAD_ONLY = dict(price=True, other=False)",
        "DECLARED = [dict(name='price', parameters=dict(type='object', properties=dict(order=dict(type='object'))))]",
        f"del price\nfrom .shop import HANDLERS as _all\n_TABLE = dict(_all)\nDECLARED = [dict({DECLARATION})]",
        REQUEST.format("dict(tools=[price], temperature=0.5)"),
        REQUEST.format("dict({'tools': [price], 'temperature': client.temperature}, seed=1)"),
    ],
)
async def test_a_frozendict_gives_what_a_dict_gives(source):
    source = f"from .shop import price\n{source}"
    assert await describe_project(source.replace("dict(", "frozendict(")) == await describe_project(source)


async def test_unused_lazy_imports_are_not_run(toolbox):
    write("heavy.py", "open('heavy_was_imported', 'w').close()\nclass Frame: ...")
    source = """
lazy import not_installed
lazy from not_installed import root_agent, agent
lazy from heavy import Frame
def count(rows: int) -> Frame: return rows
"""
    loaded = await toolbox.load([write("t.py", source)])
    assert ([tool.name for tool in loaded.tools], loaded.notes) == (["count"], [])
    assert not Path("heavy_was_imported").exists()


async def test_a_package_skips_installed_libraries_and_reports_its_own_broken_module(toolbox):
    write("site-packages/heavy.py", "open('heavy_was_imported', 'w').close()")
    write("store/broken.py", "raise SystemExit('no key')")
    imports = "import heavy\nimport not_installed\nfrom .broken import refund\nfrom .shop import price"
    write_project(f"import sys; sys.path.append('site-packages')\n{make_lazy(imports)}")
    loaded = await toolbox.load([PACKAGE])
    assert [tool.name for tool in loaded.tools] == ["price"]
    assert loaded.notes == [f"{PACKAGE}: the lazy import of refund failed: store/broken.py, line 1: SystemExit: no key"]
    assert not Path("heavy_was_imported").exists()


@pytest.mark.parametrize("name", ["config", "request", "submodule in a request"])
async def test_saving_a_lazily_imported_file_reloads_the_tools(toolbox, name):
    write_project(make_lazy(PROGRAMS[name]))
    (source,) = (await toolbox.load([PACKAGE])).offers
    write("store/shop.py", SHOP.replace("Price an order", "Quote it"))
    await toolbox.refresh()
    assert toolbox.offers[source].tools[0].description == "Quote it."
    write("prompt.md", "Sell more.")
    await toolbox.refresh()
    assert toolbox.offers[source].settings["system"] == "Sell more."
    write("store/shop.py", "def price(:")
    with pytest.raises(InputError, match=r"store/shop\.py, line 1: SyntaxError"):
        await toolbox.read(source)
    assert toolbox.offers[source].tools[0].description == "Quote it."


async def test_a_module_that_a_call_imports_lazily_is_reloaded(toolbox):
    write("rates.py", "RATE = 1")
    (tool,) = (await toolbox.load([write("t.py", "lazy import rates\ndef get_rate(): return rates.RATE")])).tools
    assert (await toolbox.run(0, tool, {}, 10, False)).response == {"output": 1}
    write("rates.py", "RATE = 20")
    await toolbox.refresh()
    assert (await toolbox.run(0, tool, {}, 10, False)).response == {"output": 20}


async def test_a_lazy_relative_import_works_without_an_init_file(toolbox):
    write("store/rates.py", "RATE = 3")
    file = write("store/tools.py", "lazy from .rates import RATE\ndef get_rate(): return RATE")
    (tool,) = (await toolbox.load([file])).tools
    assert (await toolbox.run(0, tool, {}, 10, False)).response == {"output": 3}


async def test_a_capture_pattern_hides_the_global_of_its_name(toolbox):
    source = """
def price(): ...
model = "gemini-3.8-flash"
def main(client, options):
    match options:
        case {"model": model}: client.models.generate_content(model=model, config={"tools": [price]})
"""
    (offer,) = (await toolbox.load([write("t.py", source)])).offers.values()
    assert "model" not in offer.settings
    assert [difference.setting for difference in offer.differences] == ["model"]
