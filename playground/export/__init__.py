"""A branch of a session as code that needs nothing of ours, or as a report."""

import os
from typing import NamedTuple

lazy from playground.host.outputs import Output

NOTHING_YET = "there is nothing to export yet. Send a prompt first."


class Format(NamedTuple):
    about: str
    file_name: str
    language: str  # for highlighting


class Export(NamedTuple):
    text: str
    outputs: list[Output]  # the target file, and then the files that it needs; empty if there is no target

    def describe_outputs(self) -> str:
        target, *companions = (output.path for output in self.outputs)
        others = ", ".join(os.path.relpath(path, target.parent) for path in companions)
        return f"Wrote {target}, and beside it {others}" if others else f"Wrote {target}"


FORMATS = {
    "python": Format("a script with the whole loop", "tool_loop.py", "python"),
    "pytest": Format("a test that fails when a tool changes", "test_tool_loop.py", "python"),
    "script": Format("the replies, for the emulator to serve", "replies.yaml", "yaml"),
    "notebook": Format("a cell for each prompt, with its output", "tool_loop.ipynb", "json"),
    "markdown": Format("a report for a bug tracker", "report.md", "markdown"),
    "html": Format("a page for a colleague", "report.html", "html"),
    "otlp": Format("a trace, in OpenTelemetry's JSON", "trace.json", "json"),
    "curl": Format("the exact last request", "request.sh", "bash"),
    "json": Format("the declarations, to keep in git", "tools.json", "json"),
}
