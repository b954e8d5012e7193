"""Where a project defines a tool that is known only from a request. The files are read, and none is run."""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from playground.core.sources import Place
from playground.core.steps import Tool
from playground.dialects.agents import ADK_TOOLS
from playground.errors import InputError
from playground.host.files import read_text
from playground.host.source_files import source_files
from playground.tools.mentions import READERS, Mention, in_other_text

_LARGEST_SOURCE = 2_000_000  # bytes. A larger file is a bundle or data
_ENOUGH_WORDS = 0.6  # the share of a description's words by which a definition is known
_MOST_ALIASES = 3
_NOT_THE_PROGRAM = re.compile(r"(^|/)(tests?|__tests__|dist|build)/|(^|/)test_|[._](test|spec|recording)\.")


def places_of(tool: Tool, root: Path, command: Sequence[str] = ()) -> list[Place]:
    """The likeliest definitions. There are several only if nothing tells them apart."""
    named_files = {Path(word).name for word in command}
    ranked: dict[Place, tuple[float, ...]] = {}
    files = list(source_files(root, READERS))
    found = [(file, mention) for file in files for mention in _mentions(file, tool.name)]
    aliases = list(dict.fromkeys(mention.alias for _, mention in found if mention.alias))[:_MOST_ALIASES]
    found += [(file, mention) for alias in aliases for file in files for mention in _mentions(file, alias)]
    for file, mention in found:
        is_programs = not _NOT_THE_PROGRAM.search(file.relative_to(root).as_posix())
        is_described = mention.has_docstring or "description" in mention.text.lower()
        rank = (is_programs, _likeness(tool, mention), is_described, file.name in named_files)
        ranked[Place(str(file), mention.line)] = rank
    if not ranked:
        raise InputError(_why_not(tool, root))
    best = max(ranked.values())
    return [place for place, rank in ranked.items() if rank == best]


def _mentions(file: Path, name: str) -> Iterator[Mention]:
    try:
        source = read_text(file) if file.stat().st_size <= _LARGEST_SOURCE else ""
    except OSError, InputError:
        return
    if name not in source:
        return
    try:
        with warnings.catch_warnings(action="ignore"):  # about the user's escapes, which would land on our screen
            mentions = list(READERS[file.suffix](source, name))
    except SyntaxError, ValueError, RecursionError, MemoryError:  # it is half edited, or for a newer Python
        defined = re.finditer(rf"\bdef {re.escape(name)}\b", source)
        mentions = [Mention(source.count("\n", 0, each.start()) + 1, "") for each in defined]
        mentions += in_other_text(source, name)
    yield from mentions


def _likeness(tool: Tool, mention: Mention) -> float:
    wanted, found = (set(re.findall(r"\w+", text.lower())) for text in (tool.description, mention.text))
    share = len(wanted & found) / max(len(wanted), 1)
    return round(share, 1) if share >= _ENOUGH_WORDS else 0


def _why_not(tool: Tool, root: Path) -> str:
    if tool.name == "transfer_to_agent":
        return "ADK adds transfer_to_agent itself. The model chooses an agent by that agent's own `description`."
    if tool.name in ADK_TOOLS:
        return f"{tool.name} is ADK's own tool, so your project does not define it."
    return (
        f"No source file in {root} defines {tool.name}. It may come from an MCP server or a library, or the program "
        "may make its name up as it runs. Installed packages, and files that git ignores, are not searched."
    )
