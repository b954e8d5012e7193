"""Branching, switching and comparing."""

from playground.core.session import latest_reply
from playground.dialects.requests import build_request
from playground.errors import InputError
from playground.report.comparison import branch_tree, request_diff, side_by_side
from playground.report.details import asked_state
from playground.report.timeline import RowKind
from playground.ui.dialogs.form import ask
from playground.ui.dialogs.menu import Menu, choose
from playground.ui.dialogs.viewer import Viewer, view
from playground.ui.flows.probes import sample_request
from playground.ui.window import Window


async def create_branch(app: Window) -> None:
    row = app.view_state.row
    # A turn keeps its results, so no tool runs again. On the reply itself, the request is ready to send anew.
    at = row.node.parent if row.kind == RowKind.REPLY and row.node else row.end or row.node or app.session.tip
    note = "Nothing is lost, and no earlier tool runs again. Change what you like there, then step."
    if name := await ask(app, "Name the new branch", str, f"branch {len(app.session.branches) + 1}", note):
        app.engine.branches.start(at, name)
        app.advance()


async def switch_branch(app: Window) -> None:
    tree = branch_tree(app.session)
    here = [name for name, _ in tree].index(app.session.branch)
    if name := await app.push_screen_wait(Menu("Branches", tree, start=here)):
        app.session.switch(name)
        app.advance()


async def rename_branch(app: Window) -> None:
    old = app.session.branch
    await ask(app, "Rename this branch", lambda name: app.session.rename(old, name), old)


async def other_branch(app: Window, title: str) -> str | None:
    others = [each for each in branch_tree(app.session) if each[0] != app.session.branch]
    return others[0][0] if len(others) == 1 else await choose(app, title, others)


async def compare_branches(app: Window) -> None:
    if other := await other_branch(app, "Compare with"):
        here = app.session.branch
        viewer: Viewer = Viewer(
            "From where they part",
            lambda: side_by_side(app.session, other, here, viewer.view.size.width - 1),
            {"P": "measure both"},
        )
        if await app.push_screen_wait(viewer):
            await sample_request(app, other)


async def show_request_diff(app: Window) -> None:
    tip = app.session.tip
    state, _ = asked_state(app.view_state.row, tip)
    earlier, _ = latest_reply(next((node for node in app.session.path() if node.state is state), None))
    if earlier is None:
        raise InputError("This is the first request, so there is none before it.")
    old, new = build_request(earlier.before), build_request(state)
    await view(app, "This request, against the one before", lambda: request_diff(old, new, "before", "this"))
