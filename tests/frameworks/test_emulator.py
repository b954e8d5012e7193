"""Real clients against `serve`."""

import re
from pathlib import Path

import pytest

from tests.frameworks.test_clients import command_for
from tests.support import SHARED, cli, cli_json, needs_shared, write

pytestmark = needs_shared
SCRIPT = """
- calls: [{name: check_stock, args: {title: Dune}}, {name: check_stock, args: {title: Emma}}]
- calls: [{name: check_stock, args: {title: Ulysses}}]
- text: All three are in stock.
"""
# Each client streams. These changes, as patterns and their replacements, make it ask for whole replies.
UNSTREAMED = {
    "adk_client.py": {r"StreamingMode\.SSE": "StreamingMode.NONE", r"event\.partial and ": ""},
    "genai_client.py": {r"chat\.send_message_stream\((.*)\):": r"[chat.send_message(\1)]:"},
    "genai_js_client.mjs": {r"await chat\.sendMessageStream\((\{ message \})\)": r"[await chat.sendMessage(\1)]"},
    "langchain_client.py": {r"(?s)for message, metadata.*": 'print(agent.invoke(question)["messages"][-1].text)'},
    "langchain_js_client.mjs": {r"await model\.stream\(messages\)": "[await model.invoke(messages)]"},
    "litellm_client.py": {
        r"(?s)chunks = \[\].*?\.choices\[0\]\.message": 'message = litellm.completion(model="gemini/gemini-3.8-flash", '
        "messages=messages, tools=tools).choices[0].message; print(message.content)"
    },
    "openai_client.py": {r"in (client.*), stream=True\):": r"in [\1)]:", r"\]\.delta": "].message"},
    "pydantic_ai_client.py": {r"(agent\.run_sync.*), event_stream_handler=show\)": r"print(\1).output)"},
    "vercel_ai_client.mjs": {
        r"= streamText": "= await streamText",
        "streamText": "generateText",
        r"result\.textStream": "[result.text]",
    },
}
ON_VERTEX = {
    "adk_client.py": {},
    "genai_js_client.mjs": {},
    "langchain_client.py": {},
    "litellm_client.py": {'"gemini/': '"vertex_ai/'},
    "pydantic_ai_client.py": {'"google:': '"google-cloud:'},
}


def finish_the_script(name, changes, monkeypatch):
    """Returns the text of the saved session."""
    source = (SHARED / "frameworks/clients" / name).read_text()
    for pattern, replacement in changes.items():
        source, made = re.subn(pattern, replacement, source)
        assert made, pattern
    options = ("--script", write("replies.yaml", SCRIPT), "--save", "s.jsonl")
    done = cli("serve", *options, "--", *command_for(Path(write(name, source)), monkeypatch))
    assert "All three are in stock." in done.stdout
    calls = cli_json("show", "s.jsonl")["calls"]
    assert [(each["args"]["title"], each["origin"]) for each in calls] == [
        (title, "captured") for title in ("Dune", "Emma", "Ulysses")
    ]
    # LangChain.js really does send each result in a turn of its own, which Vertex refuses.
    expected_warnings = ["response-count-mismatch"] * (name == "langchain_js_client.mjs")
    if name in ("litellm_client.py", "pydantic_ai_client.py") and changes is ON_VERTEX[name]:
        assert "A functionCall has an `id`" in done.stderr  # these generate an id for a call that has none
        expected_warnings.append("unknown-field")
    assert re.findall(r"warning (\S+) ·", done.stderr) == expected_warnings
    return Path("s.jsonl").read_text()


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize("name", UNSTREAMED)
def test_it_finishes_a_parallel_call_and_a_chain(name, streamed, monkeypatch):
    assert ('"events"' in finish_the_script(name, {} if streamed else UNSTREAMED[name], monkeypatch)) == streamed


@pytest.mark.parametrize("name", ON_VERTEX)
def test_it_needs_no_cloud_credentials_on_vertex(name, monkeypatch):
    variables = {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_CLOUD_PROJECT": "p1", "GOOGLE_CLOUD_LOCATION": "us-east1"}
    for variable, value in (variables | {"VERTEXAI_PROJECT": "p1"}).items():
        monkeypatch.setenv(variable, value)
    assert "/publishers/google/" in finish_the_script(name, ON_VERTEX[name], monkeypatch)


def test_one_script_serves_an_adk_agent_and_its_sub_agent(monkeypatch):
    desk = r'\1\nroot_agent = Agent(name="desk", model="gemini-3.8-flash", sub_agents=[root_agent])'
    source = re.sub(r"(root_agent = .*)", desk, (SHARED / "frameworks/clients/adk_client.py").read_text())
    command = ("--", *command_for(Path(write("app.py", source)), monkeypatch))
    write("replies.yaml", "- calls: [{name: transfer_to_agent, args: {agent_name: bookshop}}]" + SCRIPT)
    assert "in stock" in cli("serve", "--script", "replies.yaml", "--save", "s.jsonl", *command).stdout
    cli("export", "s.jsonl", "--format", "script", "-o", "again.yaml")
    assert "in stock" in cli("serve", "--script", "again.yaml", *command).stdout
