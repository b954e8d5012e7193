"""The names and values of `--bind`, as they are typed and as a session records them. The worker gives them meaning."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from playground.core.steps import Tool
from playground.core.values import parse_json, sha256_hex
from playground.core.wording import clip
from playground.errors import InputError
from playground.host.secrets import REMOVED
from playground.host.trust import Trust
from playground.tools.bound_secrets import public_text
from playground.worker.bound_forms import WITHHELD

_NAME = re.compile(r"[^\W\d]\w*|state\.[^=]+")


def parse_bindings(assignments: Iterable[str]) -> dict[str, str]:
    bindings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals or not _NAME.fullmatch(name.strip()):
            raise InputError(
                f"--bind {clip(name, 40)}: write it as NAME=VALUE, where NAME is a parameter, state or deps."
            )
        bindings[name.strip()] = checked_value(name.strip(), text)
    return bindings


def checked_value(name: str, text: str) -> str:
    try:
        if text.lstrip().startswith(("{", "[")):  # as text, it would fail much later and less clearly
            parse_json(text)
    except InputError as error:
        raise InputError(f"--bind {name}: {error}. To pass it as text, put it in double quotes.") from None
    return text


class Bound(dict[str, str]):
    """The values in use, by name."""

    def __init__(self, trust: Trust, root: Path) -> None:
        self._trust, self._root = trust, root

    def give(self, values: Mapping[str, str]) -> None:
        """The user has given these, which is their word that a session may use them again."""
        for name, text in values.items():
            if public_text(name, text) == text != WITHHELD:
                self._trust.grant(self._trust_key(name, text))
        self.update(values)

    def restore(self, tools: Iterable[Tool], is_agreed: bool = False) -> None:
        """A session keeps no secret, and a stranger's could name any object or folder, so such values are withheld."""
        for name, text in bound_to(tools).items():
            is_allowed = is_agreed or self._trust.allows(self._trust_key(name, text))
            self.setdefault(name, text if is_allowed and REMOVED not in text else WITHHELD)

    def _trust_key(self, name: str, text: str) -> str:
        return f"{self._root}: bind {name}={sha256_hex(text.encode(errors='replace'))}"


def bound_to(tools: Iterable[Tool]) -> dict[str, str]:
    return {name: text for tool in tools for name, text in tool.bound.items()}


def unused_notes(given: Mapping[str, str], tools: Iterable[Tool]) -> list[str]:
    used = bound_to(tools)
    return [f"--bind {name} is not used: no Python tool takes it." for name in given if name not in used]
