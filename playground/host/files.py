"""Reading and writing the user's files, within stated limits."""

import base64
import io
import json
import mimetypes
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import pyperclip

from playground.core.steps import Media
from playground.core.values import Json, parse_json
from playground.core.wording import size
from playground.errors import InputError
from playground.host.secrets import scrub
lazy from playground.host.yaml_data import parse_yaml

MAX_FILE = 64_000_000
MAX_ATTACHMENT = 20_000_000
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = rf"{_STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_TRAILING_COMMA = rf"{_STRING}|,(?=\s*+[\]}}])"


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Name the file or place in any error."""
    try:
        yield
    except InputError as error:
        error.args = (f"{subject}: {error}",)  # it keeps its type and attributes
        raise
    except FileNotFoundError:
        raise InputError(f"{subject}: no such file or folder. Check the path.") from None
    except OSError as error:
        raise InputError(f"{subject}: {error.strerror or error}") from None


def read_bytes(path: Path, limit: int = MAX_FILE) -> bytes:
    with path.open("rb") as file:
        info = os.fstat(file.fileno())
        too_large = info.st_size > limit
        # A pipe or a device has no size to go by.
        data = b"" if too_large else file.read(-1 if stat.S_ISREG(info.st_mode) else limit + 1)
    if too_large or len(data) > limit:
        raise InputError(f"it is larger than the limit of {size(limit)}")
    return data


def read_text(path: Path) -> str:
    return _as_text(read_bytes(path))


def read_input() -> str:
    data = sys.stdin.buffer.read(MAX_FILE + 1)
    if len(data) > MAX_FILE:
        raise InputError(f"it is larger than the limit of {size(MAX_FILE)}")
    return _as_text(data)


def read_clipboard() -> str:
    try:
        return str(pyperclip.paste())
    except pyperclip.PyperclipException:
        raise InputError(
            "it cannot be read here. Install xclip or wl-clipboard, or paste into `playground doctor -`."
        ) from None


def _as_text(data: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def unfenced(text: str) -> str:
    """Without the Markdown code fence that it was copied with. Its lines keep their numbers."""
    body = text.strip()
    return "\n" + body.partition("\n")[2].removesuffix("```") if body.startswith("```") else text


def without_comments(text: str) -> str:
    """Editors allow comments and trailing commas. They become spaces, so that an error still names the right place."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = re.sub(pattern, lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
    return text


def is_json(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonc")


def json_as_yaml(text: str) -> str:
    """The YAML parser says where each value stands, and it reads JSON once the comments and tabs are blanked out."""
    return without_comments(text).replace("\t", " ")


def read_data(path: Path) -> Json:
    """A JSON or YAML file, by its ending."""
    return parse_data(read_text(path), path)


def parse_data(text: str, path: Path) -> Json:
    text = unfenced(text)
    if not text.strip():
        raise InputError("the file is empty")
    if is_json(path):
        return parse_json(without_comments(text))
    return parse_yaml(text)


def read_attachment(path: Path) -> Media:
    with about(path):
        mime_type = "image/webp" if path.suffix.lower() == ".webp" else mimetypes.guess_type(path)[0] or ""
        data = read_bytes(path, MAX_ATTACHMENT)
        if not (mime_type.startswith("image/") or mime_type == "application/pdf") or not data:
            raise InputError("only images and PDFs can be attached" if data else "the file is empty")
    return Media(mime_type, base64.b64encode(data).decode(), path.name)


def open_private(path: Path) -> int:
    """A descriptor that appends to a file which only the user can read."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)


def append_line(path: Path, value: Json) -> None:
    with open(open_private(path), "wb") as file:
        # Starting on a fresh line sets a torn one aside.
        file.write(b"\n" + scrub(json.dumps(value)).encode())


def read_lines(path: Path) -> list[Json]:
    """The whole lines of a file that `append_line` wrote."""
    values = []
    for line in path.read_text(errors="replace").split("\n") if path.is_file() else ():
        try:
            values.append(parse_json(line))
        except InputError:
            continue
    return values
