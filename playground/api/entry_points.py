"""Starting and opening sessions."""

import os
import warnings
from collections.abc import Mapping, Sequence
from copy import replace
from typing import Any, TypedDict, Unpack

from playground.api.arguments import as_json, as_path, as_settings, expect, get_tool_names, several
from playground.api.bridge import Bridge
from playground.api.session import Session
from playground.core import session as core
from playground.core.reading import Call
from playground.core.settings import Settings
from playground.core.steps import Note
from playground.core.values import as_response
from playground.core.wording import suggestion
from playground.emulator.stand_in import describe_withheld_call
from playground.engine import Engine
from playground.engine.front_end import FrontEnd
from playground.errors import InputError
from playground.store.session_files import Opened, open_session
from playground.worker.bound_forms import OBJECT
from playground.worker.bound_values import as_json_text
from playground.workspace import Workspace

type StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The command line's options, and the settings of `config.toml`, under the same names."""

    mcp: str | Sequence[str]
    python: StrPath
    env_file: StrPath
    model: str
    system: str
    system_file: StrPath
    mode: str
    allow: Sequence[Any]
    once: bool
    phases: Mapping[str, Sequence[Any]]
    phase: str
    temperature: float
    seed: int
    set: Mapping[str, Any] | Sequence[str]
    fake: Mapping[str, Any]
    execute_tool: Sequence[Any]
    bind: Mapping[str, Any]
    thinking: str | int
    thoughts: bool
    max_output: int
    max_turns: int
    max_repeats: int
    max_cycles: int
    max_stalls: int
    stop_on_answer: bool
    max_result_kb: int
    oversize: str
    tool_timeout: float
    request_timeout: float
    retries: int
    stream: bool
    stream_args: bool
    api: str
    stateful: bool
    builtin: Sequence[str]
    attach: Sequence[StrPath]
    vertex: bool
    project: str
    location: str
    base_url: str
    key_env: str
    local: bool
    offline: bool
    recorded: bool
    yes: bool


def start(tools: Any = None, **options: Unpack[Options]) -> Session:
    """Start a session. Nothing is sent until `send` or `run`.

    `tools` takes functions, agents and other objects, which run in this process, and the command line's strings,
    which run in a worker. If it is left out, the project's configured tools or the samples are used.
    """
    return _begin(tools, dict(options), None)


def open(path: StrPath, tools: Any = None, **options: Unpack[Options]) -> Session:
    """Open a saved session where it was left. That runs none of its code, sends nothing and changes no file.

    To go on with a session that names code which you have never run here, pass that code as `tools`, or `yes=True`.
    """
    return _begin(tools, dict(options), open_session(as_path(path, "The session")))


def _begin(tools: Any, keywords: dict[str, Any], opened: Opened | None) -> Session:
    specs = [os.fspath(each) for each in several(tools) if isinstance(each, str | os.PathLike)]
    objects = [each for each in several(tools) if not isinstance(each, str | os.PathLike)]
    bound = expect(keywords.get("bind") or {}, dict, "bind")
    options = _as_options(keywords) | {"tools": specs, "bind": _assignments(bound)}
    workspace = Workspace(options, _refuse_unless(options.get("yes")), opened, has_tools=tools is not None)
    launch = workspace.launch()
    launch = launch.or_samples() if tools is None and not opened else launch
    fakes = expect(keywords.get("fake") or {}, dict, "fake")
    launch = replace(launch, fakes={name: as_response(as_json(value, "A fake")) for name, value in fakes.items()})
    caller = _Caller(bool(options.get("yes")))
    engine, bridge = Engine(opened.session if opened else core.Session(), launch, caller), Bridge()
    session, recorded = Session(engine, bridge), len(engine.session.path())
    values = {name: value for name, value in bound.items() if not as_json_text(value)}
    try:
        notes = bridge.wait(engine.start(engine.sources.in_process(objects, values, bridge.on_callers_thread)))
    except BaseException:
        session.close()
        raise
    said = [node.step.text for node in engine.session.path()[recorded:] if isinstance(node.step, Note)]
    for note in [*(opened.notices if opened else ()), *notes, *said]:
        warnings.warn(note, stacklevel=3)
    return session


class _Caller(FrontEnd):
    def __init__(self, yes: bool) -> None:
        self._yes = yes

    async def may_run(self, sources: list[str]) -> bool:
        if not self._yes:
            raise InputError(
                f"This session names code that you have not run here: {', '.join(sources)}. "
                "Open it with yes=True if you trust it, or with tools of your own."
            )
        return True

    def on_withheld_call(self, call: Call) -> None:
        warnings.warn(describe_withheld_call(call, f"execute_tool=[{call.name!r}]"), stacklevel=1)

    async def confirm_import(self, warning: str) -> None:
        """The caller has named the suite in its own code, which is its consent."""


def _assignments(bound: Mapping[str, Any]) -> list[str]:
    """Write the values as `--bind` takes them. One that is not JSON reaches only the tools of this process."""
    return [
        f"{name}={value if isinstance(value, str) and OBJECT.fullmatch(value) else text}"
        for name, value in bound.items()
        if (text := as_json_text(value))
    ]


def _refuse_unless(yes: object) -> Any:
    def ask(statement: str) -> None:
        if not yes:
            raise InputError(f"{statement}\nPass yes=True to agree.")

    return ask


def _as_options(keywords: dict[str, Any]) -> dict[str, Any]:
    known = {*Options.__annotations__, *Settings.__struct_encode_fields__}
    for name in keywords.keys() - known:
        raise InputError(f"There is no option {name}.{suggestion(name, known)}")
    given = {name: value for name, value in keywords.items() if value is not None and name not in ("fake", "bind")}
    options: dict[str, Any] = {"mcp": [expect(each, str, "mcp") for each in several(given.pop("mcp", None))]}
    options["execute_tool"] = get_tool_names(given.pop("execute_tool", None))
    options["attach"] = [as_path(each, "attach") for each in several(given.pop("attach", None))]
    for name in given.keys() & {"python", "env_file", "system_file"}:
        options[name] = str(as_path(given.pop(name), name))
    for name in given.keys() & {"project", "location", "base_url", "key_env"}:
        options[name] = expect(given.pop(name), str, name)
    return options | as_settings(given)
