"""Writing exports, reports and other outputs without replacing a file of the user's."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from playground.core.values import sha256_hex
from playground.errors import InputError
from playground.host.atomic_files import check_writable, replace_files
from playground.host.files import MAX_FILE, about, append_line, read_lines
from playground.host.places import data_folder
from playground.host.secrets import scrub

_HEADER_LENGTH = 1_000_000
_DIGEST_LABEL = "playground-digest:"
_DIGEST_LENGTH = 16
DIGEST_PLACEHOLDER = _DIGEST_LABEL + "0" * _DIGEST_LENGTH


class OutputKind(NamedTuple):
    name: str  # appears in error messages and in the digest history
    header_pattern: str = ""  # matches the start of this kind of output; empty if a user's file could look the same
    is_editable: bool = True  # users edit it, so a copy that changed after it was written is theirs
    is_private: bool = False  # a new file is readable only by its owner


class Output(NamedTuple):
    path: Path
    kind: OutputKind
    text: str


def check_destination(path: Path, kind: OutputKind, force: bool = False) -> None:
    """Raise `InputError` unless an output of `kind` may be written to `path`. Call it before any long work."""
    if is_stream(path):
        return
    check_writable(path)
    if force or not is_occupied(path):
        return
    with about(path):
        if not _is_earlier_output(path, kind):
            description = f"an unmodified {kind.name}" if kind.is_editable else f"a {kind.name}"
            raise InputError(
                f"the file exists and is not {description} that playground wrote. "
                "Choose another path, or replace it with --force (force=True in Python)."
            )


def check_distinct_paths(paths: Iterable[Path | None]) -> None:
    """Raise `InputError` if two of one command's outputs would be written to the same file."""
    real_paths = set()
    for path in paths:
        if path and not is_stream(path):
            if path.resolve() in real_paths:
                raise InputError(f"{path}: two outputs would be written to this file. Choose another path.")
            real_paths.add(path.resolve())


def write_outputs(outputs: Sequence[Output], force: bool = False) -> None:
    """Write `outputs` atomically, with secrets redacted. Nothing is written unless every destination is allowed."""
    check_distinct_paths(output.path for output in outputs)
    files, streams = dict[Path, bytes](), dict[Path, bytes]()
    for path, kind, text in outputs:
        content = scrub(text).encode(errors="backslashreplace")
        (streams if is_stream(path) else files)[path] = content
        check_destination(path, kind, force or _has_content(path, content))
    replace_files(files, 0o600 if any(output.kind.is_private for output in outputs) else 0o666)
    for path, kind, _ in outputs:
        if path in files and kind.is_editable:
            with suppress(OSError):  # without the record, replacing the file may need `force`
                append_line(_get_history_path(path), [kind.name, sha256_hex(files[path])])
    for path, content in streams.items():
        descriptor = _find_standard_descriptor(path)
        with about(path), open(os.dup(descriptor) if descriptor else path, "wb") as stream:
            stream.write(content)


def fill_in_digest(text: str) -> str:
    """Return `text` with its own digest in place of `DIGEST_PLACEHOLDER`, so that a later edit can be detected."""
    before, placeholder, after = text.rpartition(DIGEST_PLACEHOLDER)
    digest = sha256_hex(text.encode(errors="backslashreplace"))[:_DIGEST_LENGTH]
    return f"{before}{_DIGEST_LABEL}{digest}{after}" if placeholder else text


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe, a device, or the file that stdout or stderr is redirected to."""
    return path.exists() and not path.is_dir() and (not path.is_file() or _find_standard_descriptor(path) is not None)


def is_occupied(path: Path) -> bool:
    """Return whether writing to `path` would replace any content."""
    return path.is_file() and not is_stream(path) and path.stat().st_size > 0


def _find_standard_descriptor(path: Path) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _has_content(path: Path, content: bytes) -> bool:
    with about(path):
        return is_occupied(path) and path.stat().st_size == len(content) and path.read_bytes() == content


def _is_earlier_output(path: Path, kind: OutputKind) -> bool:
    """The digest in the file decides, or else those of what this user wrote to `path`, or else the header."""
    with path.open("rb") as file:
        text = file.read(MAX_FILE).decode(errors="replace").replace("\r\n", "\n")
        has_header = bool(kind.header_pattern and re.match(kind.header_pattern, text[:_HEADER_LENGTH]))
        if has_header and kind.is_editable and _DIGEST_LABEL in text:
            before, _, after = text.rpartition(_DIGEST_LABEL)
            return fill_in_digest(before + DIGEST_PLACEHOLDER + after[_DIGEST_LENGTH:]) == text
        if kind.is_editable and (history := read_lines(_get_history_path(path))):
            file.seek(0)
            return [kind.name, hashlib.file_digest(file, "sha256").hexdigest()] in history
    return has_header


def _get_history_path(path: Path) -> Path:
    return data_folder() / "outputs" / f"{sha256_hex(os.fsencode(path.resolve()))}.jsonl"
