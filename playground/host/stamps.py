"""Telling whether files have been saved since they were read."""

import os
from collections.abc import Mapping
from pathlib import Path

type Stamp = list[int]  # the time and the size, as the worker reports them too; empty for a file that is not there


def stamp_of(path: Path | str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_mtime_ns, status.st_size]


def saved_since(stamps: Mapping[str, Stamp]) -> list[str]:
    return [path for path, stamp in stamps.items() if stamp_of(path) != stamp]
