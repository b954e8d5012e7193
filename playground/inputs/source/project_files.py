"""What the reader of one source file may ask about the project around it."""

import ast
from typing import Any, NamedTuple

from playground.doctor.program import UNREAD_FILE
from playground.doctor.shown_values import Unknown


class Module(NamedTuple):
    path: str
    statements: list[ast.stmt]


class ProjectFiles:
    """This base class is for a paste, which has no project. Each `line` also identifies the file that it is in."""

    main_path = ""

    def find_module(self, name: str, line: int) -> Module | None:
        """Return the project's module that an import of `name` refers to."""
        return None

    def load_data(self, path: str, line: int, *, is_strict_json: bool) -> Any:
        """Return the value of a JSON or YAML file. `path` may be relative, and may hold a wildcard.

        `is_strict_json` says that the program's parser raises on a comment or a trailing comma.
        """
        return Unknown(f"{UNREAD_FILE}{path.rpartition('/')[2]})")

    def is_package_index(self) -> bool:
        """Return whether the main file is an `__init__.py` or an `index.ts`, whose imports are mostly re-exports."""
        return False

    def is_large(self, line: int) -> bool:
        """Return whether the file is so large that only its relevant functions are followed."""
        return False

    def is_relevant(self, function: ast.FunctionDef | ast.AsyncFunctionDef, is_called: bool) -> bool:
        """Return whether the body of `function` is worth following."""
        return True
