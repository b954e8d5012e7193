"""The APIs that we speak. Each folder under `dialects` is one, and its name is the value of `--api`.

The folders are only listed here, so that checking a setting imports none of them.
"""

from pathlib import Path

_DIALECTS = Path(__file__).parent / "dialects"
APIS = tuple(sorted(path.name for path in _DIALECTS.iterdir() if not path.suffix and (path / "__init__.py").exists()))
DEFAULT_API = "generate"
