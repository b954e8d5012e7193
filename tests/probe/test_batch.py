"""Suites through the Batch API."""

import json
from pathlib import Path

import pytest

from playground.errors import InputError
from tests.loopback import Raw, answer, calls, error
from tests.support import cli, cli_json, declaration, write

PATH = Path("s.json")
WAITING = {"name": "batches/1", "metadata": {"state": "BATCH_STATE_PENDING"}}
RAIN = calls(("rain", {}))


def test_a_batch_is_submitted_once_and_gives_the_report_later(server):
    tools = [declaration("rain", city={"type": "string"})]
    write(
        "s.json",
        json.dumps(
            {
                "declarations": tools,
                "runs": 2,
                "cases": [{"prompt": "Rain?", "expect": ["rain"]}, {"prompt": "Hi", "expect": []}],
            }
        ),
    )
    server.play(WAITING, WAITING)
    assert "no free tier" in cli("probe", "s.json", "--batch", stdin="n\n", status=2).stderr
    assert not server.seen
    assert "again for the report" in cli("probe", "s.json", "--batch", "--yes").stderr
    entries = server.seen[0].body["batch"]["inputConfig"]["requests"]["requests"]
    replies = [calls(("rain", {"city": "Oslo"})), calls(("rain", {"city": 3})), answer(), answer()]
    results = [
        {"metadata": entry["metadata"], "response": reply} for entry, reply in zip(entries, replies, strict=True)
    ]
    server.play(
        {
            "metadata": {
                "state": "BATCH_STATE_SUCCEEDED",
                "output": {"inlinedResponses": {"inlinedResponses": results[::-1]}},
            }
        }
    )
    (variant,) = cli_json("probe", "s.json", "--batch")["variants"]
    assert [each["rate"] for each in variant["cases"]] == [0.5, 1.0]
    assert [each.path for each in server.seen] == ["/v1beta/batches/1"]


def finished(submission, *outcomes):
    entries = submission.body["batch"]["inputConfig"]["requests"]["requests"]
    rows = [
        {"metadata": entry["metadata"]} | (each if "error" in each else {"response": each})
        for entry, each in zip(entries, outcomes, strict=True)
    ]
    return {"metadata": {"state": "BATCH_STATE_SUCCEEDED", "output": {"inlinedResponses": {"inlinedResponses": rows}}}}


@pytest.fixture
async def submitted(server, make_engine):
    """Submits three runs of two steps, and gives a function that asks for the report with these responses."""
    case = {"prompt": "Rain?", "fake": {"rain": {}}, "steps": [["rain"], []]}
    write(PATH, json.dumps({"declarations": [declaration("rain")], "runs": 3, "cases": [case]}))
    engine = await make_engine()

    async def probe(*responses):
        server.play(*responses)
        return await engine.measurements.probe(PATH, batch=True)

    assert (await probe(WAITING, WAITING)).waiting
    return probe


async def test_each_step_is_a_batch_and_a_refused_row_is_a_400_that_is_not_sent_again(server, submitted):
    refused = {"error": {"code": 3, "message": "Bad schema."}}
    assert (await submitted(finished(server.seen[0], RAIN, refused, RAIN), WAITING, WAITING)).waiting
    run = await submitted(finished(server.seen[1], answer(), RAIN))
    (variant,) = run.as_json()["variants"]
    assert [step["passed"] for step in variant["cases"][0]["steps"]] == [2, 1]
    assert variant["request_errors"] == [{"message": "400 INVALID_ARGUMENT: Bad schema.", "runs": 1}]
    assert (run.stopped, len(server.seen)) == ("", 1)


async def test_a_failed_job_gives_its_reason(submitted):
    job = {
        "done": True,
        "metadata": {"state": "BATCH_STATE_FAILED"},
        "error": {"code": 8, "message": "Too many tokens."},
    }
    assert "batches/1 failed: Too many tokens." in (await submitted(Raw([json.dumps(job)]))).stopped


@pytest.mark.parametrize("trouble", [error(503), error(429), Raw(["<html>Bad gateway"], 502), Raw(["{"], drop=True)])
async def test_trouble_in_polling_does_not_advise_abandoning_the_job(submitted, trouble):
    with pytest.raises(InputError, match="still remembered") as caught:
        await submitted(trouble)
    assert "--fresh" not in str(caught.value)
    assert (await submitted(WAITING)).batches == ["batches/1"]


async def test_a_job_that_is_gone_may_be_forgotten(submitted):
    with pytest.raises(InputError, match="--fresh"):
        await submitted(error(404))
