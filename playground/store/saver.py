"""Appends every change to a session's file as it happens."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

lazy from filelock import BaseFileLock, FileLock, Timeout

from playground.core.session import Appended, Node, Session, command_at
from playground.core.steps import Configure, Declare, Handover, Note, Prompt, RunStep, Sync
from playground.core.wording import clip
from playground.errors import InputError
from playground.host.files import about, open_private
from playground.host.places import bundled, sessions_folder
from playground.host.project import Project
from playground.host.secrets import scrub
from playground.store.format import Encoder, header_line
from playground.store.session_files import Opened, is_session, open_session


def new_path() -> Path:
    return sessions_folder() / f"{datetime.now().astimezone():%Y%m%d-%H%M%S}-{os.urandom(4).hex()}.jsonl"


class Saver:
    """After a failure the session lives on in memory, and `move_to` saves all of it elsewhere."""

    def __init__(self, session: Session, path: Path | None = None) -> None:
        self.session = session
        self.path = path or new_path()
        self.project = Project.around()
        self.problem = ""
        self.notices: list[str] = []
        self.from_elsewhere = False  # opened from a file that need not be the user's own
        self.on_problem: Callable[[], object] = lambda: None
        self._encoder = Encoder()
        self._written = 0
        self._descriptor: int | None = None
        self._lock: BaseFileLock | None = None
        session.observers.append(self._save)

    @classmethod
    def resume(cls, opened: Opened) -> Saver:
        """Go on in the same file. If that cannot be ours alone, go on in a copy."""
        saver = cls(opened.session)
        saver.project = opened.project
        saver.notices += opened.notices
        if opened.path.resolve().parent == bundled("sessions"):
            return saver
        saver.from_elsewhere = opened.path.resolve().parent != sessions_folder().resolve()
        try:
            with about(opened.path):
                saver._claim(opened.path)
                if opened.path.stat().st_size != opened.size:
                    raise InputError("it has changed since it was read")
                saver._continue_file(opened)
        except InputError as error:
            saver._release()
            saver.notices.append(f"{error}. Changes will be saved in a copy, {saver.path}.")
        return saver

    @classmethod
    def at(cls, path: Path | None, branch: str = "") -> Saver:
        """Start saving at `path`. A session that is there already is kept, and gains `branch` if that is named."""
        if path and is_session_to_keep(path):
            saver = cls.resume(open_session(path))
            if branch:
                saver.session.fork(None, branch)
            return saver
        return cls(Session(), path)

    @property
    def saved(self) -> bool:
        return self._descriptor is not None and not self.problem

    def move_to(self, path: Path) -> Path:
        if path.exists() and path.stat().st_size:
            raise InputError(f"{path} exists already. Choose another name.")
        self._release()
        self.path, self.problem, self._written, self._encoder = path, "", 0, Encoder()
        self.flush()
        if self.problem:
            raise InputError(self.problem)
        return path

    def flush(self) -> None:
        if self.problem:
            return
        try:
            with about(self.path):
                if self._descriptor is None:
                    self._write_line(self._begin_file())
                for change in self.session.changes[self._written :]:
                    for line in self._encoder.lines(change):
                        self._write_line(line)
            self._written = len(self.session.changes)
        except InputError as error:
            self.problem = f"The session is not being saved. {error}"
            self.on_problem()

    def close(self) -> None:
        with suppress(ValueError):  # it is closed again after a last `move_to`
            self.session.observers.remove(self._save)
        self._release()

    def _save(self) -> None:
        change = self.session.changes[-1]
        if self._descriptor is not None or (isinstance(change, Appended) and _needs_file(change.node)):
            self.flush()

    def _write_line(self, line: str) -> None:
        self._write(f"{scrub(line)}\n".encode())

    def _write(self, data: bytes) -> None:
        assert self._descriptor is not None
        while data:
            data = data[os.write(self._descriptor, data) :]

    def _claim(self, path: Path) -> None:
        self._descriptor = open_private(path)
        if not path.is_file():  # the lock would be created beside a device such as /dev/null, and copy its mode
            return
        real = path.resolve()
        lock = FileLock(real.with_name(f".{real.name}.lock"), blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError("another playground has it open") from None
        self._lock = lock

    def _begin_file(self) -> str:
        self._claim(self.path)
        if self.path.stat().st_size:
            raise InputError("another program has written to it")
        with suppress(OSError):
            self.path.chmod(0o600)
        self.project.record_as_home_of(self.path)
        title = next((node.step.text for node in self.session.nodes if isinstance(node.step, Prompt)), "")
        title = title or ("A Live session" if self.session.state.socket else "")
        return header_line(clip(scrub(title), 100), datetime.now().astimezone().isoformat(timespec="seconds"))

    def _continue_file(self, opened: Opened) -> None:
        assert self._descriptor is not None
        if opened.torn:
            with open(open_private(opened.path.with_name(opened.path.name + ".torn")), "wb") as aside:
                aside.write(opened.torn + b"\n")
            os.ftruncate(self._descriptor, opened.size - len(opened.torn))
        with opened.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            self._write(b"" if file.read() == b"\n" else b"\n")
        self.path, self._encoder, self._written = opened.path, Encoder(opened.blobs), len(self.session.changes)

    def _release(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):  # the file may be a device, or on the full disk that is being left
                os.fsync(self._descriptor)
            os.close(self._descriptor)
        if self._lock:
            self._lock.release()
        self._descriptor = self._lock = None


def _needs_file(node: Node) -> bool:
    """Settings, and notes on them, do not start a file. A note on a program's traffic does."""
    if isinstance(node.step, Note):
        return command_at(node) is not None
    return not isinstance(node.step, Configure | Declare | Sync | Handover | RunStep)


def is_session_to_keep(path: Path) -> bool:
    """Whether the file holds a session. A file that holds anything else is never written over."""
    if path.is_dir() or (path.is_file() and path.stat().st_size and not is_session(path)):
        raise InputError(f"{path} exists and is not a session. Choose another name.")
    return path.is_file() and path.stat().st_size > 0


def save_whole(session: Session, path: Path | None) -> Path:
    saver = Saver(session, path)
    try:
        saver.move_to(saver.path)
    finally:
        saver.close()
    return saver.path
