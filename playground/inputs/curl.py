"""Taking a pasted curl command apart. Nothing is run or expanded."""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

from playground.dialects.routes import is_model_route
from playground.errors import InputError
from playground.host.files import about, read_text
from playground.host.secrets import SECRET_HEADERS, remember

_DATA_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--json")
_HEREDOC = re.compile(r"<<-?[ \t]*(['\"]?)(\w+)\1([^\n]*)\n(.*?)\n[ \t]*\2[ \t]*(?:\n|$)", re.DOTALL)
# shlex takes seconds over a body with an image in it, and does not know the $'...' that browsers write.
_PIECE = re.compile(
    r"""\$'(?P<escaped>(?:[^'\\]|\\.)*+)'|'(?P<single>[^']*+)'|"(?P<double>(?:[^"\\]|\\.)*+)\"|"""
    r"""(?P<gap>[\\^`][ \t]*+\n|\s++)|(?P<unclosed>\$?['"])|\\?(?P<bare>.)""",
    re.DOTALL,
)
_START = re.compile(r"^[ \t]*(?:\$ )?curl(?:\.exe)?\s", re.MULTILINE)


class CurlCommand(NamedTuple):
    url: str
    body: str


def is_curl(text: str) -> bool:
    return not text.lstrip().startswith(("{", "[")) and bool(_START.search(text[:2000]))


def parse_curl(text: str, folder: Path | None) -> CurlCommand:
    text, stdin = text.replace("\r\n", "\n"), ""
    start = _START.search(text)
    text = text[start.start() if start else 0 :]
    if (opening := text.find("<<")) >= 0 and (heredoc := _HEREDOC.match(text, opening)):
        text, stdin = text[:opening] + heredoc[3], heredoc[4]
    words = _words(text)
    url, body = "", None
    for word, following in zip(words, [*words[1:], ""], strict=True):
        option, equals, value = word.partition("=")
        if word in _DATA_OPTIONS or (equals and option in _DATA_OPTIONS) or word.startswith("-d{"):
            body = following if word in _DATA_OPTIONS else word[2:] if word.startswith("-d{") else value
        elif secret := re.match(rf"(?i)(?:{'|'.join(SECRET_HEADERS)}):\s*(.+)", word):
            remember(secret[1])
        elif not url and is_model_route(word):
            url = word.removeprefix("--url=")
    if body is None:
        raise InputError("the curl command sends no body. It needs -d or --data.")
    if body.startswith("@"):
        body = stdin if body == "@-" else _body_file(body[1:], folder)
    return CurlCommand(url, body)


def _words(command: str) -> list[str]:
    words: list[list[str]] = [[]]
    for piece in _PIECE.finditer(command):
        kind = piece.lastgroup or ""
        if kind == "unclosed":
            raise InputError("a quote in the curl command is never closed")
        if kind == "gap":
            words.append([])
        elif kind == "double":
            words[-1].append(re.sub(r'\\([$`"\\])|\\\n', r"\1", piece[kind]))
        else:
            words[-1].append(_unescape(piece[kind]) if kind == "escaped" else piece[kind])
    return ["".join(word) for word in words if word]


def _body_file(name: str, folder: Path | None) -> str:
    """Only a file beside the command: one from someone else must not read whatever it likes."""
    if folder is None or Path(name).name != name.removeprefix("./"):
        raise InputError(f"the command's body is in {name}. Import that file instead.")
    with about(name):
        return read_text(folder / name)


def _unescape(text: str) -> str:
    with warnings.catch_warnings(action="ignore"):  # an unknown escape stays as it is, as in a shell
        return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
