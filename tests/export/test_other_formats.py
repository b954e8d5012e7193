"""The exported test, the notebook, curl and the reports."""

import json
import os
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import nbformat
import pytest
from markdown_it import MarkdownIt

from playground.core.steps import Declare, Tool
from playground.inputs.exchanges import import_text
from tests.export.running import BACKENDS, REPLIES, TOOLS, assert_tidy, conversation, eventful, run_here, without_key
from tests.loopback import answer, calls, error
from tests.processes import python
from tests.support import KEY, declaration, write

SHOP = '''
import enum
READ_ONLY = ["find_order", "rate"]
paid = []
class Speed(enum.Enum):
    FAST = "fast"
def refund(order_id: int, speed: Speed):
    """Pay back an order."""
    paid.append(open("refunded", "w").close())
def find_order(order_id: int):
    """Look up an order.

    Args:
        order_id: The number on the receipt.
    """
    return {"refunds": len(paid)}
def rate(): return 20
'''
TURNS = [calls(("refund", {"order_id": 1, "speed": "fast"})), calls(("find_order", {"order_id": 1}), ("rate", {}))]


def run_pytest(**variables):
    bare = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    base = os.environ if "GEMINI_LIVE" in variables else without_key()
    return python("-m", "pytest", "-q", "tests/test_loop.py", env=base | bare | variables).stdout


@pytest.fixture
async def shop(server, make_engine, request):
    engine = await make_engine(SHOP, **getattr(request, "param", {}))
    server.play(*TURNS)
    engine.loop.prompt("Refund order 1")
    await engine.loop.finish()
    Path("refunded").unlink()
    return engine


async def test_the_test_runs_no_write_and_shows_what_changed(shop):
    text = shop.export("pytest", Path("tests/test_loop.py")).text
    assert len(text.splitlines()) <= 80
    assert Path("tests/test_loop.recording.json").exists()
    assert_tidy("tests/test_loop.py")
    assert "2 passed, 3 skipped" in run_pytest()
    assert not Path("refunded").exists()
    changed = SHOP.replace("Pay back", "Cancel").replace('"fast"', '"quick"').replace("return 20", "return 21")
    write("my_tools.py", changed)
    output = run_pytest()
    assert "2 failed" in output
    assert "refund: [-Pay back-] {+Cancel+} an order." in output
    assert "quick" in output


@pytest.mark.parametrize("shop", [{}, {"api": "interactions"}, {"api": "openai"}], indirect=True, ids=str)
async def test_live_it_asks_with_todays_declarations(shop, server):
    write("tests/test_loop.py", shop.export("pytest").text.replace("Path(__file__).parent", "Path.cwd()"))
    write("my_tools.py", SHOP.replace("on the receipt", "in the email"))
    server.play(*TURNS)
    assert "1 failed, 4 passed" in run_pytest(GEMINI_LIVE="1", RUN_WRITES="1")
    assert len(server.seen) == 3
    assert all(b"in the email" in each.raw and b"receipt" not in each.raw for each in server.seen)


async def test_a_plain_notebook_is_short_and_reads_without_being_run(shop):
    notebook = nbformat.reads(shop.export("notebook").text, 4)
    nbformat.validate(notebook)
    *setup, asking = (cell for cell in notebook.cells if cell.cell_type == "code")
    assert sum(len(cell.source.splitlines()) for cell in setup) <= 95
    assert "Refund order 1" in asking.source
    assert asking.outputs[0].text.endswith("-> {'output': 20}\nmodel: Done.\n")


@pytest.mark.parametrize("options", BACKENDS[::2], ids=str)
async def test_the_notebook_runs_top_to_bottom_and_prints_what_it_was_saved_with(
    server, make_engine, options, capsys, monkeypatch
):
    engine = await make_engine(TOOLS, **options)
    await eventful(engine, server)
    sent = conversation(server, streaming=False)
    cells = [cell for cell in nbformat.reads(engine.export("notebook").text, 4).cells if cell.cell_type == "code"]
    write("kernel.py", "\n".join(cell.source for cell in cells))
    server.play(*REPLIES)
    run_here("kernel.py", in_a_loop=True)  # as a kernel would
    assert conversation(server, streaming=False) == sent
    monkeypatch.delenv("GEMINI_API_KEY")
    capsys.readouterr()
    run_here("kernel.py")
    assert capsys.readouterr().out.endswith(cells[-1].outputs[0].text)


@pytest.mark.parametrize("options", BACKENDS[::2], ids=str)
async def test_curl_sends_the_exact_request_and_json_loads_again(server, make_engine, options):
    engine = await make_engine(TOOLS, **options)
    await eventful(engine, server)
    last, script = server.seen[-1], engine.export("curl").text
    subprocess.run(["sh", "-c", script], check=True, capture_output=True)
    again = server.seen[-1]
    assert again is not last
    assert (again.path, again.body) == (last.path, last.body)
    assert KEY in str(again.headers)
    assert KEY not in script
    assert not Path("pwned").exists()
    assert import_text(script)[0].request.body == last.body
    assert json.loads(engine.export("json").text) == [tool.declaration for tool in engine.state.tools.values()]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.seen, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.seen |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("form", ["markdown", "html"])
async def test_a_report_shows_the_smallest_faulty_request_and_text_stays_text(server, make_engine, form):
    markup = f"````\n</details></pre><script>x</script> ![i](http://127.0.0.1:9/i) <img src=x onerror=y> {KEY}"
    engine = await make_engine(SHOP, system=markup)
    server.play(
        answer(markup),
        error(400, f"tools[0].function_declarations[3].parameters.properties[ids].items: missing field. {markup}"),
    )
    engine.loop.prompt(markup)
    await engine.loop.finish()
    faulty = {
        "name": "tag",
        "description": markup,
        "parameters": {"type": "object", "properties": {"ids": {"type": "array"}}},
    }
    engine.session.append(Declare((Tool(faulty), Tool(declaration(markup[:40]), enabled=False))))
    engine.loop.prompt("Tag it")
    await engine.loop.finish()
    text = engine.export(form).text
    page = Tags(MarkdownIt().render(text) if form == "markdown" else text)
    assert not page.seen & {"script", "img", "a", "link", "src", "href", "onerror"}
    assert KEY not in text
    assert "<script>x</script>" in page.text
    assert "google-genai" in page.text
    smallest = page.text.partition("The smallest request")[2].partition("Settings")[0]
    assert "Tag it" in smallest
    assert '"tag"' in smallest
    assert "find_order" not in smallest
    assert "systemInstruction" not in smallest
