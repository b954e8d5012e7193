"""Every session file that playground writes can be opened, whatever its size."""

import json
import os
import threading
import tracemalloc
from pathlib import Path

import pytest

from playground.core.steps import Prompt
from playground.errors import InputError
from playground.store.saver import save_whole
from playground.store.session_files import open_session
from tests.support import cli, cli_json, started, write


def measure_peak_memory(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_session_above_256_mb_is_read_line_by_line():
    session = started()
    content = save_whole(session, Path("small.jsonl")).read_bytes()
    header, _, steps = content.partition(b"\n")
    os.mkfifo(path := Path("large.jsonl"))

    def write_session():
        with path.open("wb") as file:
            file.writelines([header + b"\n", *[b" " * 999_999 + b"\n"] * 257, steps])

    threading.Thread(target=write_session, daemon=True).start()
    opened, peak_bytes = measure_peak_memory(lambda: open_session(path))
    assert [node.step for node in opened.session.nodes] == [node.step for node in session.nodes]
    assert opened.size == len(content) + 257_000_000
    assert peak_bytes < 20_000_000


def test_a_large_file_that_is_not_a_session_is_refused_without_reading_it():
    with (path := Path("video.jsonl")).open("wb") as file:
        file.truncate(200_000_000)

    def open_invalid_file():
        with pytest.raises(InputError, match="not a playground session"):
            open_session(path)

    assert measure_peak_memory(open_invalid_file)[1] < 1_000_000


def test_a_declaration_that_nests_past_the_input_limit_can_be_reopened():
    schemas, schema = {}, {"type": "string"}
    for index in range(10):
        for _ in range(8):
            schema = {"type": "object", "properties": {"child": schema}}
        schemas[f"S{index}"], schema = schema, {"$ref": f"#/components/schemas/S{index}"}
    operation = {"operationId": "create", "requestBody": {"content": {"application/json": {"schema": schema}}}}
    document = {"openapi": "3.0.0", "servers": [{"url": "http://127.0.0.1:9"}], "paths": {"/": {"post": operation}}}
    write("api.json", json.dumps(document | {"components": {"schemas": schemas}}))
    result = cli_json("run", "Create one", "--offline", "--tools", "api.json", "--save", "s.jsonl")
    assert cli_json("show", "s.jsonl")["calls"] == result["calls"]


@pytest.mark.parametrize("depth", [2000, 1_000_000])
def test_a_line_that_nests_deeper_than_any_step_is_refused(depth):
    with save_whole(started(), Path("s.jsonl")).open("a") as file:
        file.write("[" * depth + "]" * depth + "\n")
    assert "nests more than 1,500 levels" in cli("show", "s.jsonl", status=2).stderr


def test_a_line_may_span_several_read_chunks(monkeypatch):
    monkeypatch.setattr("playground.store.session_files._CHUNK_BYTES", 16)
    session = started()
    session.extend(Prompt("x" * length) for length in range(1, 40))
    opened = open_session(save_whole(session, Path("s.jsonl")))
    assert [node.step for node in opened.session.nodes] == [node.step for node in session.nodes]


def test_saving_a_whole_session_does_not_copy_it_in_memory():
    session = started()
    session.extend([Prompt("x" * 100_000)] * 100)
    path, peak_bytes = measure_peak_memory(lambda: save_whole(session, Path("s.jsonl")))
    assert len(open_session(path).session.nodes) == len(session.nodes)
    assert peak_bytes < path.stat().st_size / 2
