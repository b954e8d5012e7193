"""Editing a user's file in place changes no other byte of it."""

import os
from pathlib import Path

import pytest

from playground.errors import InputError
from playground.host import secrets
from playground.host.files import read_data
from playground.probe.suite_edits import add_case
from playground.tools.source_edits import SourceEdit, write_edits
from tests.support import started, write

YAML_SUITE = "# dummy_customer_id é\ncases:\n  - prompt: Hi\n    expect: []\n\n\n"
JSON_HEAD = '{\n\t"fake": {"cases": [1]}, // dummy_customer_id é\n\t"cases": [{"prompt":"Hi", "expect":[]}'
JSON_TAIL = ',],\n\t"runs": 1e0\n}'


@pytest.fixture(autouse=True)
def registered_secret():

    secrets.remember("dummy_customer_id")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be")])
@pytest.mark.parametrize(("name", "head", "tail"), [("s.yaml", YAML_SUITE, ""), ("s.json", JSON_HEAD, JSON_TAIL)])
def test_added_case_leaves_existing_bytes(name, head, tail, mark, encoding, newline):
    head, tail = (text.replace("\n", newline).encode(encoding) for text in (mark + head, tail))
    path = Path(write(name, head + tail))
    path.chmod(0o640)
    add_case(path, started().state, {"expect": ["read"]})
    content = path.read_bytes()
    assert content.startswith(head)
    assert content.endswith(tail)
    assert "\n" not in content.decode(encoding).replace(newline, "")
    assert read_data(path)["cases"][1] == {"prompt": "Weather?", "expect": ["read"]}
    assert path.stat().st_mode & 0o777 == 0o640


def test_secret_in_the_session_stays_out_of_the_added_case():
    add_case(Path(write("s.yaml", YAML_SUITE)), started("Use dummy_customer_id").state, {"expect": []})
    assert read_data(Path("s.yaml"))["cases"][1]["prompt"] == f"Use {secrets.REMOVED}"


def test_source_edits_are_unredacted_and_all_or_nothing():
    edits = [SourceEdit(Path(write(name, "old\r\n")), "old\r\n", "dummy_customer_id\r\n", "utf-8") for name in "ab"]
    write("b", "changed")
    with pytest.raises(InputError, match="has changed"):
        write_edits(edits)
    assert Path("a").read_bytes() == b"old\r\n"
    inode = os.stat("a").st_ino
    write_edits(edits[:1])
    assert Path("a").read_bytes() == b"dummy_customer_id\r\n"
    assert os.stat("a").st_ino != inode  # renamed into place, never truncated
