"""Replacing files so that a failure leaves their previous content intact."""

import os
import secrets
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from playground.errors import InputError
from playground.host.files import about


def check_writable(path: Path) -> None:
    """Raise `InputError` if `replace_files` could not write `path`. Nothing is created."""
    with about(path):
        real_path = path.resolve()
        if real_path.is_dir():
            raise InputError("it is a directory")
        if real_path.is_symlink():
            raise InputError("it is a symbolic link to itself")
        # A rename ignores the permissions of the file that it replaces.
        if real_path.exists() and not os.access(real_path, os.W_OK):
            raise InputError("the file is read-only")
        directory = next(parent for parent in real_path.parents if parent.exists())
        if not directory.is_dir():
            raise InputError(f"{directory} is not a directory")
        if not os.access(directory, os.W_OK | os.X_OK):
            raise InputError(f"the directory {directory} is read-only")


def replace_files(contents: Mapping[Path, bytes], new_file_mode: int = 0o666) -> None:
    """Write every content to a temporary file, and then rename each over its path or its symbolic link's target.

    A replaced file keeps its mode. The bytes are not redacted.
    """
    for path in contents:
        check_writable(path)
    with ExitStack() as cleanup:
        temporary_paths = {}
        for path, content in contents.items():
            with about(path):
                real_path = path.resolve()
                real_path.parent.mkdir(parents=True, exist_ok=True)
                temporary_path = temporary_paths[path] = real_path.with_name(f".playground-{secrets.token_hex(8)}.tmp")
                temporary_path.touch(0o600 if real_path.exists() else new_file_mode, exist_ok=False)
                cleanup.callback(temporary_path.unlink, missing_ok=True)
                with temporary_path.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                if real_path.exists():
                    shutil.copymode(real_path, temporary_path)
        for path, temporary_path in temporary_paths.items():
            with about(path):
                temporary_path.replace(path.resolve())
