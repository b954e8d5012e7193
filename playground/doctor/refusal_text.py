"""A refusal as the server would write it, with the places named in its own way."""

import json
import re

from playground.core.models import bare
from playground.core.schema import snake
from playground.dialects.view import Spot, pointer_keys
from playground.doctor.case import Case
from playground.doctor.cause import Finding
from playground.doctor.refusals import PARSER_OPENINGS, VALIDATOR_OPENING, Refusal

_MOST_COMPLAINTS = 50
_SCHEMA_MAPS = ("properties", "defs")


def first_reported(findings: list[Finding], vertex: bool) -> list[Finding]:
    """The server stops at the first stage that fails. Its parser and its validator report all that they find."""

    def stage(finding: Finding) -> int:
        assert finding.refusal
        words = _template(finding.refusal, vertex)
        if words.startswith(PARSER_OPENINGS):
            return 0
        return 1 if finding.refusal.status == 404 else 2 if words.startswith(VALIDATOR_OPENING) else 3

    first = min(map(stage, findings))
    return [each for each in findings if stage(each) == first][: _MOST_COMPLAINTS if first in (0, 2) else 1]


def server_message(case: Case, findings: list[Finding], url_path: str) -> str:
    complaints = []
    for finding in findings:
        assert finding.refusal
        for spot in finding.refusal.spots[:_MOST_COMPLAINTS] or [Spot(None, finding.where.removeprefix("/request"))]:
            complaints.append(_template(finding.refusal, case.vertex).format_map(_blanks(case, spot, url_path)))
    return ("" if complaints[0].endswith("\n") else "\n").join(dict.fromkeys(complaints))


def _template(refusal: Refusal, vertex: bool) -> str:
    return (vertex and refusal.vertex) or refusal.developer


def _blanks(case: Case, spot: Spot, url_path: str) -> dict[str, object]:
    view, keys = case.view, pointer_keys(spot.where)
    version = next(iter(re.findall(r"/(v1[a-z0-9]*)/", url_path)), "v1beta")
    holder = _path(view.root, keys[:-1], numbered=True)
    package = "google.cloud.aiplatform" if case.vertex else "google.ai.generativelanguage"
    return {
        "model": bare(view.setup.model),
        "level": view.thinking_level.text.upper(),
        "version": version,
        "resource": url_path.partition(f"/{version}/")[2].partition(":")[0],
        "package": f"type.googleapis.com/{package}.{version}",
        "key": keys[-1] if keys else "",
        "text": spot.text[:200],
        "value": json.dumps(spot.value, ensure_ascii=False)[:2000],
        "path": _path(view.root, keys, numbered=False),
        "json_path": _path(view.root, keys, numbered=True),
        "at_holder": f" at '{holder}'" if holder else "",
        **_in_declarations(case, spot),
        **_in_history(case, spot),
    }


def _holds(outer: Spot, inner: Spot) -> bool:
    return f"{inner.where}/".startswith(f"{outer.where}/")


def _in_declarations(case: Case, spot: Spot) -> dict[str, object]:
    for index, declaration in enumerate(case.view.declarations):
        if _holds(declaration, spot):
            path = _path(case.view.root, pointer_keys(declaration.where), numbered=False)
            return {
                "tool": declaration.get("name").text,
                # The other APIs are converted to generateContent first, so their errors have its paths.
                "declaration": path if "function_declarations" in path else f"tools[0].function_declarations[{index}]",
                "parameter": ".".join(["parameters", *re.findall(r"/properties/([^/]+)", spot.where)]),
            }
    return {}


def _in_history(case: Case, spot: Spot) -> dict[str, object]:
    turns = case.view.turns
    for index, turn in enumerate(turns):
        for position, part in enumerate(turn.parts):
            if _holds(part.spot, spot):
                return _history_blanks(index, position, part.name.text)
    return _history_blanks(next((index for index, turn in enumerate(turns) if _holds(turn.spot, spot)), 0), 0, "")


def _history_blanks(turn: int, part: int, call: str) -> dict[str, object]:
    return {"turn": f"contents[{turn}]", "part": f"contents[{turn}].parts[{part}]", "position": turn + 1, "call": call}


def _path(root: Spot, keys: list[str], numbered: bool) -> str:
    """The parser numbers a schema's properties, as in `properties[0].value`, and the validator names them."""
    path, value, is_in_map = "", root.value, False
    for key in keys:
        if isinstance(value, list):
            path, value = f"{path}[{key}]", value[int(key)]
            continue
        if is_in_map:
            path += f"[{list(value).index(key)}].value" if numbered else f"[{key}]"
        else:
            path += f".{snake(key)}"
        value, is_in_map = value[key], not is_in_map and key in _SCHEMA_MAPS
    return path.removeprefix(".")
