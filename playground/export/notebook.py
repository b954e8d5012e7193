"""The notebook: one cell of set-up, and then a cell for each prompt, saved with what it printed in the session."""

import json
import re
from collections.abc import Iterator

from playground.core.kinds import Oversize
from playground.core.literals import literal
from playground.core.values import JsonObject
from playground.core.wording import visible
from playground.export.plan import Question, has_run
from playground.export.script import Script
from playground.export.source import formatted, python_source
from playground.host.outputs import DIGEST_PLACEHOLDER

_WIDTH = 120
_INTRODUCTION = (
    "# A Gemini tool loop\n\nThe outputs are those of the recorded session. "
    "With no key, running it replays the recorded replies, and runs only your read-only tools."
)


def notebook(script: Script, offline: bool) -> str:
    root = script.imports.project.root
    setup = python_source("notebook.jinja", script.imports, _WIDTH, p=script, form="notebook", offline=offline)
    cells = [_cell("markdown", " ".join([_INTRODUCTION, *script.notes]))]
    # Each function has a cell of its own, which makes blank lines needless.
    cells += [_cell("code", re.sub(r"\n\n+", "\n", block), []) for block in setup.split("\n\n\n")]
    asking = [f'print("model:", escape(ask(history, {literal(prompt)})))' for prompt in script.prompts]
    # One run of the formatter serves all cells. A line break in a prompt is escaped, so the mark cannot be in one.
    sources = formatted("\n# cell\n".join(asking), root, _WIDTH).split("\n# cell\n")
    cells += [
        _cell("code", source, [*_printed(each)]) for source, each in zip(sources, script.plan.questions, strict=True)
    ]
    for number, cell in enumerate(cells):
        cell |= {"id": f"cell-{number}"} | ({"execution_count": number} if number else {})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}, "playground": DIGEST_PLACEHOLDER}
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells}, indent=1) + "\n"


def _printed(question: Question) -> Iterator[str]:
    for turn in question.turns:
        for each in turn.calls:
            if each.shortened and each.shortened.how is Oversize.SUMMARIZE:
                yield f"summary: one request, for the result of {each.call.name}\n"
            if result := each.sent_result:
                args, label = (each.args, "") if has_run(each) else (each.call.args, " (not run)")
                yield f"call: {each.call.name}({args or {}}) -> {result.response}{label}\n"
        if not turn.calls:
            yield f"model: {turn.reply.reading.text}\n"


def _cell(kind: str, source: str, printed: list[str] | None = None) -> JsonObject:
    cell: JsonObject = {"cell_type": kind, "metadata": {}, "source": source.rstrip().splitlines(keepends=True)}
    if printed is not None:
        lines = visible("".join(printed)).splitlines(keepends=True)
        cell["outputs"] = [{"output_type": "stream", "name": "stdout", "text": lines}] if lines else []
    return cell
