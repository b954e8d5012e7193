"""The gate and the doctor agree with Gemini on every recorded request."""

import json
import re

from playground.dialects.routes import backend_of, request_at
from playground.doctor import diagnose
from playground.doctor.case import Case
from playground.doctor.diagnosis import judge
from playground.doctor.evidence import Given
from playground.doctor.gate import check_request
from playground.inputs import evidence_in_text
from tests.recordings import read_conversations, read_exchanges
from tests.support import SHARED, diagnose_file, needs_shared

pytestmark = needs_shared
UNRELATED_TO_SHAPE = re.compile(r"API key not valid|Cannot fetch content")
# Each of these states a fact that the request or its response shows, whether or not Gemini accepts it.
EXPECTED_WARNINGS = {
    *("any-mode-loop", "call-made-not-run", "empty-candidate", "empty-parts", "max-tokens", "mode-none"),
    *("repeated-call", "response-count-mismatch", "vague-declaration"),
}


def build_case(exchange):
    return Case(request_at(exchange["path"], exchange["request"]), backend=backend_of(exchange["path"]))


def test_the_gate_accepts_every_accepted_request():
    accepted = [(name, exchange) for name, exchange in read_exchanges() if exchange["status"] == 200]
    for name, exchange in accepted:
        assert check_request(build_case(exchange), exchange["path"]).message == "", name
    assert len(accepted) >= 655


def test_the_gate_rejects_every_malformed_request_with_the_recorded_message():
    rejected_count = 0
    for name, exchange in read_exchanges():
        if exchange["status"] == 200:
            continue
        ruling = check_request(build_case(exchange), exchange["path"])
        message = exchange["response"]["error"]["message"]
        if UNRELATED_TO_SHAPE.search(message):
            assert ruling.status == 200, name
        elif exchange["status"] == 404 and ruling.status == 200:  # a retired model, or a name that a gateway may serve
            assert "model-not-found" in [finding.reason for finding in ruling.findings], name
        else:
            assert (ruling.status, ruling.message) == (exchange["status"], message), name
            rejected_count += 1
    assert rejected_count >= 17


def test_no_accepted_request_draws_an_error_without_its_response():
    for name, exchange in read_exchanges():
        if exchange["status"] == 200:
            assert not [finding for finding in diagnose(build_case(exchange)) if finding.severity == "error"], name


def test_no_accepted_exchange_draws_an_error_or_an_unexpected_warning():
    diagnosed_count = 0
    for name, exchanges in read_conversations():
        for index, exchange in enumerate(exchanges):
            if exchange["status"] != 200:
                continue
            evidence = evidence_in_text(json.dumps({"source": name, "exchanges": exchanges[: index + 1]}), Given())
            latest = judge(evidence)[0]
            assert latest.case.request.body == exchange["request"], name
            findings = [finding for finding in latest.findings if finding.severity != "hint"]
            assert "signature-corrupt" not in [finding.cause for finding in latest.findings], name
            if any(call.name not in latest.case.view.names for call in latest.case.reading.calls):
                findings = [finding for finding in findings if finding.cause != "undeclared-function-called"]
            assert {finding.severity for finding in findings} <= {"warning"}, (name, findings)
            assert {finding.cause for finding in findings} <= EXPECTED_WARNINGS, (name, findings)
            if "outoforder-3" in name:  # each call has its result by then
                assert not findings, name
            diagnosed_count += 1
    assert diagnosed_count >= 655


def test_accepted_requests_to_other_routes_draw_no_error():
    model_files = {name for name, _ in read_conversations()}
    diagnosed_count = 0
    for path in sorted((SHARED / "recordings").glob("*/*.json")):
        exchanges = json.loads(path.read_text()).get("exchanges")
        is_accepted = exchanges and all(exchange["status"] == 200 for exchange in exchanges)
        if is_accepted and f"{path.parent.name}/{path.name}" not in model_files:
            findings = [finding for diagnosis in diagnose_file(path) for finding in diagnosis.findings]
            assert not [finding for finding in findings if finding.severity == "error"], path.name
            diagnosed_count += 1
    assert diagnosed_count >= 10
