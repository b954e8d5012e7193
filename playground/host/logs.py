"""The log that `--verbose` turns on. It says what was done and how long it took, and never holds a key."""

import logging
import sys
from pathlib import Path

from playground.core.wording import visible
from playground.host.files import about, open_private
from playground.host.places import data_folder
from playground.host.secrets import scrub

_MOST_BYTES = 5_000_000


class _WithoutKeys(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return visible(scrub(super().format(record)))


def start_logging(to_terminal: bool) -> Path:
    """Libraries add only their warnings, since their debug lines may quote headers. Returns the file."""
    path = data_folder() / "playground.log"
    with about(path):
        if path.is_file() and path.stat().st_size > _MOST_BYTES:
            path.replace(path.with_suffix(".old.log"))
        streams = [open(open_private(path), "a", encoding="utf-8")]  # noqa: SIM115 - it is open until we exit
    for handler in map(logging.StreamHandler, [*streams, sys.stderr] if to_terminal else streams):
        handler.setFormatter(_WithoutKeys("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        logging.getLogger().addHandler(handler)
    logging.getLogger("playground").setLevel(logging.DEBUG)
    return path
