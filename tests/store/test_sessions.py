import base64
import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playground.core.loop import Decide, next_action
from playground.core.session import Session, replies_of
from playground.core.steps import Media, Prompt, Result
from playground.core.values import parse_json
from playground.dialects.requests import build_request
from playground.dialects.runs import every_exchange
from playground.doctor import case_at, diagnose
from playground.emulator.scenarios import SCENARIOS
from playground.errors import InputError
from playground.export import FORMATS
from playground.export.render import render
from playground.host import secrets
from playground.host.project import Project
from playground.host.secrets import remember
from playground.report.details import request_items, response_items, step_items
from playground.report.rows import describe
from playground.report.summary import summary
from playground.report.timeline import Timeline
from playground.store.saver import Saver, save_whole
from playground.store.session_files import list_sessions, open_session
from tests.fuzzing import mutations
from tests.support import PNG, ROOT, play, started

FIXTURE = ROOT / "tests/fixtures/session-v1.jsonl"


def test_steps_are_saved_as_they_happen_and_reopen_in_a_pause():
    saver = Saver(started())
    assert not list_sessions()
    play(saver.session, "read", {"city": "Oslo"})
    reopened = open_session(saver.path).session
    assert isinstance(next_action(reopened.state), Decide)
    assert saver.path.stat().st_mode & 0o077 == 0
    assert [each.title for each in list_sessions()] == ["Weather?"]


def test_version_3_opens_whole_with_its_agents_runs_and_live_session():
    path = FIXTURE.with_name("session-v3.jsonl")
    session = open_session(path).session
    assert len(session.nodes) == sum("kind" in json.loads(line) for line in path.read_text().splitlines())
    kinds = {type(node.step).__name__ for node in session.nodes}
    assert kinds >= {"Handover", "Command", "Input", "Ask", "Delivery", "Exit", "Connect", "Frame", "Streamed", "Close"}
    expected = json.loads(path.with_suffix(".requests.json").read_text())
    assert [each.request.body for each in every_exchange(session)] == expected


def test_version_2_opens_whole_and_rebuilds_the_requests_that_it_sent():
    path = FIXTURE.with_name("session-v2.jsonl")
    session = open_session(path).session
    assert len(session.nodes) == len(path.read_text().splitlines()) - 1
    assert "Sync" in {type(node.step).__name__ for node in session.nodes}
    assert session.state.tools["refund"].usage
    expected = json.loads(path.with_suffix(".requests.json").read_text())
    assert [build_request(node.before).body for node, _ in replies_of(session.nodes)] == expected


def test_version_1_opens_whole_and_rebuilds_the_requests_that_it_sent():
    session = open_session(FIXTURE).session
    kinds = {type(node.step).__name__ for node in session.nodes}
    assert len(kinds) == 12
    expected = json.loads(FIXTURE.with_suffix(".requests.json").read_text())
    assert [build_request(node.before).body for node, _ in replies_of(session.nodes)] == expected


def test_there_is_an_example_of_each_scenario():
    for scenario in SCENARIOS:
        session = open_session(Path("sessions") / f"{scenario.name}.jsonl").session
        assert build_request(session.state).view.prompt == scenario.prompt
        assert all(tool.source.startswith("sample:") for tool in session.state.tools.values())


def test_a_number_that_overflows_and_a_key_that_is_a_word_do_no_damage(monkeypatch):
    monkeypatch.setattr(secrets, "_patterns", secrets._patterns)  # so that later tests do not redact the word
    session = started("Say playground")
    remember("playground")
    play(session, "read", parse_json('{"n": 1e999}'))
    assert build_request(open_session(save_whole(session, None)).session.state) == build_request(session.state)


def test_media_is_stored_once():
    session, image = started(), Media("image/png", base64.b64encode(PNG).decode())
    session.append(Prompt("Look", (image,)))
    play(session, "read", {})
    session.append(Result(0, {}, media=(image,)))
    path = save_whole(session, None)
    assert path.read_text().count(image.data) == 1
    assert build_request(open_session(path).session.state).body == build_request(session.state).body


