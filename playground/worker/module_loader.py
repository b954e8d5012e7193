"""Loading one of the user's modules, and saying in their terms why it would not load."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
import traceback
import types
import weakref
from pathlib import Path
from typing import Any

from .addresses import Addresses
from .bound_values import BoundValues, bind_parameters
from .discovery import discover
from .found import Findings, Found, UnreadCode, Unusable, WrongValue, plain_function
from .gate import Stop, gate
from .injected import hide_injected
from .other_agents import read_other_agents
from .placeholder_keys import set_placeholder_keys
from .project_modules import add_to_path, import_file, is_project_file, tracker
from .static_values import LazyImportError
from .suggestions import command_that_shows, proxy_command

# What to install, for the frameworks whose package is not named as it is imported.
_PACKAGES = {
    "google": "google-genai or google-adk",
    "google.genai": "google-genai",
    "google.adk": "google-adk",
    "agents": "openai-agents",
    "llama_index": "llama-index-core",
    "dotenv": "python-dotenv",
    "yaml": "pyyaml",
}
_NEEDS_KEY = re.compile(r"api[ _-]?key|credentials", re.IGNORECASE)

tools: dict[tuple[str, str], Found] = {}  # by source and name
bound_values = BoundValues()
_stops: weakref.WeakKeyDictionary[types.ModuleType, list[Stop]] = weakref.WeakKeyDictionary()


def load(request: dict[str, Any]) -> dict[str, Any]:
    """On failure, the tools of the last good version stay in place."""
    if request["afresh"]:
        tracker.forget_modules()
        bound_values.memory = {}
    bound_values.texts, bound_values.written, bound_values.notes = request["bind"], request["written"], []
    importlib.invalidate_caches()
    roots = [Path(root) for root in request["roots"]]
    add_to_path(*roots)
    tracker.pinned, tracker.importing = request["pinned"], True
    gate.is_closed, gate.stops = True, []
    try:
        module = import_file(Path(request["file"]), roots) if request["file"] else _import_named(request["module"])
        tracker.importing = False
        with bound_values.in_force():
            findings = discover(module, request["member"])
            other_agents = read_other_agents(findings, module)
            for tool in [*findings.tools, *(tool for agent in other_agents for tool in agent.findings.tools)]:
                bind_parameters(tool)
            hide_injected(findings, module)
    except (Unusable, WrongValue) as error:
        return {"error": ". Also, ".join([str(error), *_stop_notes(gate.stops, request["file"])])}
    except BaseException as error:  # noqa: BLE001 - even SystemExit must not end the worker
        cause = (isinstance(error, LazyImportError) and error.__cause__) or error
        if key_names := set_placeholder_keys(cause):
            answer = load({**request, "afresh": True})
            answer.get("notes", []).append(f"it was imported with a placeholder for {', '.join(key_names)}")
            return answer
        return {"error": explain(cause, request["file"]), "may_pass_afresh": not isinstance(cause, SyntaxError)}
    finally:
        tracker.pinned, tracker.importing = {}, False
    # They are kept with the module, which is not run again for each object that is named in it.
    stops = _stops[module] = gate.stops or _stops.get(module, [])
    findings.notes += bound_values.notes + _stop_notes(stops, getattr(module, "__file__", None), module)
    tools.update({(request["source"], tool.name): tool for tool in findings.tools})
    findings.unread_code += [_describe_stop(stop) for stop in stops[:1]]
    described = describe(findings, module)
    described["other_agents"] = [
        {**describe(agent.findings, module), "name": agent.name, "unread_reason": agent.unread_reason}
        for agent in other_agents
    ]
    for tool in described["tools"] if stops else ():
        _mark_if_import_runs_program(tool["usage"], stops)
    return described


def _describe_stop(stop: Stop) -> UnreadCode:
    frame = _find_project_frame(stop.stack)
    if frame is None:
        return UnreadCode(f"the import ended early, because the module {stop.reason}", "", 0)
    description = f"the code after line {frame.lineno} was not imported, because that line {stop.reason}"
    return UnreadCode(description, frame.filename, frame.lineno or 0)


def _find_project_frame(stack: traceback.StackSummary) -> traceback.FrameSummary | None:
    return next((frame for frame in reversed(stack) if is_project_file(frame.filename)), None)


def _stop_notes(stops: list[Stop], entry_file: str | None, module: types.ModuleType | None = None) -> list[str]:
    return [
        f"when it is imported, {_place(stop.stack, entry_file) or 'it '}{stop.reason}. What the module defines after "
        'that may be missing, so move the program under if __name__ == "__main__". '
        f"To see the program's own requests, run: {proxy_command(module, entry_file)}"
        for stop in stops[:1]
    ]


def _mark_if_import_runs_program(usage: dict[str, Any], stops: list[Stop]) -> None:
    """An export has no gate, so it must not import such a module."""
    home = usage.get("address", [""])[0]
    files = {frame.filename for stop in stops for frame in stop.stack}
    if not home or getattr(sys.modules.get(home), "__file__", None) in files:
        usage["unguarded"] = True


def _place(stack: traceback.StackSummary, entry_file: str | None) -> str:
    frame = _find_project_frame(stack)
    if frame is None:
        return ""
    return f"line {frame.lineno} " + ("" if frame.filename == entry_file else f"of {os.path.relpath(frame.filename)} ")


def describe(findings: Findings, module: types.ModuleType | None) -> dict[str, Any]:
    described, addresses, module_file = [], Addresses(module), getattr(module, "__file__", None) or ""
    for tool in findings.tools:
        code = getattr(plain_function(tool.function), "__code__", None)
        is_users = code is not None and is_project_file(code.co_filename)
        described.append(
            {
                "name": tool.name,
                "declaration": tool.declaration,
                "runs": tool.run is not None,
                "read_only": tool.read_only,
                "usage": (addresses.usage_of(tool) if module else {}) | _bound_texts(tool),
                "takes_key": tool.takes_key,
                "written": tool.written,
                "raw_docstring": tool.raw_docstring,
                "place": [code.co_filename, code.co_firstlineno] if code and is_users else [module_file, 0],
            }
        )
    answer = {
        "tools": described,
        "settings": findings.settings,
        "notes": findings.notes,
        "unread_code": findings.unread_code,
        "differences": findings.differences,
        "instructions": findings.instructions,
        "certainty": findings.certainty,
        "command": command_that_shows(module, any(item.needs_state for item in findings.differences)),
    }
    return dict(json.loads(json.dumps(answer, default=_dumped)))


def _bound_texts(tool: Found) -> dict[str, Any]:
    texts = {name: text for each in tool.supplied.values() for name, text in each.texts.items()}
    return {"bound": texts} if texts else {}


def _dumped(value: Any) -> Any:
    """A hand-written declaration or config may hold the SDK's objects and enums."""
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    return getattr(value, "value", None)


