"""What is loaded from a program is what it sends, or the difference is said."""

import shlex
import sys
from pathlib import Path

import pytest

from playground.core.session import Session
from playground.core.steps import Note
from playground.engine import Engine
from playground.errors import InputError
from playground.launch import Launch
from tests.loopback import answer
from tests.support import cli, write

HEAD = """
import os
from google import genai
from google.genai import types

MODEL, ROLE = "gemini-3.5-flash", "a clerk"
def rain(city: str): "Rain."
def helper(): ...
TOOLS = [rain]
"""
ASK = "    return genai.Client().models.generate_content(model={model}, contents=prompt, config={config})\n"


def program(config, model="MODEL", before=""):
    return f"{HEAD}def run_agent(prompt):\n    {before}\n{ASK.format(model=model, config=config)}"


async def offer_of(toolbox, source, member=""):
    (offer,) = (await toolbox.load([write("t.py", source) + member])).offers.values()
    return offer


READ = {"model": "gemini-3.5-flash", "system": "Be a clerk."}
CONFIG = 'types.GenerateContentConfig(tools=TOOLS, system_instruction=f"Be {ROLE}.")'


async def test_what_a_function_passes_is_read_without_running_it(toolbox):
    forced = 'types.ToolConfig(function_calling_config={"mode": types.FunctionCallingConfigMode.ANY})'
    for source, member, more in [
        (program(CONFIG), "", {}),
        (program(CONFIG), ":TOOLS", {}),
        (program("config", before=f"config = {CONFIG}"), "", {}),
        (program("CONFIG") + f"CONFIG = {CONFIG}", "", {}),
        (program("CONFIG") + f"CONFIG = {CONFIG}", ":CONFIG", {}),
        (program("make()") + f"def make(): return {CONFIG}", "", {}),
        (program(CONFIG, model='os.getenv("APP_MODEL", MODEL)'), "", {}),
        (
            program(f'{{"tools": [*TOOLS], "system_instruction": "Be " + ROLE + ".", "tool_config": {forced}}}'),
            "",
            {"mode": "ANY"},
        ),
    ]:
        offer = await offer_of(toolbox, source, member)
        assert [tool.name for tool in offer.tools] == ["rain"], source
        assert offer.settings == READ | more, source
        assert offer.differences == [], source


LAZY = "class Lazy:\n    def __getattr__(self, name): open('ran', 'w')\n    def __call__(self): ...\n_lazy = Lazy()\n"


async def test_what_is_not_certain_is_not_guessed(toolbox):
    spy = "\ndef build(): open('ran', 'w')\nclass Settings:\n    role = property(lambda self: build())\nsettings = Settings()\n"
    for source, setting in [
        (program(CONFIG.replace("ROLE", "build()")), "system"),
        (program("dict(tools=TOOLS, system_instruction=settings.role)"), "system"),
        (program(CONFIG.replace("ROLE", "prompt")), "system"),
        (program(CONFIG, before="ROLE = 'a'; ROLE += prompt"), "system"),
        (program(CONFIG) + "def choose():\n    global MODEL\n    MODEL = 'other'", "model"),
        (program(CONFIG) + "if __name__ == '__main__':\n    MODEL = 'other'", "model"),
        (program(CONFIG.replace("tools=", "tool_config=build(), tools=")), "mode"),
        (program(CONFIG, model="'gpt-6'"), "model"),
        (program(CONFIG.replace("ROLE", "os.environ['PATH']")), "system"),
        (program(CONFIG, "os.getenv('APP_MODEL', MODEL)", "load_dotenv('prod.env')"), "model"),
        (
            program(CONFIG, "CHOSEN['model']") + "CHOSEN = {'model': MODEL}\ndef set_up(): CHOSEN['model'] = 'x'",
            "model",
        ),
        (program(CONFIG.replace("ROLE", "_lazy()")) + LAZY, "system"),
        (HEAD + f"config = {CONFIG}", "model"),
    ]:
        offer = await offer_of(toolbox, source + spy)
        assert [each.setting for each in offer.differences] == [setting], source
        assert setting not in offer.settings, source
    assert not Path("ran").exists()


async def test_a_config_that_is_changed_after_it_is_made_is_not_taken_as_sent(toolbox):
    offer = await offer_of(toolbox, program("config", before=f"config = {CONFIG}; config.tool_config = helper()"))
    assert "may gain a mode" in offer.differences[0].text


async def test_a_list_that_another_function_may_add_to_is_not_taken_as_sent(toolbox):
    source = (
        program(CONFIG.replace("TOOLS", "tools"), before="tools = [rain]; add_more(tools)") + "def add_more(tools): ..."
    )
    assert "picks its tools when it runs" in (await offer_of(toolbox, source)).differences[0].text


async def test_two_requests_are_not_merged(toolbox):
    offer = await offer_of(toolbox, program(CONFIG) + f"def admin(): return {CONFIG.replace('TOOLS', '[helper]')}")
    assert [tool.name for tool in offer.tools] == ["rain"]
    assert "another request, with helper" in offer.differences[0].text


