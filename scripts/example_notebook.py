"""Regenerates the outputs of examples/tour.ipynb on a real kernel. The notebook uses only the offline stand-in."""

import tempfile
from pathlib import Path

import nbclient
import nbformat

PATH = Path(__file__).parent.parent / "examples/tour.ipynb"

notebook = nbformat.read(PATH, as_version=4)
with tempfile.TemporaryDirectory() as folder:
    nbclient.NotebookClient(notebook, record_timing=False, resources={"metadata": {"path": folder}}).execute()
nbformat.write(notebook, PATH)
