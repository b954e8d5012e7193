"""Where things are kept."""

import os
from pathlib import Path

import platformdirs

APP = "gemini-tool-playground"
SAMPLE_FILES = ("weather.py", "search.py", "workspace.py")


def data_folder() -> Path:
    return platformdirs.user_data_path(APP, appauthor=False)


def sessions_folder() -> Path:
    return data_folder() / "sessions"


def config_file() -> Path:
    return platformdirs.user_config_path(APP, appauthor=False) / "config.toml"


def bundled(name: str) -> Path:
    """A folder that ships with us: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


def locate_sample(path: Path) -> Path:
    """A sample can be named as in the checkout from anywhere, so that the docs' commands work once installed."""
    is_sample = path.parts[:1] in (("sample_tools",), ("sessions",)) and not path.exists()
    return bundled(path.parts[0]).joinpath(*path.parts[1:]) if is_sample else path


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading `~` or `~user`. An unknown user stays literal, where `Path.expanduser` raises RuntimeError."""
    return Path(os.path.expanduser(path))
