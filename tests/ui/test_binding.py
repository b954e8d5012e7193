"""What the screen says and asks about the user's own program."""

from tests.loopback import answer, calls
from tests.support import write
from tests.ui.driver import playground

SCRIPT = """
def list_files(working_dir, path): return f"{working_dir}/{path}"
TOOLS = [{"name": "list_files", "parameters": {"type": "object", "properties": {"path": {"type": "string"}}}}]
def ask(client, model):
    client.models.generate_content(model=model, contents="Hi", config={"tools": [{"function_declarations": TOOLS}]})
"""


async def test_a_call_that_lacks_a_value_asks_for_it_and_runs(server):
    server.play(calls(("list_files", {"path": "a"})), answer())
    async with playground(tools=(write("agent.py", SCRIPT),)) as user:
        await user.sees("agent.py differs here from your program", "Its model is worked out")
        assert not user.app.saver.path.exists()
        await user.send("List", stay=True)
        await user.pilot.pause(0.4)
        await user.press("enter", wait=False)
        await user.sees("A value for working_dir")
        await user.fill("calc")
        await user.sees("calc/a", "bound working_dir", "Enter sends the results")
        await user.act("Bind a value")
        await user.sees("working_dir=calc")
        await user.fill("working_dir=agent:nothing")
        await user.sees("AttributeError")
        assert user.state.tools["list_files"].bound == {"working_dir": "calc"}
