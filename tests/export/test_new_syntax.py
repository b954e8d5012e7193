"""Exports run on tools that use deferred annotations, lazy imports, type aliases and frozendict."""

from pathlib import Path

import nbformat
import pytest

from tests.export.running import assert_tidy, conversation, run_here, without_key
from tests.loopback import answer, calls
from tests.processes import python
from tests.support import cli, write

MODELS = """
import dataclasses
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from datetime import date
@dataclasses.dataclass
class Order:
    day: date
"""
TOOLS = """
from typing import TYPE_CHECKING
lazy from sizes import Size
lazy import not_installed
if TYPE_CHECKING:
    from models import Order
    from not_installed import Missing
READ_ONLY = ["get_years", "get_names", "merge"]
type Many[T] = list[T]
def get_years(orders: Many[Order]) -> Missing: return [order.day.year for order in orders]
def get_names[T: Size](sizes: Many[T]) -> not_installed.Frame: return [size.name for size in sizes]
def merge(rows: Many[frozendict[str, int]]): return frozendict({**row for row in rows})
"""
REPLIES = [
    calls(
        ("get_years", {"orders": [{"day": "2027-01-02"}]}),
        ("get_names", {"sizes": ["s"]}),
        ("merge", {"rows": [{"a": 1}, {"b": 2}]}),
    ),
    answer(),
]


@pytest.fixture(params=["", "from __future__ import annotations"], ids=["deferred", "strings"])
async def engine(request, server, make_engine):
    write("models.py", request.param + MODELS)
    write("sizes.py", "import enum\nclass Size(enum.Enum):\n    SMALL = 's'")
    engine = await make_engine(request.param + TOOLS, stream=False)
    server.play(*REPLIES)
    engine.loop.prompt("Go")
    await engine.loop.finish()
    results = [part["functionResponse"]["response"] for part in server.seen[-1].body["contents"][-1]["parts"]]
    assert results == [{"output": [2027]}, {"output": ["SMALL"]}, {"a": 1, "b": 2}]
    return engine


async def test_the_script_and_the_notebook_send_what_the_session_sent(engine, server):
    expected = conversation(server)
    engine.export("python", Path("loop.py"))
    assert_tidy("loop.py")
    cells = nbformat.reads(engine.export("notebook").text, 4).cells
    write("kernel.py", "\n".join(cell.source for cell in cells if cell.cell_type == "code"))
    for file in ("loop.py", "kernel.py"):
        server.play(*REPLIES)
        run_here(file, in_a_loop=file == "kernel.py")
        assert conversation(server) == expected


async def test_the_exported_test_passes_until_an_alias_changes(engine):
    engine.export("pytest", Path("test_loop.py"))
    variables = without_key() | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    process = python("-m", "pytest", "-q", "test_loop.py", env=variables)
    assert process.returncode == 0, process.stdout
    write("my_tools.py", Path("my_tools.py").read_text().replace("= list[T]", "= dict[str, T]"))
    assert (
        "FAILED test_loop.py::test_the_request_is_as_recorded"
        in python("-m", "pytest", "-q", "test_loop.py", env=variables).stdout
    )


@pytest.mark.parametrize("import_line", ["from decimal import Decimal", "lazy from decimal import Decimal"])
def test_a_cached_tool_gets_converted_arguments(import_line):
    source = f"""import functools
{import_line}
READ_ONLY = ["double"]
@functools.cache
def double(amount: Decimal):
    "Doubles."
    return repr(amount * 2)
"""
    call = '{"name": "double", "args": {"amount": "2"}}'
    cli("run", "Go", "--offline", "--tools", write("cached.py", source), "--inject", call, "--save=s.jsonl")
    cli("export", "s.jsonl", "-o", "loop.py")
    assert "Decimal('4')" in python("loop.py", "--offline").stdout
