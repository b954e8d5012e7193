"""Changing the tool list."""

from playground.core.sources import Source, SourceKind
from playground.core.steps import Tool
from playground.core.values import Json, JsonObject
from playground.errors import InputError
from playground.tools.declarations import from_data
from playground.tools.specs import resolve
from playground.ui.dialogs.editor import edit_json, edit_text
from playground.ui.dialogs.form import Field, Form, ask
from playground.ui.dialogs.menu import choose
from playground.ui.flows.source_file import write_back
from playground.ui.window import Window

_NEW = {
    "name": "get_time",
    "parametersJsonSchema": {
        "type": "object",
        "properties": {"city": {"type": "string", "description": "The city's name."}},
        "required": ["city"],
    },
    "description": "The local time in one city.",
}

_DEFAULT_EDIT_NOTE = "The change holds in this session. The tool's file stays as it is unless you agree to a diff."


def _get_edit_note(app: Window) -> str:
    return app.status.controller.tool_edit_note or _DEFAULT_EDIT_NOTE


def _selected(app: Window) -> Tool:
    assert app.view_state.tool
    return app.view_state.tool


def toggle_tool(app: Window) -> None:
    app.engine.tools.change(_selected(app).name, enabled=not _selected(app).enabled)


def toggle_read_only(app: Window) -> None:
    app.engine.tools.change(_selected(app).name, read_only=not _selected(app).read_only)


def allow_tool(app: Window) -> None:
    name, settings = _selected(app).name, app.session.state.settings
    app.engine.tools.allow(name, name not in settings.allowed)
    if not settings.mode.takes_names and not settings.allowed:
        app.say(
            f"Allowed names are sent only with ANY or VALIDATED. {app.keymap.get_key('next_mode')} changes the mode."
        )


def remove_tool(app: Window) -> None:
    app.engine.tools.remove(_selected(app).name)


async def set_tool_retries(app: Window) -> None:
    tool = _selected(app)
    fields = [Field("retries", "After an error or a hang", tool.retries)]
    await app.push_screen_wait(
        Form(f"Retries for {tool.name}", fields, lambda values: app.engine.tools.change(tool.name, **values))
    )


def _can_write_back(tool: Tool) -> bool:
    source = Source.parse(tool.source)
    return source.is_python or (source.kind is SourceKind.FILE and bool(source.location))


async def describe(app: Window, tool: Tool) -> bool:
    """Whether the user changed its description."""
    text = await edit_text(app, f"Describe {tool.name}", tool.description, _get_edit_note(app))
    if text is not None:
        app.engine.tools.change(tool.name, declaration=tool.declaration | {"description": text.strip()})
    return text is not None and text.strip() != tool.description


async def edit_tool(app: Window) -> None:
    tool = _selected(app)

    def read(value: Json) -> JsonObject:
        (edited, *others) = from_data(value).tools
        if others or (edited.name != tool.name and edited.name in app.session.state.tools):
            raise InputError("give one declaration, with a name that no other tool has")
        return edited.declaration

    options = [("text", "The description"), ("json", "The whole declaration")]
    if _can_write_back(tool):
        options.append(("write", "Write the edited description back to its source"))
    part = await choose(app, f"Edit {tool.name}", options, _get_edit_note(app))
    if part == "text":
        if await describe(app, tool) and _can_write_back(tool) and not tool.source.startswith(SourceKind.SAMPLE):
            app.say(f"This holds in the session. Press {app.keymap.get_key('edit')} again to write it to its source.")
    elif part == "write":
        await write_back(app)
    elif part == "json" and (
        declaration := await edit_json(app, f"Edit {tool.name}", tool.declaration, read, _get_edit_note(app))
    ):
        app.engine.tools.change(tool.name, declaration=declaration)


async def add_tool(app: Window) -> None:
    options = [
        ("json", "Write or paste declarations"),
        ("file", "Load a file, a folder or a module"),
        ("mcp", "Connect an MCP server"),
    ]
    how, engine = await choose(app, "Add tools", options), app.engine

    async def load(specs: list[str], mcp: list[str]) -> None:
        app.warn(await engine.sources.load(specs, mcp))

    if how == "json":
        note = "One declaration or a list, in Gemini's, OpenAI's, Anthropic's or MCP's form. Results will be faked."
        if (written := await edit_json(app, "Add tools", _NEW, from_data, note)) and app.view_state.editable:
            engine.tools.declare(written.tools)
            app.warn(written.notes)
    elif how == "file":
        note = "A file, a folder, a module or module:object. A function gives its code to a declaration of its name."
        if spec := await ask(
            app, "Load tools", lambda text: resolve(text or "?", engine.launch.project) and text, note=note
        ):
            app.start_job(lambda: load([str(spec)], []))
    elif how == "mcp" and (
        target := await ask(app, "Connect an MCP server", str, note="A command to start, or a URL.")
    ):
        app.start_job(lambda: load([], [target]))
