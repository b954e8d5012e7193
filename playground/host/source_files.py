"""The files of a project that its developers wrote."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from playground.errors import InputError
from playground.host.files import read_text

MAX_ENTRIES = 200_000
_INSTALLED = ("node_modules", "site-packages", "__pycache__")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class _Rules(NamedTuple):
    folder: Path
    prefix: str  # the way down to that folder from the one that they were written for
    spec: GitIgnoreSpec


def source_files(root: Path, endings: Collection[str]) -> Iterator[Path]:
    """It leaves out what git ignores, what is hidden, and installed packages."""
    rules: dict[Path, list[_Rules]] = {}
    entries = 0
    for name, folders, files in os.walk(root):
        folder, entries = Path(name), entries + len(folders) + len(files)
        if entries > MAX_ENTRIES:
            raise InputError(f"{root} holds more than {MAX_ENTRIES:,} files. Start in your project's own folder.")
        if folder != root and any(mark in (*files, *folders) for mark in _ENVIRONMENT_MARKS):
            folders.clear()
            continue
        ignores = rules[folder] = [
            *(_outer_rules(root) if folder == root else rules[folder.parent]),
            *_rules(folder, folder),
        ]
        folders[:] = [
            each for each in sorted(folders) if each not in _INSTALLED and _is_kept(folder / each, "/", ignores)
        ]
        wanted = (folder / each for each in sorted(files) if os.path.splitext(each)[1] in endings)
        yield from (file for file in wanted if _is_kept(file, "", ignores) and file.is_file())


def _rules(folder: Path, holder: Path, name: str = ".gitignore", prefix: str = "") -> Iterator[_Rules]:
    with suppress(OSError, InputError, ValueError):
        yield _Rules(folder, prefix, GitIgnoreSpec.from_lines(read_text(holder / name).splitlines()))


def _outer_rules(root: Path) -> list[_Rules]:
    """Those of the repository around it. A folder that they ignore was named on purpose, so then none hold."""
    start = root.resolve()
    top = next((each for each in (start, *start.parents) if (each / ".git").exists()), start)
    holders = [
        (top, ".git/info/exclude"),
        *((each, ".gitignore") for each in start.parents[::-1] if each.is_relative_to(top)),
    ]
    prefixes = (f"{start.relative_to(holder).as_posix()}/".removeprefix("./") for holder, _ in holders)
    found = [
        each
        for (holder, name), prefix in zip(holders, prefixes, strict=True)
        for each in _rules(root, holder, name, prefix)
    ]
    return [] if any(each.prefix and each.spec.match_file(each.prefix) for each in found) else found


def _is_kept(path: Path, ending: str, ignores: list[_Rules]) -> bool:
    """The nearest .gitignore that has a word on it decides."""
    verdicts = (
        spec.check_file(prefix + path.relative_to(folder).as_posix() + ending).include
        for folder, prefix, spec in reversed(ignores)
    )
    return not path.name.startswith(".") and not next((each for each in verdicts if each is not None), False)
