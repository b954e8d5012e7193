"""Opening session files. Nothing here runs code, sends anything or writes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from playground.core.session import Session
from playground.core.sources import sources_of
from playground.core.values import Json, as_object, as_text
from playground.errors import InputError
from playground.host.files import about
from playground.host.places import locate_sample, sessions_folder
from playground.host.process import without_collections
from playground.host.project import Project
from playground.store.format import Decoder, is_header, parse_line

_MAX_HEADER_BYTES = 65_536  # ours is under 2 kB, since its title is truncated
_CHUNK_BYTES = 16_000_000


class Opened(NamedTuple):
    session: Session
    path: Path
    size: int  # of the file when it was read
    blobs: tuple[str, ...]
    torn: bytes = b""  # a last line that was cut off in the writing

    @property
    def project(self) -> Project:
        return Project.of_session(self.path, sources_of(self.session.state))

    @property
    def notices(self) -> list[str]:
        torn = f"{self.path.name}: its last line was cut off while it was written, and is set aside."
        return [torn] if self.torn else []


class Listed(NamedTuple):
    path: Path
    title: str
    modified: float


def _parsed(line: bytes) -> Json:
    with suppress(InputError, UnicodeDecodeError):
        return parse_line(line.decode("utf-8-sig"))
    return None


def _read_header(file: BinaryIO) -> tuple[Json, bytes]:
    """Return the first non-blank line as JSON, and the bytes consumed. A file that is no session is not read on."""
    consumed = b""
    while not consumed.strip() and (line := file.readline(_MAX_HEADER_BYTES - len(consumed))):
        consumed += line
    return _parsed(consumed.lstrip()), consumed


def _read_lines(file: BinaryIO) -> Iterator[bytes]:
    """Yield lines of any length. Binary data may have no line end at all, so it is refused after one chunk."""
    while chunk := file.readline(_CHUNK_BYTES):
        chunks = [chunk]
        while len(chunk) == _CHUNK_BYTES and not chunk.endswith(b"\n"):
            if b"\0" in chunk:
                raise InputError("it is damaged: binary data follows its last complete line")
            chunks.append(chunk := file.readline(_CHUNK_BYTES))
        yield b"".join(chunks)


def _header(path: Path) -> Json:
    with path.open("rb") as file:
        return _read_header(file)[0]


def is_session(path: Path) -> bool:
    with about(path):
        return locate_sample(path).is_file() and is_header(_header(locate_sample(path)))


def open_session(path: Path) -> Opened:
    """Read a session of any size, line by line."""
    with about(path), (path := locate_sample(path)).open("rb") as file:
        header, consumed = _read_header(file)
        decoder, byte_count, torn = Decoder(header), len(consumed), b""
        with without_collections():  # they would double the time
            for number, line in enumerate(_read_lines(file), consumed.count(b"\n") + 1):
                byte_count += len(line)
                if line.isspace():
                    continue
                if not line.endswith(b"\n") and _parsed(line) is None:
                    torn = line
                    break
                try:
                    decoder.add(line.decode())
                except (InputError, UnicodeDecodeError) as error:
                    raise InputError(
                        f"line {number} is damaged: {error}. The lines before it open if you cut it there."
                    ) from None
    return Opened(decoder.session, path, byte_count, tuple(decoder.blobs), torn)


def list_sessions(folder: Path | None = None) -> list[Listed]:
    """The newest first."""
    found = []
    for path in (folder or sessions_folder()).glob("*.jsonl"):
        with suppress(OSError):
            if is_header(header := _header(path)):
                found.append(Listed(path, as_text(as_object(header).get("title")), path.stat().st_mtime))
    return sorted(found, key=lambda each: each.modified, reverse=True)


def read_many(paths: Iterable[Path], problems: list[str], except_for: Path | None = None) -> Iterator[Session]:
    """Sessions and folders of them, or else every saved session. In a folder, a damaged one is passed over."""
    for path in [*map(locate_sample, paths)] or [sessions_folder()]:
        if not path.is_dir() and path != sessions_folder():
            yield open_session(path).session
            continue
        for listed in reversed([each for each in list_sessions(path) if each.path != except_for]):
            try:
                yield open_session(listed.path).session
            except InputError as error:
                problems.append(str(error))
