"""Asking for a value that the user's program would give to its tools."""

from playground.core.steps import Declare
from playground.errors import InputError
from playground.host.secrets import REMOVED
from playground.tools.bound_values import bound_to, checked_value, parse_bindings
from playground.ui.dialogs.form import ask
from playground.ui.window import Window
from playground.worker.bound_forms import WITHHELD

_FORMS = "Give JSON, module:object, or text."


async def supply(app: Window, name: str, reason: str) -> bool:
    note = f"{reason}.\n\n{_FORMS} The call then runs again from its start. Escape lets you fake its result instead."
    steps = (node.step for node in app.session.path())
    earlier = (tool.bound.get(name, "") for step in steps if isinstance(step, Declare) for tool in step.tools)
    problem, text = "", next((each for each in earlier if each not in ("", WITHHELD) and REMOVED not in each), None)
    while text := await ask(
        app, f"A value for {name}", lambda text: checked_value(name, text), text or "", problem + note
    ):
        try:
            await app.engine.sources.bind(name, text)
        except InputError as error:
            problem = f"{error}\n\n"
        else:
            return True
    return False


async def bind_value(app: Window) -> None:
    bound_list = "".join(f"\n  {each}" for each in app.engine.sources.bound)
    note = f"NAME=VALUE, where NAME is a parameter, state, state.KEY, deps or context. {_FORMS}"
    note += f" NAME= takes a value back. These are bound now:\n{bound_list}" if bound_list else ""
    given = await ask(app, "Bind a value for the tools", lambda text: parse_bindings([text]), "", note)
    if not given:
        return
    ((name, text),) = given.items()

    async def apply() -> None:
        await app.engine.sources.read()
        await app.engine.sources.bind(name, text or None)
        if text and name not in bound_to(app.session.state.tools.values()):
            app.say(f"No Python tool takes {name}.", "warning")

    app.start_job(apply)