def test_a_file_cut_at_any_byte_opens_with_its_whole_lines():
    data = FIXTURE.read_bytes()
    for length in range(data.index(b"\n") + 1, len(data), 97):
        Path("cut.jsonl").write_bytes(data[:length])
        whole = [line for line in data[:length].split(b"\n")[:-1] if line.startswith(b'{"id"')]
        assert len(open_session(Path("cut.jsonl")).session.nodes) - len(whole) in (0, 1)


def test_a_torn_line_is_reported_and_set_aside():
    path = save_whole(started(), Path("s.jsonl"))
    path.write_bytes(path.read_bytes() + b'{"id": 9, "par')
    saver = Saver.resume(open_session(path))
    saver.session.append(Prompt("More"))
    assert "cut off" in saver.notices[0]
    assert Path("s.jsonl.torn").read_text() == '{"id": 9, "par\n'
    assert open_session(path).session.tip.step == Prompt("More")


def test_a_second_instance_goes_on_in_a_copy():
    path = save_whole(started(), Path("s.jsonl"))
    first, second = Saver.resume(open_session(path)), Saver.resume(open_session(path))
    first.session.append(Prompt("First"))
    second.session.append(Prompt("Second"))
    assert "another playground" in second.notices[0]
    assert [open_session(each.path).session.tip.step.text for each in (first, second)] == ["First", "Second"]


def test_a_full_disk_warns_once_and_everything_moves_elsewhere(monkeypatch):
    saver, warnings = Saver(started()), []
    saver.on_problem = lambda: warnings.append(saver.problem)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", full)
        play(saver.session, "read", {}, {})
    assert len(warnings) == 1
    assert "No space left" in warnings[0]
    saver.move_to(Path("elsewhere.jsonl"))
    assert len(open_session(saver.path).session.nodes) == len(saver.session.nodes)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text.replace('"version": 1', '"version": 99'), "Upgrade"),
        (lambda text: text.replace('"kind": "prompt"', '"kind": 5', 1), "is damaged"),
        (lambda text: "hello", "not a playground session"),
    ],
)
def test_what_cannot_be_opened_says_why(change, said):
    Path("s.jsonl").write_text(change(FIXTURE.read_text()))
    with pytest.raises(InputError, match=said):
        open_session(Path("s.jsonl"))


def test_an_editors_mark_and_line_endings_do_no_harm():
    Path("s.jsonl").write_bytes(b"\xef\xbb\xbf" + FIXTURE.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert len(open_session(Path("s.jsonl")).session.nodes) == len(open_session(FIXTURE).session.nodes)


def test_binary_data_after_the_header_is_refused_unread():
    shutil.copy(FIXTURE, "s.jsonl")
    os.truncate("s.jsonl", 10**10)
    with pytest.raises(InputError, match="binary data"):
        open_session(Path("s.jsonl"))


def test_saving_never_replaces_another_file():
    Path("notes.txt").write_text("mine")
    with pytest.raises(InputError):
        Saver.at(Path("notes.txt"))
    with pytest.raises(InputError):
        save_whole(Session(), Path("notes.txt"))


@settings(max_examples=settings.default.max_examples // 6)  # each exports in every format
@given(st.data())
def test_a_mangled_session_is_refused_or_works_everywhere(data):
    records = [json.loads(line) for line in FIXTURE.read_text().splitlines()]
    index = data.draw(st.integers(0, len(records) - 1))
    records[index] = data.draw(mutations(records[index]))
    Path("s.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    try:
        session = open_session(Path("s.jsonl")).session
        for branch in list(session.branches):
            session.switch(branch)
            timeline = Timeline()
            timeline.update(session.tip)
            for row in timeline.rows:
                assert describe(row, 80)
                assert all(list(items(row, session.tip)) for items in (step_items, request_items, response_items))
            assert summary(session, None)
            assert isinstance(diagnose(case_at(session.tip)), list)
            assert all(render(form, session, session.path(), Project.around()) for form in FORMATS)
    except InputError as error:
        assert str(error)
