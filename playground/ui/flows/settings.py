"""Changing the settings. Each change is a step, so it shows in the timeline."""

import asyncio
import shlex
from typing import Any

from playground.apis import APIS, DEFAULT_API
from playground.backends.connection import LOCAL_NOTICE, Connection, connect, local_settings
from playground.core.breakpoints import Breakpoint, parse_breakpoint
from playground.core.kinds import Mode, Oversize, Service
from playground.core.models import DEFAULT_MODEL, SUGGESTED_MODELS
from playground.core.settings import BUILTINS, TERMINATION_RULE
from playground.core.values import Json, JsonObject, compact
from playground.dialects import dialect_of
from playground.dialects.extra_fields import checked_fields, parse_assignment
from playground.errors import InputError
from playground.host.secrets import public_url
from playground.report.lines import line
from playground.ui.dialogs.editor import Editor, edit_text
from playground.ui.dialogs.form import Field, Form, ask
from playground.ui.dialogs.menu import Menu, choose
from playground.ui.window import Window

_TYPED_AS_TEXT = {"temperature": float, "seed": int, "extra": str}  # since they may be left empty
_LIST_MODELS = "\0list"
_BREAKPOINTS = """One on each line. Continue pauses at them, and the proxy holds traffic at them:

  tool get_weather    arg city=Oslo    turn 3    error
  finding    finding signature-missing    request    reply"""


def _configure(app: Window, changes: JsonObject | None) -> None:
    if changes is not None and app.view_state.editable:
        app.engine.configure(changes)


def set_mode(app: Window, mode: str) -> None:
    _configure(app, {"mode": mode})


def cycle_mode(app: Window) -> None:
    modes = list(Mode)
    set_mode(app, modes[(modes.index(app.session.state.settings.mode) + 1) % len(modes)])


def toggle_once(app: Window) -> None:
    current = app.session.state.settings
    forcing = {"mode": "ANY"} if current.mode == Mode.AUTO and not current.once else {}
    _configure(app, forcing | {"once": not current.once})


async def choose_model(app: Window) -> None:
    known = list(dict.fromkeys([app.session.state.settings.model, *SUGGESTED_MODELS]))
    lister = [(_LIST_MODELS, line(("List this account's models (a request for each page)", "accent")))]
    note = "Any id can be typed."
    chosen = await app.push_screen_wait(
        Menu("Model", [*((each, line(each)) for each in known), *lister], note, typed=str)
    )
    if chosen == _LIST_MODELS:
        listed = await app.engine.list_models()
        title = f"Models · {app.view_state.connection.label}"
        chosen = await app.push_screen_wait(Menu(title, [(each, each) for each in listed], note, typed=str))
    _configure(app, {"model": chosen} if chosen else None)


async def edit_instruction(app: Window) -> None:
    text = await edit_text(app, "System instruction", app.session.state.settings.system)
    _configure(app, None if text is None else {"system": text.strip()})


async def load_instruction(app: Window) -> None:
    if name := await ask(app, "Take the instruction from a file", str, note="It is read again whenever it is saved."):
        app.start_job(lambda: app.engine.sources.load(system_file=name))


def add_termination_rule(app: Window) -> None:
    text = app.session.state.settings.system
    if TERMINATION_RULE in text:
        raise InputError("The system instruction has the termination rule already.")
    _configure(app, {"system": f"{text}\n\n{TERMINATION_RULE}".strip()})


def _shown(key: str, value: Any) -> Any:
    if key == "extra":
        return shlex.join(f"{path}={compact(item)}" for path, item in value.items())
    return value if key not in _TYPED_AS_TEXT else "" if value is None else str(value)


def _parsed(api: str, key: str, text: str) -> Json:
    try:
        if key == "extra":
            return checked_fields(api, dict(map(parse_assignment, shlex.split(text))))[0]
        return _TYPED_AS_TEXT[key](text) if text else None
    except ValueError:
        raise InputError(f"{key}: {text!r} cannot be read") from None


async def _form(
    app: Window, title: str, labels: dict[str, tuple[str, str]], note: str = "", builtins: bool = False
) -> None:
    current = app.session.state.settings
    fields = [Field(key, label, _shown(key, getattr(current, key)), hint) for key, (label, hint) in labels.items()]
    fields = [each._replace(value=float(each.value)) if each.key.endswith("_timeout") else each for each in fields]
    fields += [
        Field(name, name.replace("_", " "), name in current.builtins, "built-in tool") for name in BUILTINS if builtins
    ]

    def read(values: JsonObject) -> JsonObject:
        ticked = {"builtins": [name for name in BUILTINS if values.pop(name)]} if builtins else {}
        typed = {key: _parsed(current.api, key, values[key]) for key in _TYPED_AS_TEXT if key in values}
        return current.differences(values | ticked | typed)

    _configure(app, await app.push_screen_wait(Form(title, fields, read, note)))


