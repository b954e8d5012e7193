"""How the files of each export format are recognized, including those that earlier releases wrote."""

from playground.host.outputs import OutputKind

FORMAT_KINDS = {
    "python": OutputKind(
        "Python export",
        r'"""A Gemini tool loop(?:\. Set GEMINI_API_KEY, or replay recorded replies with --offline\.'
        r"|\. It replays recorded replies, and with --live it asks Gemini\.|, exported from playground\.)",
    ),
    "pytest": OutputKind(
        "pytest export",
        r'"""(?:Checks today\'s tools against a recorded Gemini conversation\. It needs no key\.'
        r"|Runs the program against a recording of Gemini's replies\. It needs no key\."
        r"|Replays a Gemini conversation against today's tools\. Exported from playground\.)",
    ),
    "script": OutputKind("reply script"),
    "notebook": OutputKind(
        "notebook export",
        r'(?s)\{\n "nbformat": 4,.{0,500}"# A Gemini tool loop\\n",\s+"\\n",\s+'
        r'"(?:The outputs are those of the recorded session|From playground)\.',
    ),
    "markdown": OutputKind(
        "Markdown report", r"# A Gemini function-calling session\n\n(?:> .*\n\n)?```+\w*\noutcome: "
    ),
    "html": OutputKind(
        "HTML report",
        r'\s*<!doctype html>\n(?:<.*\n){4}<meta http-equiv="Content-Security-Policy" .*\n'
        r"<title>A Gemini function-calling session</title>",
    ),
    "otlp": OutputKind(
        "trace export",
        r'\{"resourceSpans": \[\{"resource": .{0,200}"scopeSpans": \[\{"scope": \{"name": "playground", "version"',
        is_editable=False,
    ),
    "curl": OutputKind("curl export", r"#!/bin/sh\n# One Gemini request, exported from playground\.\n"),
    "json": OutputKind("declarations export"),
}
TEST_RECORDING = OutputKind(
    "test recording",
    r'(?s)\{\n  "declared": \[.*\n  "calls": \['
    r'|\{\n  "calls": \[\n    \{\n      "name": "[^\n]*",\n      "args": .*\n      "needs_writes": '
    r'|\{"format": "gemini-tool-playground session", "version": \d+, "created": "", "title": "A recording for a test"',
)
SAMPLE_COPY = OutputKind("copy of a sample tool")
