"""The main job on a real model, which `make test-local` starts. A fixed seed and temperature keep it steady."""

import json
import os
import re
import subprocess
import sys

import httpx2
import pytest

from playground.backends.ollama import choose_model, local_models
from playground.dialects.requests import Request
from playground.dialects.shared import as_function
from playground.doctor.ollama import context_cut, schema_losses
from tests.support import LOOPBACK_ONLY, declaration, received, write

TOOLS = '''
def get_weather(city: str) -> dict:
    """Get the current weather in a city."""
    return {"city": city, "celsius": -3, "sky": "snow"}
'''


@pytest.fixture(autouse=True)
def ollama(isolated, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", os.environ["LOCAL_MODEL_HOST"])
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    write("weather.py", TOOLS)


def slowly(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run(*options):
    steady = ("--local", "--tools", "weather.py", "--temperature", "0", "--seed", "1", "--max-output", "100", "--json")
    return json.loads(slowly("-m", "playground", "run", "What is the weather in Oslo?", *steady, *options))


def test_the_model_calls_the_tool_and_the_exported_script_does_too():
    result = run("--save", "s.jsonl")
    assert (result["backend"], result["calls"][0]["args"], result["calls"][0]["origin"]) == (
        "local",
        {"city": "Oslo"},
        "ran",
    )
    assert result["text"]
    slowly("-m", "playground", "doctor", "s.jsonl")
    slowly("-m", "playground", "export", "s.jsonl", "-o", "loop.py")
    assert "call: get_weather({'city': 'Oslo'})" in slowly("loop.py")


def test_mode_none_holds_although_ollama_ignores_it():
    assert not run("--mode", "NONE", "--no-stream")["calls"]


def test_an_unchanged_gemini_program_runs_on_it():
    program = f"""{LOOPBACK_ONLY}
from google import genai
from weather import get_weather
client, config = genai.Client(), {{"tools": [get_weather], "temperature": 0, "seed": 1, "max_output_tokens": 100}}
print(client.models.generate_content(model="gemini-3.8-flash", contents="What is the weather in Oslo?", config=config).text)
"""
    assert slowly(
        "-m", "playground", "serve", "--local", "--save", "s.jsonl", sys.executable, write("app.py", program)
    ).strip()
    assert json.loads(slowly("-m", "playground", "show", "s.jsonl", "--json"))["calls"][0]["args"] == {"city": "Oslo"}


def ask_ollama(path, **body):
    url = f"http://{os.environ['OLLAMA_HOST']}{path}"
    return httpx2.post(url, json=body, timeout=600, trust_env=False).raise_for_status().json()


@pytest.fixture
def variant():
    """Makes the newest model from `smol`."""
    yield lambda **changes: ask_ollama("/api/create", model="variant", stream=False, **{"from": "smol"}, **changes)
    httpx2.request(
        "DELETE", f"http://{os.environ['OLLAMA_HOST']}/api/delete", json={"model": "variant"}, trust_env=False
    )


def test_a_newer_model_without_tools_is_passed_over(variant):
    variant(template="{{ .Prompt }}")
    assert local_models()[0] == "variant:latest"
    assert choose_model("") != "variant:latest"


def test_a_cut_is_told_and_a_whole_request_is_not(variant):
    variant(parameters={"num_ctx": 256})

    def cut(sentences):
        texts = [("user", "The fox jumps over the dog. " * sentences), ("assistant", "Yes."), ("user", "Who jumps?")]
        body = {"model": "variant", "max_tokens": 1, "messages": [{"role": r, "content": text} for r, text in texts]}
        reply = received(ask_ollama("/v1/chat/completions", **body), "openai")
        return context_cut(Request("openai", "variant", body).view, reply)

    assert not cut(25)
    assert cut(40)


def test_the_keywords_that_we_call_lost_are_those_that_the_model_never_sees():
    listed = {"type": "array", "minItems": 71, "items": {"type": "string", "maxLength": 72}}
    nested = {"type": "object", "properties": {"z": {"type": "integer", "maximum": 73, "enum": [74]}}}
    declared = declaration(listed=listed, nested=nested)
    tools, messages = [{"type": "function", "function": as_function(declared)}], [{"role": "user", "content": "Hi"}]
    shown = ask_ollama("/v1/chat/completions", model="smol", tools=tools, messages=messages, _debug_render_only=True)
    assert re.findall(r"7\d", shown["_debug_info"]["rendered_template"]) == ["72", "74"]
    assert schema_losses(declared) == ["`listed` loses `minItems`", "`nested.z` loses `maximum`"]
