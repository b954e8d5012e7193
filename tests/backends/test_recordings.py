"""Every recorded response, served from loopback through the SDK, shown, and sent back."""

import json
import re

import pytest

from playground.core.session import Session
from playground.core.steps import Result
from playground.report.details import response_items, step_items
from playground.report.lines import plain
from playground.report.rows import describe
from playground.report.timeline import Timeline
from tests.fixtures.responses import own_responses
from tests.loopback import Raw
from tests.recordings import read_exchanges
from tests.support import SHARED, needs_shared


def responses():
    """The name, API, status, text, and whether it is a stream."""
    for name, each in read_exchanges():
        api = "interactions" if "interactions" in each["path"] else "generate"
        yield name, api, each["status"], each.get("sse") or json.dumps(each["response"]), "sse" in each
    for path in sorted([*(SHARED / "recordings/vercel-ai").glob("*.*"), *(SHARED / "recordings/firebase").glob("*.*")]):
        text, stream = path.read_text(), path.suffix == ".txt"
        if path.name.endswith(".chunks.txt"):
            text = "".join(f"data: {line}\n\n" for line in text.splitlines() if line)
        status = 200 if stream else json.loads(text).get("error", {}).get("code", 200)
        yield path.name, "interactions" if path.name.startswith("interactions") else "generate", status, text, stream


def signatures(text):
    return re.findall(r'(?:thoughtSignature|"signature)": ?"([^"]+)"', text)


def streamed_parts(text):
    chunks = [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]
    return [
        part
        for chunk in chunks
        for each in chunk.get("candidates", [])[:1]
        for part in each.get("content", {}).get("parts", [])
    ]


def check_echo(name, api, text, stream, echoed):
    assert signatures(json.dumps(echoed)) == signatures(text), name
    if not stream:
        whole = json.loads(text)
        assert echoed == (
            whole["steps"] if api == "interactions" else [{"role": "model"} | whole["candidates"][0]["content"]]
        ), name
    elif api == "generate":
        ours, theirs = echoed[0]["parts"], streamed_parts(text)
        assert "".join(part.get("text", "") for part in ours) == "".join(part.get("text", "") for part in theirs), name
        if "willContinue" not in text:
            assert [part for part in ours if "text" not in part] == [part for part in theirs if "text" not in part], (
                name
            )


@pytest.mark.parametrize(
    ("source", "at_least"),
    [
        pytest.param(own_responses, (14, 11), id="our own"),
        pytest.param(responses, (740, 660), id="recorded", marks=needs_shared),
    ],
)
async def test_nothing_is_lost_or_changed(source, at_least, server, make_engine, record_property):
    engine, ran, sent_back = await make_engine(retries=0), 0, 0
    for name, api, status, text, stream in source():
        engine.switch_to(session := Session())
        session.configure({"api": api, "stream": stream, "retries": 0})
        server.play(Raw([text], status, {"content-type": "text/event-stream" if stream else "application/json"}))
        engine.loop.prompt("Go")
        await engine.loop.send()
        timeline, ran = Timeline(), ran + 1
        timeline.update(session.tip)
        shown = "\n".join(plain(line) for row in timeline.rows for line in describe(row, 200))
        details = "\n".join(
            plain(item) for item in step_items(next(r for r in timeline.rows if r.kind == "reply"), session.tip)
        )
        wire = "\n".join(map(plain, response_items(timeline.rows[-1], session.tip)))
        assert signatures(wire)[: len(signatures(text))] == signatures(text), name
        if failure := session.state.failure:
            assert status != 200 or "failure" in name or failure.ending.kind != "error", name
            assert failure.ending.move, name
            assert failure.ending.move in details, name
            continue
        turn = session.state.turn
        assert all(each.call.name[:30] in shown for each in turn.calls), name
        assert all(piece.text in details for piece in turn.reply.reading.pieces), name
        for call in turn.waiting:
            session.append(Result(call.position, {}))
        if not turn.calls:
            engine.loop.prompt("More")
        await engine.loop.send()
        history = server.seen[1].body["input" if api == "interactions" else "contents"]
        check_echo(name, api, text, stream, history[1 : 1 + len(turn.reply.reading.items)])
        sent_back += 1
    record_property("summary", f"{ran} responses served through the SDK; {sent_back} sent back, the rest end a turn")
    assert ran >= at_least[0]
    assert sent_back >= at_least[1]