def _import_named(name: str) -> types.ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise Unusable(
            f"there is no such file, and no module {error.name} in the project, in its src folder or in "
            f"{sys.executable}. Check the name, start playground in the project's folder, or name "
            "the Python that has it with --python"
        ) from None


def explain(error: BaseException, entry_file: str | None) -> str:
    """The user's own file and line, the cause, and what to do."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_project_file(frame.filename)]
    file, line = (frames[-1].filename, frames[-1].lineno) if frames else (entry_file, 0)
    cause = " ".join(str(error).split())[:400]
    if isinstance(error, SyntaxError) and error.filename and is_project_file(error.filename):
        file, line, cause = error.filename, error.lineno or 1, f"{error.msg}: {(error.text or '').strip()}".rstrip(": ")
    elif isinstance(error, UnicodeDecodeError) or "encoding declaration" in cause:
        cause += ". Save the project's files as UTF-8"
    place = "" if file in (None, entry_file) else f"{os.path.relpath(str(file))}, "
    place += f"line {line}: " if line else ""
    return f"{place}{type(error).__name__}: {cause.rstrip('.')}{_advice(error)}"


def _advice(error: BaseException) -> str:
    if isinstance(error, ImportError):
        name = error.name or ""
        if "from 'google'" in str(error):
            name = "google"
        if name.partition(".")[0] in sys.modules and name not in _PACKAGES:
            return f". Check the name. It ran in {sys.executable}; choose another Python with --python"
        package = _PACKAGES.get(name) or name.partition(".")[0].replace("_", "-") or "it"
        return f". Install {package} in {sys.executable}, or name the project's own Python with --python"
    if _NEEDS_KEY.search(str(error)):
        return (
            ". It needs a key while it is imported: put the key in .env or in the environment. "
            "With --offline, any value will do"
        )
    if isinstance(error, KeyError) and str(error).isupper():
        return ". If that is an environment variable, put it in .env"
    if isinstance(error, SystemExit):
        return '. It runs as a program when it is imported: move that under if __name__ == "__main__"'
    return ""
