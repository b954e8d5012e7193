"""Moving around, searching, help and the palette."""

from collections.abc import Iterator

from playground.report.lines import Item, heading, line, table
from playground.ui.dialogs.form import ask
from playground.ui.dialogs.menu import Menu, confirm
from playground.ui.dialogs.viewer import view
from playground.ui.view_state import Tab
from playground.ui.widgets.bar import Pressed
from playground.ui.widgets.row_list import RowList
from playground.ui.widgets.text_view import TextView
from playground.ui.window import Window

_LEGEND = (
    ("▶ ◐", "a call that waits, and one that runs"),
    ("✓ ✗", "a call that has its result, and one whose result is an error. In the tool list: on and off"),
    ("▸", "a thought, or something else that is folded. Enter shows all of it"),
    ("signed", "the call has a thought signature. A placeholder stands in for one on a call that you made up"),
)


def focus_timeline(app: Window) -> None:
    if app.prompt.has_focus and app.status.controller.pending_calls:
        app.timeline.go_to_action()
    app.go_to(app.timeline)


def show_tab(app: Window, tab: Tab) -> None:
    """Beside the cells if there is room, and otherwise in their place."""
    app.inspector.select(tab)
    app.wants_inspector = True
    app.arrange()
    if not app.inspector.display:
        app.go_to(app.inspector.pane)


def close_inspector(app: Window) -> None:
    app.wants_inspector = False
    app.arrange()


def toggle_zoom(app: Window) -> None:
    app.zoomed = not app.zoomed
    app.go_to(app.inspector.pane if app.zoomed else app.timeline)


async def search_pane(app: Window) -> None:
    pane = app.focused if isinstance(app.focused, RowList | TextView) else app.timeline
    if pane is app.timeline and app.inspector.tab in (Tab.REQUEST, Tab.RESPONSE) and app.inspector.display:
        pane = app.inspector.view
    where = {"details": app.inspector.tab.lower(), "tools": "tool list"}.get(pane.id or "", pane.id)
    query = await ask(app, f"Search the {where}", str, pane.searched, "Enter again finds the next match.")
    if not query:
        pane.searched = ""
    elif not pane.find(query):
        app.say(f"“{query}” is not in the {where}.")
    pane.refresh()


async def choose_theme(app: Window) -> None:
    themes = sorted(app.available_themes)
    note = 'To keep one, write theme = "NAME" in config.toml.'
    if chosen := await app.push_screen_wait(
        Menu("Theme", [(each, each) for each in themes], note, start=themes.index(app.theme))
    ):
        app.theme = chosen


async def open_palette(app: Window) -> None:
    """What cannot be done now is listed last, and says why when it is chosen."""
    view_state, keys = app.view_state, app.keymap.keys
    actions = [action for action in app.keymap.actions.values() if action.id != "palette"]
    available_ids = {action.id for action in actions if action.is_available(view_state)}
    options = [
        (
            action.id,
            line((f"{action.title:60} ", "" if action.id in available_ids else "muted"), (keys[action.id], "key")),
        )
        for action in sorted(actions, key=lambda action: action.id not in available_ids)
    ]
    search_words = {action.id: action.search_words for action in actions}
    if chosen := await app.push_screen_wait(Menu("Actions", options, also_known_as=search_words)):
        app.post_message(Pressed(chosen))


def _help(app: Window) -> Iterator[Item]:
    yield line("Letters act in the timeline and the tool list: leave the prompt with ", ("Escape", "key"), ".")
    yield line("The focus never leaves the prompt by itself. There, Enter alone takes the step that the box names.")
    yield line("Text sent while calls wait rejects them. ctrl+j starts a new line, and ↑ recalls earlier prompts.")
    yield line("An action with no key is in the palette: ", (app.keymap.get_key("palette"), "key"), ".")
    for title, actions in app.keymap.groups.items():
        yield from heading(title)
        yield from table(((f"  {app.keymap.keys[action.id]:9}", "key"), action.title) for action in actions)
    yield from heading("Marks")
    yield from table(((f"  {marks:9}", "key"), meaning) for marks, meaning in _LEGEND)


async def show_help(app: Window) -> None:
    await view(app, "Help", lambda: _help(app))


async def quit_app(app: Window) -> None:
    turn = app.session.state.open_turn
    running = (
        [turn.calls[position].call.name for position in app.engine.runner.running]
        if turn and app.view_state.busy
        else []
    )
    risks = [f"{name} is still running, and it writes." for name in running if app.session.state.writes(name)]
    if problem := app.saver.problem:
        risks.append(problem)
    # With a dialog open, this one included, the key is taken as meant.
    if not risks or len(app.screen_stack) > 1 or await confirm(app, "Quit?", " ".join(risks), "Quit"):
        app.exit()