async def test_a_class_that_passes_its_methods_does_not_offer_the_modules_helpers(toolbox):
    source = "def set_up(): ...\nclass Bot:\n    def rain(self): ...\n    def ask(self): Agent(tools=[self.rain])"
    with pytest.raises(InputError, match="Bot gives its own methods"):
        await offer_of(toolbox, source)


@pytest.mark.parametrize(
    ("parameters", "said"), [("path, root='.'", "--bind root=VALUE"), ("file", "no parameter path")]
)
async def test_a_function_that_does_not_match_its_declaration_is_said_not_to(toolbox, parameters, said):
    source = (
        f"def read({parameters}): ...\nTOOLS = [{{'name': 'read', 'parameters': {{'properties': {{'path': {{}}}}}}}}]"
    )
    assert said in (await offer_of(toolbox, source)).differences[0].text


DISPATCHER = "def call(name: str, args: dict): return globals()[name](**args)\n"
ROUTES = """
from starlette.applications import Starlette
class App(Starlette):
    def get(self, path): return lambda function: function
app = App()
@app.get("/")
def health(): ...
"""


@pytest.mark.parametrize(
    "source",
    [
        "TOOLS = [rain]\ndef run_agent(prompt: str): ...",
        "TOOLS = {'rain': rain}\ndef run_agent(prompt: str): ...",
        "DECLARED = [{'name': 'rain', 'parameters': {}}]\ndef run_agent(prompt: str): ...",
        "PRODUCTS = [{'name': 'hat', 'description': 'Warm.'}]",
        "def ask(tools: list): Agent(tools=tools)\ndef chat(): ask([])\n" + DISPATCHER,
        ROUTES,
    ],
)
async def test_the_programs_own_functions_are_no_tools(toolbox, source):
    assert [tool.name for tool in (await offer_of(toolbox, f"def rain(): ...\n{source}")).tools] == ["rain"]


async def test_a_module_of_routes_alone_says_why_it_has_no_tools(toolbox):
    with pytest.raises(InputError, match="serves an app is no tool: health"):
        await offer_of(toolbox, ROUTES)


async def test_a_chat_completion_gives_its_system_message_and_names_its_api(toolbox):
    source = """
def rain(): ...
def ask(client, text):
    messages = [{"role": "system", "content": "Be a clerk."}, {"role": "user", "content": text}]
    client.chat.completions.create(model="gemini-3.5-flash", messages=messages, tool_choice="required",
                                   tools=[{"type": "function", "function": {"name": "rain"}}])
"""
    offer = await offer_of(toolbox, source)
    assert offer.settings == READ | {"mode": "ANY"}
    assert "--api openai" in offer.differences[0].text


UNREAD = program(CONFIG.replace("ROLE", "prompt"), "MODEL.lower()") + "if __name__=='__main__':\n    run_agent('Hi')"


def test_each_difference_is_said_once_with_a_command_that_works(server):
    write(
        "my agent.py",
        UNREAD.replace("genai.Client().", "client.").replace("TOOLS = ", "client = genai.Client()\nTOOLS = "),
    )
    server.model = lambda seen: answer()
    for command in (["tools", "my agent.py"], ["run", "Hi", "--tools", "my agent.py"]):
        said = cli(*command).stderr
        assert said.count("Its instruction is worked out when line") == 1
        assert said.count("so gemini-3.8-flash is used") == 1
    (suggested,) = [line.partition("run: playground ")[2] for line in said.splitlines() if "run: playground" in line]
    first, *rest = shlex.split(suggested)
    cli(first, "--headless", "--upstream", server.url, *rest)
    assert server.seen[-1].system == "Be Hi."


async def notes_of(*specs, **options):
    async with Engine(Session(), Launch(settings=options, tools=specs)) as engine:
        await engine.start()
        await engine.sources.reload()
    return engine, [node.step.text for node in engine.session.path() if isinstance(node.step, Note)]


async def test_an_option_settles_a_difference_and_a_mode_that_differs_is_said():
    _, notes = await notes_of(write("t.py", UNREAD), model="gemini-3.5-flash", system="Hi.")
    assert notes == []
    _, notes = await notes_of(write("u.py", program(CONFIG)), mode="ANY")
    assert notes == ["u.py: your program's mode is AUTO, and this session's is ANY."]


SERVER = """
from mcp.server import MCPServer
mcp = MCPServer("tides", instructions="Ask for the port first.")
@mcp.tool()
def tide(): ...
if __name__ == "__main__":
    mcp.run()
"""


async def test_a_servers_instructions_are_sent_or_said_to_be_left_out(make_engine):
    engine, notes = await notes_of(write("t.py", SERVER))
    assert (engine.state.settings.system, notes) == ("Ask for the port first.", [])
    engine = await make_engine(mcp=(f"{sys.executable} t.py",))
    assert engine.state.settings.system == "Ask for the port first."
    engine, notes = await notes_of("t.py", system="Mine.")
    assert engine.state.settings.system == "Mine."
    assert notes == ["t.py: the server's instructions are left out, since another instruction is set."]
