"""Filling in a template, and having ruff drop the unused imports and lay the code out."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import jinja2

from playground.core.literals import literal
from playground.errors import InputError
from playground.export.imports import Imports
from playground.host.secrets import scrub

TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader("playground.export"), jinja2.PackageLoader("playground", "dialects")]
    ),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"literal": literal, "zip": zip}


def python_source(template: str, imports: Imports, width: int = 88, **values: Any) -> str:
    root = imports.project.root  # by which ruff tells the user's modules from libraries
    text = scrub(TEMPLATES.get_template(template).render(values))
    text = _ruff(
        text,
        root,
        "check",
        "--fix-only",
        "--select",
        "I,F401",
        "--config",
        f"lint.isort.known-first-party={imports.own_packages}",
    )
    return formatted(text, root, width)


def formatted(text: str, root: Path, width: int) -> str:
    return _ruff(text, root, "format", "--line-length", str(width))


def _ruff(text: str, root: Path, *arguments: str) -> str:
    # -P keeps a `ruff.py` in the user's project from being run in its place.
    command = [sys.executable, "-P", "-m", "ruff", *arguments, "--isolated", "--no-cache", "-"]
    done = subprocess.run(command, input=text.encode(), capture_output=True, cwd=root, check=False)
    if done.returncode:
        raise InputError(f"the export could not be formatted: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done.stdout.decode()
