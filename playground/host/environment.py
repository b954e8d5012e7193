"""The project's `.env` file, beneath the real environment.

Its variables never enter our own process, where a stranger's HTTPS_PROXY could redirect the user's key.
"""

import io
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path

lazy from dotenv import dotenv_values, parser, variables

from playground.errors import InputError
from playground.host.files import about, read_text
from playground.host.project import Project
from playground.host.secrets import KEY_VARIABLES, remember_if_secret

URL_VARIABLES = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL")
_IN_THE_PATH = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")  # of a request to Vertex
_PLAIN_WORDS = re.compile(r"\w[\w+=-]*( \w[\w+=-]*)*")  # so no path, URL, host name, option or shell syntax


@dataclass(frozen=True, slots=True)
class Environment:
    file: Path | None = None
    # Left out of the repr, since a crash report may show one.
    from_file: dict[str, str] = field(default_factory=dict, repr=False)
    borrowed: frozenset[str] = frozenset()  # the variables that took part of their value from the shell, by ${NAME}
    is_named: bool = False  # the user chose this file, as opposed to our finding it

    @property
    def urls_from_file(self) -> set[str]:
        return {name for name in URL_VARIABLES if self.from_file.get(name) and not os.environ.get(name)}

    @property
    def file_has_key(self) -> bool:
        """Whether it has a key of its own. One that it borrows from the shell is the user's."""
        has_key = any(self.from_file.get(name, "").strip() for name in KEY_VARIABLES)
        return has_key and self.borrowed.isdisjoint(KEY_VARIABLES)

    @property
    def file_urls_are_usable(self) -> bool:
        """Whether a request to the file's base URL would carry nothing from the shell."""
        return self.file_has_key and self.borrowed.isdisjoint({*self.urls_from_file, *_IN_THE_PATH})

    def harmless_part(self) -> Environment:
        """Only the values that cannot lead a program to the folder's code or to another host.

        The variables that can do so are too many to list (PYTHONPATH, LD_PRELOAD, NODE_OPTIONS, BASH_ENV and so on),
        so it is the values that are judged.
        """
        folders = [Path.cwd(), *([self.file.parent] if self.file else [])]

        def is_harmless(name: str, value: str) -> bool:
            paths = (folder / word for folder in folders for word in value.split())
            return (
                name not in self.borrowed
                and bool(_PLAIN_WORDS.fullmatch(value))
                and not any(map(os.path.exists, paths))
            )

        return replace(
            self, from_file={name: value for name, value in self.from_file.items() if is_harmless(name, value)}
        )

    def variables(self, with_file_urls: bool = True) -> dict[str, str]:
        """What the tools and the connection see. A base URL from the file is paired with the file's key alone."""
        real = {name: value for name, value in os.environ.items() if value or name not in self.from_file}
        merged = self.from_file | real
        uses_file_url = with_file_urls and self.urls_from_file and self.file_urls_are_usable
        # Both names come from one place, or the file's GOOGLE_API_KEY would beat a real GEMINI_API_KEY.
        keys = self.from_file if uses_file_url or not any(real.get(name) for name in KEY_VARIABLES) else real
        dropped = {*KEY_VARIABLES, *(() if uses_file_url else self.urls_from_file)}
        kept = {name: value for name, value in merged.items() if name not in dropped}
        return kept | {name: keys[name] for name in KEY_VARIABLES if name in keys}


def find_environment(named: Path | None, folders: Iterable[Path]) -> Environment:
    """The named file, or else the first `.env` in these folders."""
    file = named or next((folder / ".env" for folder in folders if (folder / ".env").is_file()), None)
    return read_environment(file, is_named=named is not None) if file else Environment()


def read_project_environment(directory: Path) -> Environment:
    """Return the `.env` that a program in `directory` may load by itself, whose secrets are redacted from then on."""
    with suppress(InputError):  # the program reports a broken file itself
        return find_environment(None, [directory, Project.around(directory).root])
    return Environment()


def read_environment(file: Path, is_named: bool = False) -> Environment:
    with about(os.path.relpath(file)):
        text = read_text(file)
        for binding in parser.parse_stream(io.StringIO(text)):
            if binding.error or "\0" in f"{binding.key}{binding.value}" or "=" in (binding.key or ""):
                written = binding.original.string
                line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
                # The line itself may hold a secret, so it is not shown.
                raise InputError(f"line {line} cannot be read. Write it as NAME=value, and close any quote.")
    values = {name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value is not None}
    for name, value in values.items():
        remember_if_secret(name, value)
    without_the_shell = _own_values(text)
    borrowed = frozenset(name for name, value in values.items() if value != without_the_shell[name])
    return Environment(file.absolute(), values, borrowed, is_named)


def _own_values(text: str) -> dict[str, str]:
    """What each variable would be if the shell had none to fill in."""
    values: dict[str, str] = {}
    for binding in parser.parse_stream(io.StringIO(text)):
        if binding.key and binding.value is not None:
            values[binding.key] = "".join(atom.resolve(values) for atom in variables.parse_variables(binding.value))
    return values
