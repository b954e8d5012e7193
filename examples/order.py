"""A Gemini tool loop. Set GEMINI_API_KEY, or replay recorded replies with --offline.

The recorded replies are simulated: they came from the offline stand-in.
"""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import httpx2
from google import genai
from google.genai import errors, types
from pydantic_core import to_jsonable_python

# isort: split
from shop import find_order, refund

MODEL = "gemini-3.8-flash"
MAX_TURNS = 8
OFFLINE = "--offline" in sys.argv
TOOLS: dict[str, Callable[..., Any]] = {"find_order": find_order, "refund": refund}


def find_errors(value: Any, schema: Any, path: str) -> Iterator[str]:
    if schema is False:
        yield f"{path} is not allowed"
        return
    is_integer = isinstance(value, float) and value.is_integer()
    kind = "int" if is_integer else type(value).__name__
    for keyword, rule in schema.items():
        if keyword == "type" and kind not in rule:
            yield f"{path}: {value!r} violates {keyword} {rule}"
        if keyword == "required" and kind == "dict" and set(rule) - set(value):
            yield f"{path}: {value!r} violates {keyword} {rule}"
    for key, item in value.items() if kind == "dict" else []:
        default = schema.get("additionalProperties", {})
        child = schema.get("properties", {}).get(key, default)
        yield from find_errors(item, child, f"{path}.{key}")


def check_call(name: str, args: Any) -> str:
    """Return why the call must not run, or an empty string."""
    if name not in SCHEMAS:
        return f"Unknown function {name}. The functions allowed now: {list(SCHEMAS)}."
    message = "; ".join(find_errors(args, SCHEMAS[name], "args"))
    return message and f"Invalid arguments for {name}: {message}"


READ_ONLY: list[str] = ["find_order"]  # No other tool runs offline.


def run(name: str, args: dict[str, Any]) -> dict[str, Any]:
    try:
        value = to_jsonable_python(TOOLS[name](**args), by_alias=False)
    except Exception as error:  # noqa: BLE001 - the model reads it, and can try again
        value = {"error": f"{type(error).__name__}: {error}"}
    return value if isinstance(value, dict) else {"output": value}


def escape(text: str) -> str:
    """Escape the control characters that a terminal would interpret."""
    controls = r"[\0-\b\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(controls, lambda match: f"\\u{ord(match[0]):04x}", text)


def answer(call: types.FunctionCall) -> types.Part:
    name, args = call.name or "", call.args or {}
    label = " (not run)"
    if message := check_call(name, args):
        result = {"error": message}
    elif OFFLINE and name not in READ_ONLY:
        result = {"error": f"{name} may write, so it does not run offline."}
    else:
        result, label = run(name, args), ""
    print(escape(f"call: {name}({args}) -> {result}{label}"))
    return types.Part.from_function_response(id=call.id, name=name, response=result)


def ask(client: genai.Client, history: list[types.Content], prompt: str) -> str:
    history.append(types.UserContent(prompt))
    for _ in range(MAX_TURNS):
        response = client.models.generate_content(
            model=MODEL, contents=history, config=CONFIG
        )
        reply = (response.candidates or [types.Candidate()])[0]
        parts = reply.content and reply.content.parts
        if not (reply.content and parts) or reply.finish_reason != "STOP":
            return f"(No usable reply: {reply.finish_reason})"
        history.append(reply.content)  # Whole, so that thought signatures go back.
        if not (calls := [part.function_call for part in parts if part.function_call]):
            return "".join(part.text or "" for part in parts if not part.thought)
        history.append(types.UserContent([answer(call) for call in calls]))
    raise RuntimeError(f"No answer in {MAX_TURNS} turns")


def replay(request: httpx2.Request) -> httpx2.Response:
    return httpx2.Response(200, json=RECORDED.pop(0))


def connect() -> genai.Client:
    if OFFLINE:
        mock = {"transport": httpx2.MockTransport(replay)}
        return genai.Client(api_key="unused", http_options={"client_args": mock})
    return genai.Client(http_options={"api_version": "v1beta"})


# The rest is data from the session.
PROMPTS = ["Find order 1042"]
DECLARATIONS: list[Any] = [
    {
        "name": "find_order",
        "description": "Look up an order by its number.",
        "parameters_json_schema": {
            "type": "object",
            "properties": {"order_id": {"type": "integer"}},
            "required": ["order_id"],
        },
        "response_json_schema": {"additionalProperties": True, "type": "object"},
    },
    {
        "name": "refund",
        "description": "Pay back an order in full.",
        "parameters_json_schema": {
            "type": "object",
            "properties": {
                "order_id": {"type": "integer"},
                "reason": {"type": "string"},
            },
            "required": ["order_id", "reason"],
        },
        "response_json_schema": {"additionalProperties": True, "type": "object"},
    },
]
CONFIG = types.GenerateContentConfig(
    system_instruction=types.Content(
        parts=[types.Part(text="You help a shop's customers.")]
    ),
    tools=[types.Tool(function_declarations=DECLARATIONS)],
    tool_config=types.ToolConfig(
        function_calling_config=types.FunctionCallingConfig(
            mode=types.FunctionCallingConfigMode.AUTO
        )
    ),
    thinking_config=types.ThinkingConfig(include_thoughts=True),
    automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    automatic_continuation=False,
)
# The functions that may be called, and their valid arguments.
SCHEMAS: dict[str, Any] = {
    "find_order": {"type": ["dict"], "required": ["order_id"], "properties": {"order_id": {"type": ["int"]}}, "additionalProperties": False},
    "refund": {"type": ["dict"], "required": ["order_id", "reason"], "properties": {"order_id": {"type": ["int"]}, "reason": {"type": ["str"]}}, "additionalProperties": False},
}  # fmt: skip
RECORDED: list[Any] = [
    {"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [
        {"text": "The stand-in drafted this call from the words of the prompt. Edit it as you like.", "thought": True},
        {"functionCall": {"id": "69b02f", "name": "find_order", "args": {"order_id": 1042}}, "thoughtSignature": "Ej5psC+2AYVMNQlkFE0iewbaUIWkVev7VVKA/4V1HyIyVawrPZgilWoy+568mhICbJM/xWgpxPL5cl+BM+Y0Dw=="},
    ]}}]},
    {"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [
        {"text": 'A model would now answer from these results:\nfind_order gave {"order_id": 1042, "status": "delivered", "total": 59.0}'},
    ]}}]},
]  # fmt: skip

if __name__ == "__main__":
    client, history = connect(), list[types.Content]()
    try:
        for prompt in PROMPTS:
            print("model:", escape(ask(client, history, prompt)))
    except errors.APIError as error:
        sys.exit(escape(f"The request failed: {error}"))


# playground-digest:f1b4c77b1dbe21c8
