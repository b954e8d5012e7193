import nbclient
import nbformat
import pytest

import playground
from tests.loopback import answer, calls
from tests.processes import fresh_python
from tests.support import LOOPBACK_ONLY, ROOT, write

SHOP = '''
from google import genai
from google.genai import types

# Made on import, for a closed port: the fixture must take it over.
early = genai.Client(api_key="dummy", http_options={"base_url": "http://127.0.0.1:9"})

def refund(order_id: int) -> str:
    """Pay an order back."""
    return "paid"

def ask(prompt, client=None):
    client, config = client or genai.Client(), types.GenerateContentConfig(tools=[refund])
    return client.models.generate_content(model="gemini-3.8-flash", contents=prompt, config=config).text
'''
TESTS = """
import httpx2, os, pytest, shop

def test_refund(gemini_replay):
    gemini = gemini_replay("bug.jsonl")
    assert "refunded" in shop.ask("Refund order 1042") == shop.ask("Refund order 1042", shop.early)
    with pytest.raises(Exception, match="no recorded reply"):
        shop.ask("Something else")
    assert "no recorded reply" in gemini.refusals.pop()
    counted = httpx2.post("https://generativelanguage.googleapis.com/v1beta/models/m:countTokens", json={})
    assert counted.headers["x-playground"] == "estimated"

def test_afterwards():
    assert "GEMINI_API_KEY" not in os.environ
"""


OWN_MODULE = """
import playground as early

def test_the_projects_module_keeps_its_name():
    import playground
    assert playground is early and playground.SWINGS == 2
"""


@pytest.mark.parametrize("has_own_module", [False, True])
def test_the_fixture_gives_a_program_the_recorded_replies(server, monkeypatch, has_own_module):
    write("shop.py", SHOP), write("test_shop.py", LOOPBACK_ONLY + TESTS + OWN_MODULE * has_own_module)
    server.play(calls(("refund", {"order_id": 1042})), answer("It is refunded."))
    with playground.start(tools="shop.py:refund") as session:
        session.run("Refund order 1042").save("bug.jsonl")
    monkeypatch.delenv("GEMINI_API_KEY")
    if has_own_module:
        write("playground.py", "SWINGS = 2")
    done = fresh_python("-m", "pytest", "-q", "-p", "no:hypothesispytest", "test_shop.py")
    assert f"{2 + has_own_module} passed" in done.stdout, done.stdout
    assert len(server.seen) == 2


def test_the_example_notebook_runs_on_a_real_kernel():
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=60, resources={"metadata": {"path": "."}}).execute()
    pages = [
        output["data"].get("text/html", "")
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if "data" in output
    ]
    assert any("refund" in page and "simulated" in page for page in pages)
    assert any("mode-none" in page for page in pages)
