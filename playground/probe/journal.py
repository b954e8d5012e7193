"""Replies that have been paid for, kept on disk so that an interrupted run need not ask for them again."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from playground.core.records import decode, encode
from playground.core.steps import Reply
from playground.core.values import as_object, as_text, canonical, sha256_hex
from playground.dialects import with_reading
from playground.errors import InputError
from playground.host.files import append_line, read_lines
from playground.host.places import data_folder


def digest(*values: object) -> str:
    return sha256_hex(canonical(values).encode())[:24]


class Journal:
    def __init__(self, suite: Path, purpose: str = "") -> None:
        self.path = data_folder() / "probes" / f"{digest(str(suite.resolve()))}{purpose}.jsonl"

    def replies(self) -> defaultdict[str, list[Reply]]:
        kept = defaultdict(list)
        for record in map(as_object, read_lines(self.path)):
            with suppress(InputError):
                kept[as_text(record.get("key"))].append(with_reading(decode(Reply, record.get("reply"))))
        return kept

    def keep(self, key: str, reply: Reply) -> None:
        with suppress(OSError):  # the measurement goes on; only resuming is lost
            append_line(self.path, {"key": key, "reply": encode(reply)})

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)
