"""Inserting a case into a suite file, leaving every existing byte as it is."""

import codecs
import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from playground.core.values import JsonObject, pretty
from playground.errors import InputError
from playground.host.files import is_json, parse_data, without_comments
from playground.host.yaml_data import dump_yaml
from playground.probe.cases import one_or_more

_BYTE_ORDER_MARK = "\ufeff"


def append_case(content: bytes, path: Path, case: JsonObject) -> bytes:
    """Return `content` with `case` as its last case, in the file's own encoding and line endings."""
    encoding = _detect_encoding(content)
    text = content.decode(encoding)
    newline = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"
    suite = parse_data(text.removeprefix(_BYTE_ORDER_MARK), path)
    expected = suite | {"cases": [*one_or_more(suite["cases"]), case]}
    for candidate in (_generate_json_edits if is_json(path) else _generate_yaml_edits)(text, case, newline):
        with suppress(InputError):
            if parse_data(candidate.removeprefix(_BYTE_ORDER_MARK), path) == expected:
                return candidate.encode(encoding, "backslashreplace")
    raise InputError("a case can be added only where `cases` is a block list and the last key")


def _detect_encoding(content: bytes) -> str:
    """Return a codec that decodes a byte order mark as a character, so that encoding restores the same bytes."""
    encoding = json.detect_encoding(content).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if content.startswith(codecs.BOM_UTF16_LE) else "-be")
    return encoding


def _generate_yaml_edits(text: str, case: JsonObject, newline: str) -> Iterator[str]:
    separator = "" if text.endswith(("\n", "\r")) else newline
    for width in range(9):
        yield (
            text + separator + textwrap.indent(dump_yaml([case], inline_plain=True), " " * width).replace("\n", newline)
        )


def _generate_json_edits(text: str, case: JsonObject, newline: str) -> Iterator[str]:
    """Yield one edit for each key named `cases`, since a nested object may have such a key too."""
    plain_json = without_comments(text)
    case_text = ("\n" + textwrap.indent(pretty(case), "    ")).replace("\n", newline)
    for key in re.finditer(r'"cases"\s*:\s*', plain_json):
        start = key.end()
        cases, end = json.JSONDecoder().raw_decode(plain_json, start)
        if isinstance(cases, list):
            index = len(plain_json[: end - 1].rstrip())
            yield f"{text[:index]}{',' if cases else ''}{case_text}{text[index:]}"
        else:
            yield f"{text[:start]}[{text[start:end]},{case_text}]{text[end:]}"
