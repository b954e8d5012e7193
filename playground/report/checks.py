"""What `check` found, in words and as JSON."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from playground.core.kinds import Severity
from playground.core.schema import schema_of
from playground.core.values import JsonObject
from playground.core.wording import count
from playground.doctor.declarations import Checked, Route
from playground.report.findings import report
from playground.report.lines import BLANK, Item, Span, heading, line, table

_COLUMN = 32
_NOTE = (
    "A star marks the route that the tool takes. Tokens are estimated from the length of the JSON. Which keywords "
    "the Developer API keeps on the openai route is not known."
)


def check_json(checked: Checked) -> JsonObject:
    tools = [
        {"name": each.name, "tokens": each.tokens, "route": each.route, "declaration": each.declaration}
        | ({"written": each.written} if each.losses else {})
        | ({"server": each.server} if each.server else {})
        | ({"agent": each.agent} if each.agent else {})
        for each in checked.tools
    ]
    return {"findings": [each.as_json() for each in checked.findings], "tools": tools}


def check_items(checked: Checked) -> Iterator[Item]:
    total = sum(each.tokens for each in checked.tools)
    rows: list[list[str | Span]] = [[(each, "muted") for each in ("tool", "tokens", *Route)]]
    for index, tool in enumerate(checked.tools):
        label = f"{tool.agent} › {tool.name}" if tool.agent else tool.name
        rows.append([label, f"{tool.tokens:,}", *(_cell(checked, index, route) for route in Route)])
    yield from table([*rows, [(count(len(checked.tools), "tool"), "muted"), f"{total:,}", "", "", ""]])
    yield from (line((_NOTE, "muted")), BLANK)
    yield from report(None, checked.findings) if checked.tools or checked.findings else ()
    for tool in (each for each in checked.tools if each.losses):
        yield from heading(f"The schema of {tool.name}")
        yield from _beside(tool.written or {}, schema_of(tool.declaration))


def _cell(checked: Checked, index: int, route: Route) -> Span:
    tool, found = checked.tools[index], checked.severities[index, route]
    style = "error" if Severity.ERROR in found else "warn" if Severity.WARNING in found else "ok"
    text = "✓" if style == "ok" else "! see below"
    if (index, route) in checked.refused or style == "error":
        text, style = "✗ refused", "muted" if style == "ok" else style
    return text + " *" * (route is tool.route), style


def _beside(written: JsonObject, sent: JsonObject) -> Iterator[Item]:
    left, right = (
        [each.rstrip(",") for each in json.dumps(schema, indent=1, sort_keys=True, ensure_ascii=False).split("\n")]
        for schema in (written, sent)
    )
    yield line(("As written".ljust(_COLUMN + 3), "strong"), ("As sent, in JSON Schema", "strong"))
    for kind, start, end, other_start, other_end in SequenceMatcher(None, left, right).get_opcodes():
        mark, style = (" │ ", "muted") if kind == "equal" else (" ≠ ", "warn")
        for one, other in zip_longest(left[start:end], right[other_start:other_end], fillvalue=""):
            yield line((_fitted(one).ljust(_COLUMN) + mark + _fitted(other), style))


def _fitted(text: str) -> str:
    return text if len(text) <= _COLUMN else text[: _COLUMN - 1] + "…"
