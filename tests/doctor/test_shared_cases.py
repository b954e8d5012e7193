import json
import re

import pytest

from playground.core.schema import snake
from playground.dialects.routes import backend_of, request_at
from playground.doctor import diagnose
from playground.doctor.case import Case
from playground.doctor.causes import CAUSES
from tests.recordings import read_exchanges
from tests.support import SHARED, diagnose_file, needs_shared

pytestmark = needs_shared


@pytest.mark.parametrize("path", sorted((SHARED / "faults").rglob("*.json")), ids=lambda path: path.stem)
def test_the_cause_and_the_place_come_first(path):
    expected = json.loads(path.read_text())["expect"]
    findings = diagnose_file(path)[0].findings
    if expected["cause"] == "none":
        assert {each.severity for each in findings} <= {"hint"}
    else:
        assert (findings[0].cause, findings[0].where) == (expected["cause"], expected["where"])
        assert findings[0].reason == expected.get("reason", "")


def pastes():
    lists = {path.parent: json.loads(path.read_text()) for path in (SHARED / "pastes").rglob("expected.json")}
    return {
        f"{folder.relative_to(SHARED / 'pastes')}/{name}": each[name] for folder, each in lists.items() for name in each
    }


@pytest.mark.parametrize("name", pastes())
def test_a_paste_gets_its_cause_first_and_names_what_is_at_fault(name):
    expected, (diagnosis,) = pastes()[name], diagnose_file(SHARED / "pastes" / name)
    first = diagnosis.findings[0]
    assert ("none" if first.severity == "hint" else first.cause) in expected["causes"]
    assert first.reason == expected.get("reason", "")
    assert "AIza" not in str(diagnosis.findings)
    assert all(each in first.message + first.fix for each in expected["mentions"])
    assert first.line or expected["causes"] == ["none"]


@pytest.mark.parametrize("path", sorted((SHARED / "frameworks/traffic").glob("*.json")), ids=lambda path: path.stem)
def test_every_framework_s_traffic_is_healthy(path):
    findings = [each for diagnosis in diagnose_file(path) for each in diagnosis.findings]
    assert not [
        each
        for each in findings
        if each.severity != "hint" or each.cause in ("empty-parts", "part-not-sent-back", "signature-corrupt")
    ]


def in_snake_case(value, key=""):
    if key in ("args", "response", "parametersJsonSchema", "parameters_json_schema", "responseJsonSchema", "default"):
        return value
    if isinstance(value, dict):
        return {
            (name if key == "properties" else snake(name)): in_snake_case(item, name) for name, item in value.items()
        }
    return [*map(in_snake_case, value)] if isinstance(value, list) else value


def test_snake_case_draws_the_same_findings():
    def causes(path, body):
        return [
            (each.cause, each.severity) for each in diagnose(Case(request_at(path, body), backend=backend_of(path)))
        ]

    for name, each in read_exchanges():
        assert causes(each["path"], in_snake_case(each["request"])) == causes(each["path"], each["request"]), name


def test_all_31_causes_are_known():
    listed = set(re.findall(r"^\| `([a-z-]+)`", (SHARED / "faults/README.md").read_text(), re.MULTILINE))
    assert len(listed) == 31
    assert listed <= CAUSES.keys()
