"""The next moves when the model has answered without the call that the user hoped for."""

from playground.core.kinds import Mode
from playground.core.steps import Prompt
from playground.doctor.expectations import likeliest
from playground.ui.dialogs.menu import choose
from playground.ui.flows import diagnosis, loop, probes, tools
from playground.ui.window import Window


async def show_no_call_menu(app: Window) -> None:
    moves = [
        ("why", "Why? Ask the doctor"),
        ("experiment", "Find the cause by experiment"),
        ("force", "Force a tool, and ask again"),
        ("describe", "Edit a tool's description"),
        ("measure", "Measure how often a call fires"),
    ]
    app.timeline.go_to_end()
    move = await choose(app, "No call came", moves)
    if move == "why":
        diagnosis.open_doctor(app)
    elif move == "experiment":
        await diagnosis.run_experiment(app)
    elif move == "measure":
        await probes.sample_request(app)
    elif move and (name := await _hoped_for(app)):
        if move == "force":
            app.engine.branches.ask_again(app.session.tip)
            app.session.configure({"mode": Mode.ANY, "allowed": [name], "once": True})
            loop.step(app)
        elif await tools.describe(app, app.engine.tools.get(name)):
            app.say(f"Press {app.keymap.get_key('ask_again')} to ask again with it.")


async def _hoped_for(app: Window) -> str | None:
    state = app.session.state
    enabled = list(state.enabled_tools.values())
    prompt = next((each.text for each in state.entries_backwards() if isinstance(each, Prompt) and each.is_users), "")
    guess = likeliest(prompt, [tool.declaration for tool in enabled])
    names = sorted((tool.name for tool in enabled), key=lambda name: name != guess)
    return await choose(app, "Which tool should have fired?", [(name, name) for name in names])
