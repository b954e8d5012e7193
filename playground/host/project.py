"""The user's project: its root, and how a session names the files in it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from playground.core.sources import Source, SourceKind
from playground.core.values import as_object, as_text
from playground.host.files import append_line, read_lines
from playground.host.places import bundled, data_folder, sessions_folder

_MARKERS = ("pyproject.toml", ".git", "setup.py", "requirements.txt")


def _is_shared(folder: Path) -> bool:
    """A folder such as /tmp, where anyone could have left a file for us to find."""
    return os.name != "nt" and bool(folder.stat().st_mode & 0o002)


class Project(NamedTuple):
    root: Path

    @classmethod
    def around(cls, folder: Path | None = None) -> Project:
        """The nearest folder above that looks like a project's root, or else the folder itself."""
        start = (folder or Path.cwd()).resolve()
        with suppress(OSError):
            for candidate in (start, *start.parents):
                if candidate != start and (candidate == Path.home() or _is_shared(candidate)):
                    break
                if any((candidate / marker).exists() for marker in _MARKERS):
                    return cls(candidate)
        return cls(start)

    @classmethod
    def of_session(cls, file: Path, sources: Iterable[str]) -> Project:
        """Where a session's files are on this machine: here, around the session file, or where it was made."""
        candidates = [cls.around(), cls.around(file.parent)]
        if made_in := _recorded_root(file):
            is_own = file.resolve().parent == sessions_folder().resolve()
            candidates.insert(0 if is_own else len(candidates), cls(made_in))
        parsed = [*map(Source.parse, sources)]
        return max(candidates, key=lambda project: sum(map(project.holds, parsed)))

    def record_as_home_of(self, session_file: Path) -> None:
        """The record stays on this machine, so that the session itself names no absolute path."""
        with suppress(OSError):
            append_line(
                data_folder() / "projects.jsonl", {"session": str(session_file.resolve()), "root": str(self.root)}
            )

    @property
    def import_roots(self) -> list[Path]:
        """Later ones come first on the import path."""
        here = [Path.cwd()] if Path.cwd().is_relative_to(self.root) else []
        return list(dict.fromkeys([self.root, self.root / "src", *here]))

    def source_for(self, path: Path, member: str = "", kind: SourceKind = SourceKind.FILE) -> Source:
        """A file is named from the root, and a sample so that it is found on any machine."""
        path = path.resolve()
        if path.parent == bundled("sample_tools"):
            return Source(SourceKind.SAMPLE, path.name, member)
        return Source(kind, self.relative(path), member)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)

    def path_of(self, source: Source) -> Path | None:
        """None for an MCP server, and for a module that is installed rather than part of the project."""
        match source.kind:
            case SourceKind.SAMPLE:
                return bundled("sample_tools") / Path(source.location).name
            case SourceKind.FILE | SourceKind.SYSTEM:
                return self.root / source.location
            case SourceKind.MODULE:
                stems = (root.joinpath(*source.location.split(".")) for root in reversed(self.import_roots))
                files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
                return next((file for file in files if os.path.isfile(file)), None)
            case SourceKind.MCP | SourceKind.OBJECT:
                return None

    def holds(self, source: Source) -> bool:
        path = self.path_of(source)
        return path is not None and os.path.isfile(path)

    def trust_key(self, source: Source) -> str:
        """What the user agrees to: this very file and object, and not whatever has its name in another project."""
        if source.kind in (SourceKind.SAMPLE, SourceKind.MCP):
            return str(source)
        path = self.path_of(source)
        if path is None:
            return f"{source} in {self.root}"
        kind = SourceKind.FILE if source.kind is SourceKind.MODULE else source.kind
        return str(Source(kind, os.path.normpath(path), source.member))


def _recorded_root(session_file: Path) -> Path | None:
    with suppress(OSError):
        for record in map(as_object, reversed(read_lines(data_folder() / "projects.jsonl"))):
            if record.get("session") == str(session_file.resolve()):
                return Path(as_text(record.get("root")))
    return None
