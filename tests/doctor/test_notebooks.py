"""The doctor reads a notebook's code cells as one program, and the errors in its outputs as logs."""

import json
from pathlib import Path

import pytest

import playground
from tests.support import SHARED, cli, cli_json, needs_shared, write

SETUP = "from google import genai\nclient = genai.Client()\n"
FAULTY = 'prompt = "Hi"\nreply = await client.aio.models.generate_content(model="gemini-3.8-flash", content=prompt)\n'
SOUND = FAULTY.replace("content=", "contents=")
PROSE = "If `allowed_function_names` is not set, the model must choose from all tools.\n"
SERVER_ERROR = "400 INVALID_ARGUMENT. Function call is missing a thought_signature in functionCall parts."


def build_cell(source, *outputs, cell_type="code"):
    return {"cell_type": cell_type, "metadata": {}, "outputs": outputs, "source": source.splitlines(keepends=True)}


def write_notebook(*cells, name="demo.ipynb", **metadata):
    return write(name, json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4}, indent=1))


def list_findings(path):
    return [(found.cause, found.cell, found.cell_line) for found in playground.diagnose(Path(path))]


def test_a_finding_names_its_cell_in_text_json_and_sarif():
    write_notebook(build_cell(PROSE, cell_type="markdown"), build_cell(SETUP), build_cell(""), build_cell(FAULTY))
    assert "unknown-field · demo.ipynb, cell 4, line 2" in cli("doctor", "demo.ipynb", status=1).stdout
    (finding,) = cli_json("doctor", ".", "--sarif", "out.sarif", status=1)["findings"]
    assert [finding[key] for key in ("file", "cell", "cell_line")] == ["demo.ipynb", 4, 2]
    assert "content=prompt" in Path("demo.ipynb").read_text().split("\n")[finding["line"] - 1]
    (result,) = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": finding["line"]}
    assert result["message"]["text"].startswith("In cell 4, line 2: ")
    assert "cell 4, line 2" in cli("doctor", "-", stdin=Path("demo.ipynb").read_text(), status=1).stdout


@pytest.mark.parametrize(
    "prefix",
    [
        "%pip install -qU 'google-genai>=1.0'\n",
        "!pip install \\\n    google-genai\n",
        "pip install google-genai\n",
        "%%time\n",
        "# @title Set up\n%%capture\n!echo don't\n",
        "files = !ls\nclient.models?\n",
        "if ready:\n    !ls\n    %cd ..\n",
        "%time total = (7\n    % 2)\n",
        'text = """\n!important\n%s\n"""\n%env A=1\n',
    ],
)
def test_ipython_syntax_hides_no_code(prefix):
    write_notebook(build_cell(SETUP), build_cell("%%bash\nfor f in *; do (\n"), build_cell(prefix + FAULTY))
    assert list_findings("demo.ipynb") == [("unknown-field", 3, prefix.count("\n") + 2)]


def test_a_cell_that_cannot_be_parsed_is_named_and_costs_no_other_cell():
    write_notebook(build_cell(SETUP), build_cell('a = 1\nb = """open\n'), build_cell(FAULTY))
    assert list_findings("demo.ipynb") == [("unknown-field", 3, 2), ("not-checked", 2, 2)]


def test_a_notebook_is_read_however_it_was_saved():
    cells = [build_cell(SETUP), build_cell("") | {"source": FAULTY.replace("\n", "\r\n")}]
    write("demo.ipynb", json.dumps({"nbformat": 4, "cells": cells}).encode("utf-8-sig"))
    assert list_findings("demo.ipynb") == [("unknown-field", 2, 2)]


def test_a_typescript_kernel_is_parsed_as_typescript():
    source = "const reply = await ai.models.generateContent({ contents, config: { systemInstructions: 'Hi' } });"
    write_notebook(build_cell(source), kernelspec={"language": "typescript"})
    assert list_findings("demo.ipynb") == [("unknown-field", 1, 1)]


def test_markdown_and_ordinary_output_draw_no_finding():
    printed = {"output_type": "stream", "name": "stdout", "text": [PROSE]}
    unrelated = {"output_type": "error", "ename": "NameError", "evalue": "name 'x' is not defined", "traceback": []}
    cells = build_cell(SERVER_ERROR, cell_type="markdown"), build_cell(SETUP), build_cell(SOUND, printed, unrelated)
    assert cli("doctor", write_notebook(*cells)).stdout == "✓ No findings.\n"


@needs_shared
def test_the_shared_markdown_cell_draws_no_finding():
    assert cli_json("doctor", str(SHARED / "programs/markdown_cell.ipynb"))["findings"] == []


@pytest.mark.parametrize(
    "output",
    [
        {"output_type": "error", "ename": "ClientError", "evalue": SERVER_ERROR, "traceback": ["\x1b[0;31m---"]},
        {"output_type": "stream", "name": "stdout", "text": [f"Failed: {SERVER_ERROR}\n"]},
    ],
)
def test_a_stored_error_is_explained_and_fails_only_the_notebook_itself(output):
    write_notebook(build_cell(SETUP), build_cell(SOUND, output))
    assert "error signature-missing · demo.ipynb, the output of cell 2" in cli("doctor", "demo.ipynb", status=1).stdout
    assert "warning signature-missing" in cli("doctor", ".").stdout


def test_a_notebook_with_nothing_to_read_does_not_pass():
    write_notebook(build_cell("Gemini has tools.", cell_type="markdown"))
    assert "no code cell" in cli("doctor", "demo.ipynb", status=2).stderr
    write_notebook(build_cell("gemini <- tools()"), kernelspec={"language": "R"})
    assert "kernel" in cli("doctor", "demo.ipynb", status=2).stderr
    write("demo.ipynb", '{"cells": [{"cell_type": "code", "source": "import genai')
    assert "not valid JSON" in cli("doctor", "demo.ipynb", status=2).stderr
    assert "demo.ipynb was not read" in cli("doctor", ".", status=2).stdout
