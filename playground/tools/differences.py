"""Saying how what was loaded differs from the user's program, with the commands that would show the rest."""

import os
import shlex
from collections.abc import Collection, Iterable, Mapping

from playground.core.settings import Settings
from playground.core.sources import Difference, Offer, Source, SourceKind
from playground.tools.toolbox import Toolbox

_MOST_MEMBERS = 5


def differences_in_words(
    toolbox: Toolbox, offers: Mapping[str, Offer], settings: Settings, chosen: Collection[str], said: str = ""
) -> list[str]:
    """One text for each source that differs. `chosen` are the user's own settings, and `said` is not repeated."""
    texts = []
    for name, offer in offers.items():
        source = Source.parse(name)
        given = {*chosen, *(key for other in offers.values() if other is not offer for key in other.settings)}
        unsettled = [each for each in offer.differences if each.setting not in given and not _holds(each, settings)]
        unsaid = [each for each in dict.fromkeys(unsettled) if each.text[1:] not in said]
        if unsaid:
            lines = [line for each in unsaid for line in _lines(each, source, settings, toolbox)]
            ending = f"To see what it really sends, run: {offer.command}"
            texts.append("\n".join([f"{source.label} differs here from your program:", *lines, ending]))
        left_out = f"{source.label}: the server's instructions are left out, since another instruction is set."
        if offer.instructions not in settings.system and left_out not in said:
            texts.append(left_out)
    return texts


def replaced_modes(offers: Mapping[str, Offer], settings: Settings) -> list[str]:
    """For an agent or a config whose mode has lost to an option, or that sets none and gets one from a config file."""
    programs = {name: offer.settings.get("mode", "AUTO") for name, offer in offers.items() if offer.settings}
    return [
        f"{Source.parse(name).label}: your program's mode is {mode}, and this session's is {settings.mode}."
        for name, mode in programs.items()
        if mode != settings.mode and Source.parse(name).is_python
        if not any(each.setting == "mode" for each in offers[name].differences)
    ]


def _holds(difference: Difference, settings: Settings) -> bool:
    return difference.setting == "api" and difference.value == settings.api


def _lines(difference: Difference, source: Source, settings: Settings, toolbox: Toolbox) -> Iterable[str]:
    instead = {"model": f", so {settings.model} is used", "mode": f", so {settings.mode} is used"}
    yield f"- {difference.text[0].upper()}{difference.text[1:]}{instead.get(difference.setting, '')}."
    if source.kind in (SourceKind.FILE, SourceKind.MODULE):
        for member in difference.members[:_MOST_MEMBERS]:
            yield f"  Open one with: {_command_for(source, member, toolbox)}"


def _command_for(source: Source, member: str, toolbox: Toolbox) -> str:
    path = toolbox.project.path_of(source)
    location = os.path.relpath(path) if path and source.kind is SourceKind.FILE else source.location
    python = toolbox.python or toolbox.trust.python_for(toolbox.project.trust_key(source))
    return shlex.join(["playground", f"{location}:{member}", *(["--python", python] if python else [])])