async def edit_settings(app: Window) -> None:
    labels = {
        "thinking": ("Thinking", "minimal, low, medium, high, xhigh or tokens"),
        "thoughts": ("Thought summaries", ""),
        "max_output": ("Output limit (0: none)", ""),
        "temperature": ("Temperature", "the model's own"),
        "seed": ("Seed", "none"),
        "extra": ("Other fields", "generationConfig.topP=0.9 …"),
        "stream": ("Stream replies", ""),
        "stream_args": ("Stream arguments", "Vertex and Interactions only"),
        "tool_timeout": ("Tool timeout, seconds", ""),
        "request_timeout": ("Request timeout, seconds", ""),
        "retries": ("Retries of a request", ""),
    }
    await _form(app, "Settings", labels, builtins=True)


async def edit_stop_rules(app: Window) -> None:
    labels = {
        "stop_on_answer": ("Stop at no calls", "if off, the loop says “Continue.”"),
        "max_turns": ("Turn cap", ""),
        "max_repeats": ("Same call, times", ""),
        "max_cycles": ("A cycle, rounds", ""),
        "max_stalls": ("Nothing new, turns", ""),
        "heed_sufficient": ("Status “sufficient”", "advice only"),
    }
    await _form(app, "Stop rules", labels, "0 switches a rule off.")


async def configure_large_results(app: Window) -> None:
    options = [
        (Oversize.WARN, "Warn, and send them whole"),
        (Oversize.TRIM, "Trim them, and say what was left out"),
        (Oversize.SUMMARIZE, "Have the model summarize them, with a request for each"),
    ]
    current = app.session.state.settings
    note = f"It is now set to {current.oversize}. The session always keeps the whole result."
    if how := await choose(app, "Large results", options, note):
        fields = [Field("max_result_kb", "Large means over, kB", current.max_result_kb)]
        form = Form(
            "Large results",
            fields,
            lambda values: current.differences(values | {"oversize": how}),
            "With 0, no result is large.",
        )
        _configure(app, await app.push_screen_wait(form))


async def choose_api(app: Window) -> None:
    options = []
    for name in APIS:
        dialect = dialect_of(name)
        stateless = f"{dialect.title}, stateless" if dialect.previous_key else dialect.title
        options.append(({"api": name, "stateful": False}, stateless))
        if dialect.previous_key:
            stored = f"{dialect.title} with {dialect.previous_key}: stored at Google"
            options.append(({"api": name, "stateful": True}, stored))
    note = "Turns from the other API are carried over as text and calls, with the placeholder signature."
    _configure(app, await choose(app, "API", options, note))


async def choose_backend(app: Window) -> None:
    current = app.view_state.connection
    fields = [
        Field("offline", "Offline stand-in", current.backend is Service.OFFLINE),
        Field("vertex", "Vertex AI", current.backend is Service.VERTEX),
        Field("project", "Project", current.project, "none: an express key"),
        Field("location", "Location", current.location, "global"),
        Field(
            "base_url", "Base URL", "" if current.backend is Service.LOCAL else public_url(current.base_url), "Google's"
        ),
        Field("key_env", "Key's variable", "", "GEMINI_API_KEY"),
    ]

    def read(values: JsonObject) -> Connection:
        needs_key = dialect_of(app.session.state.settings.api).call_sdk is not None
        connection = connect(**values, needs_key=needs_key, environment_url=False, env=app.engine.launch.environment)
        if connection.backend is Service.OFFLINE and not values["offline"]:
            raise InputError("There is no key. Set GEMINI_API_KEY, and start playground again.")
        return connection

    note = "Keys come from the environment. A backend refuses another's thought signatures."
    if (connection := await app.push_screen_wait(Form("Backend", fields, read, note))) and not app.view_state.busy:
        await app.engine.connect(connection)
        if current.backend is Service.LOCAL:
            _configure(app, {"local": False, "api": DEFAULT_API, "model": DEFAULT_MODEL})
        app.redraw()


async def use_local(app: Window) -> None:
    settings = await asyncio.to_thread(local_settings, "")
    if not app.view_state.busy:
        await app.engine.connect(connect(local=True))
        app.local_model = ""
        _configure(app, settings)
        app.say(LOCAL_NOTICE, "warning")


async def edit_breakpoints(app: Window) -> None:
    controller = app.engine.controller
    current = map(str, controller.get_breakpoints())

    def read(text: str) -> list[Breakpoint]:
        return [parse_breakpoint(each) for each in text.split("\n") if each.strip()]

    editor = Editor("Breakpoints", "\n".join(current), read, _BREAKPOINTS)
    if (points := await app.push_screen_wait(editor)) is not None:
        controller.set_breakpoints(points)
