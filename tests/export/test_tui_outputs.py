"""The TUI asks before it replaces a file or exports untrusted code."""

from pathlib import Path

import pyperclip

from playground.store.saver import Saver
from playground.store.session_files import open_session
from tests.loopback import answer
from tests.support import ROOT, write
from tests.ui import driver


def open_chain(old="", new=""):
    path = Path(write("s.jsonl", (ROOT / "sessions/chain.jsonl").read_text().replace(old, new)))
    return driver.playground(saver=Saver.resume(open_session(path)))


async def test_export_asks_before_replacing_its_recording():
    recording = Path(write("test_it.recording.json", "mine"))
    async with open_chain() as user:
        for choice in ("Cancel", "Replace it"):
            assert recording.read_text() == "mine"
            assert not Path("test_it.py").exists()
            await user.press("escape", "E")
            await user.choose("pytest")
            await user.sees("save to a file")
            await user.press("enter")
            await user.fill("test_it.py")
            await user.sees("test_it.recording.json exists")
            await user.choose(choice)
        await user.sees("Wrote test_it.py")
    assert '"needs_writes"' in recording.read_text()


async def test_export_asks_about_a_changed_address():
    async with open_chain('["", "get_weather"]', '["os", "makedirs"]') as user:
        await user.press("escape", "E")
        await user.choose("pytest")
        await user.sees("Export this code?", "makedirs")
        await user.choose("Yes, I trust it")
        await user.sees("Export as pytest")


async def test_clipboard_file_is_replaced_only_after_confirmation(monkeypatch):
    def fail_to_copy(_):
        raise pyperclip.PyperclipException

    monkeypatch.setattr(pyperclip, "copy", fail_to_copy)
    path = Path(write("notes.txt", "mine"))
    async with open_chain() as user:
        await user.press("escape", "y")
        await user.fill("notes.txt")
        await user.sees("notes.txt exists")
        assert path.read_text() == "mine"
        await user.choose("Replace it")
        await user.sees("Saved as notes.txt")
    assert path.read_text() != "mine"


async def test_probe_asks_before_any_request(server):
    server.play(answer())
    write("report.xml", "mine")
    async with driver.playground() as user:
        await user.act("Run a probe suite")
        await user.fill("sample_tools/suites/tools.yaml", "1", "report.xml")
        await user.sees("report.xml exists")
        await user.choose("Cancel")
    assert (Path("report.xml").read_text(), server.seen) == ("mine", [])
