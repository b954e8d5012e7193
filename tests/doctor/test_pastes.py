"""The doctor on what people have in hand. Each text here is written for its test."""

import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import playground
from playground.errors import InputError
from playground.inputs.pastes import MAX_PASTE
from tests.loopback import SIGNATURE, answer
from tests.support import cli, cli_json, diagnose_text, request, user, write

COUNT = "Please ensure that the number of function response parts is equal to the number of function call parts."
BODY = json.dumps({"error": {"code": 400, "message": COUNT, "status": "INVALID_ARGUMENT"}}, indent=2)
FAKE_KEY = "AIzaSyDUMMY" + "7" * 28


def findings(text):
    return diagnose_text(text)[0].findings


def first(text):
    finding = findings(text)[0]
    return "none" if finding.severity == "hint" else finding.cause


@pytest.mark.parametrize(
    "text",
    [
        COUNT,
        BODY,
        json.dumps({"level": "error", "msg": json.dumps({"cause": BODY})}),
        repr(BODY.encode()),
        "\n".join(f"api-1  | 2026-01-02 03:04:05,678 {line}" for line in BODY.split("\n")),
        "\r\n".join(f"\x1b[31m{line}\x1b[0m" for line in textwrap.wrap(COUNT, 30)),
        "\n".join(COUNT[start : start + 23] for start in range(0, len(COUNT), 23)),
        "\n".join(f"│ {line:40} │" for line in textwrap.wrap(COUNT, 40)),
        f"It broke:\n\n> ```\n> {COUNT}\n> ```\n",
        BODY.replace('"', "&quot;"),
    ],
)
def test_a_message_is_found_however_it_is_wrapped(text):
    assert first(text) == "response-count-mismatch"


def test_every_path_in_a_message_is_explained():
    path = "tools[0].function_declarations[{}].parameters.properties[{}]"
    text = (
        f"400 INVALID_ARGUMENT: Invalid JSON payload received. Unknown name \"const\" at '{path.format(0, 1)}.value': "
        f"Cannot find field.\n* GenerateContentRequest.{path.format(2, 'tags')}.items: missing field."
    )
    const, items, _ = findings(text)
    assert const.cause == "schema-unsupported"
    assert "function 1 of those declared > its parameter number 2" in const.message
    assert items.cause == "array-without-items"
    assert "function 3 of those declared > its parameter `tags`" in items.message


@pytest.mark.parametrize(
    ("text", "reason", "advice"),
    [
        (
            "gemini 429 You exceeded your current quota. Quota exceeded for metric: x, limit: 0, model: m",
            "quota",
            "no quota",
        ),
        ("402 RESOURCE_EXHAUSTED. Your prepayment credits are depleted.", "quota", "Add credit"),
        ("gemini: 429 Resource has been exhausted. 'retryDelay': '12s'", "quota", "Wait 12 s"),
        ("[400 Bad Request] API key not valid. Please pass a valid API key.", "auth", "GEMINI_API_KEY"),
        ("404 models/gemini-9 is not found for API version v1beta", "model-not-found", "model id"),
        ("503 The model is overloaded.", "overloaded", "pause"),
        ("400 FAILED_PRECONDITION. User location is not supported for the API use.", "other", "region"),
    ],
)
def test_a_failure_says_which_kind_it_is_and_what_cures_it(text, reason, advice):
    finding = findings(text)[0]
    assert (finding.cause, finding.reason) == ("request-failed", reason)
    assert advice in finding.fix


CALL = {
    "role": "model",
    "parts": [{"functionCall": {"id": "a", "name": "f", "args": {}}, "thoughtSignature": SIGNATURE}],
}
RESULT = {"role": "user", "parts": [{"functionResponse": {"id": "a", "name": "f", "response": {}}}]}
HISTORY = json.dumps([user("Hi"), CALL, RESULT], indent=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '{"type": "object", "properties": {"a": {"type": "string"},}, "required": ["b"]} // mine',
            "required-not-in-properties",
        ),
        (
            "{ name: 'tag', description: 'Tags a note.', parameters: { type: 'OBJECT', properties: { t: { type: 'ARRAY' } } } }",
            "array-without-items",
        ),
        (
            "{ name: 'tag', description: 'Tags a note.', parameters: { type: 'OBJECT', properties: { t: { type: 'ARRAY', items: [Object] } } } }",
            "none",
        ),
        ('"functionDeclarations": [{"name": "1st", "description": "Does the first thing."', "bad-function-name"),
        ("gemini-3.8-flash\n" + HISTORY.replace(SIGNATURE, ""), "signature-missing"),
        ("Mine:\n" + HISTORY, "none"),
        (HISTORY[: HISTORY.index("thoughtSig")], "none"),
        ("...\n" + HISTORY[HISTORY.index('"thoughtSig') :], "none"),
        (
            "candidates=[Candidate(content=Content(parts=None, role='model'), finish_reason=<FinishReason.MAX_TOKENS: 'MAX_TOKENS'>)]",
            "max-tokens",
        ),
        ("{ candidates: [ { content: [Object], finishReason: 'STOP' } ] }", "none"),
        ("{ candidates: [ { content: { role: 'model' }, finishReason: 'STOP' } ] }", "empty-candidate"),
        ("prompt_feedback {\n  block_reason: SAFETY\n}", "safety-block"),
        (json.dumps(answer()), "none"),
        (
            "1 validation error for FunctionDeclaration\nparameters.properties.n.enum.0\n  Input should be a valid string",
            "enum-invalid",
        ),
        ("gemini agent\n" + 'tool call: stock {"sku": 1}\nresult: none\n' * 4, "repeated-call"),
        (
            '"toolConfig": {"functionCallingConfig": {"mode": "AUTO", "allowedFunctionNames": ["f"]}}}',
            "allowed-names-misuse",
        ),
        ("tools:\n- name: f\n  parameters: {type: object, required: [x]}", "required-not-in-properties"),
        ('data: {"candidates": [{"content": {"parts": [{"text": "Hi"}]}}]}\n\ndata: ' + json.dumps(answer("")), "none"),
        (
            'from google.adk import Agent\nroot = Agent(model="gemini-2.5-flash", tools=[google_search, f])',
            "builtin-with-functions",
        ),
        (
            f'  File "a.py", line 1, in f\n    reply = client.send(x)\nInvalidArgument: 400 {COUNT}',
            "response-count-mismatch",
        ),
        ("Dear team, the max budget for Gemini is unknown. Name a price.", "none"),
        (
            'googleapiclient.errors.HttpError: Invalid JSON payload received. Unknown name "x": Cannot find field.',
            "none",
        ),
        ("openai.RateLimitError: You exceeded your current quota, please check your plan and billing details.", "none"),
        ("TypeError: 'float' object cannot be interpreted as an integer", "none"),
    ],
)
def test_fragments_and_printed_objects(text, cause):
    assert first(text) == cause
    assert findings(text)[-1].cause == "not-checked"


PYTHON = """\
from google import genai
from google.genai import types
stock = {"name": "stock", "description": "Count the copies of one book.", "parameters": {"type": "object"}}
config = types.GenerateContentConfig(tools=[types.Tool(function_declarations=[stock])])
while True:
    reply = client.models.generate_content(model="gemini-3.8-flash", contents=history, config=config)
    if not reply.function_calls:
        break
    history.append(reply.candidates[0].content)
    parts = []
    for call in reply.function_calls:
        parts.append(types.Part.from_function_response(id=call.id, name=call.name, response=run(call)))
    history.append(types.Content(role="user", parts=parts))
# Without it we would get: Function call is missing a thought_signature
"""
JAVASCRIPT = """\
import { GoogleGenAI } from "@google/genai";
const tools = [{ functionDeclarations: [{ name: "stock", description: "Count the copies of one book." }] }];
app.post("/ask", async (request, out) => {
  for (;;) {
    const reply = await ai.models.generateContent({ model: "gemini-3.8-flash", contents, config: { tools } });
    if (!reply.functionCalls?.length) return out.send(reply.text);
    contents.push(reply.candidates[0].content);
    const parts = [];
    for (const call of reply.functionCalls) {
      parts.push({ functionResponse: { id: call.id, name: call.name, response: await run(call) } });
    }
    contents.push({ role: "user", parts });
  }
});
"""
KEPT = "reply.candidates[0].content"


@pytest.mark.parametrize(
    ("source", "old", "new", "cause", "line"),
    [
        (PYTHON, "", "", "none", 0),
        (PYTHON, f"history.append({KEPT})", "pass", "turn-order", 12),
        (PYTHON, KEPT, 'types.Content(role="model", parts=[types.Part(text=reply.text)])', "turn-order", 9),
        (
            PYTHON,
            KEPT,
            "types.ModelContent([types.Part(function_call=c) for c in reply.function_calls])",
            "signature-missing",
            9,
        ),
        (PYTHON, "    history.append(types.C", "        history.append(types.C", "response-count-mismatch", 13),
        (PYTHON, ", config=config", "", "tools-not-sent", 6),
        (PYTHON, 'role="user"', 'role="tool"', "wrong-role", 13),
        (PYTHON, "id=call.id, ", "", "response-id-or-name-mismatch", 12),
        (PYTHON, "response=run(call)", "response=[1]", "bad-call-payload", 12),
        (PYTHON, "(tools=", '(tool_config={"function_calling_config": {"mode": "ANY"}}, tools=', "any-mode-loop", 4),
        (PYTHON, "(tools=", '(tool_config={"function_calling_config": {"mode": "NONE"}}, tools=', "mode-none", 4),
        (PYTHON, "tools=[", "tools=[types.Tool(google_search=types.GoogleSearch()), ", "builtin-with-functions", 4),
        (JAVASCRIPT, "", "", "none", 0),
        (JAVASCRIPT, f"contents.push({KEPT});", "", "turn-order", 10),
        (
            JAVASCRIPT,
            KEPT,
            '{ role: "model", parts: reply.functionCalls.map((functionCall) => ({ functionCall })) }',
            "signature-missing",
            7,
        ),
        (JAVASCRIPT, "config: { tools }", "tools", "tools-not-sent", 5),
        (JAVASCRIPT, ", config: { tools }", "", "tools-not-sent", 5),
        (JAVASCRIPT, '"stock"', '"in stock"', "bad-function-name", 2),
    ],
)
def test_source_is_read_and_the_line_is_named(source, old, new, cause, line):
    text = source.replace(old, new)
    assert first(text) == cause
    assert cause == "none" or findings(text)[0].line == line
    assert first(f"My code:\n\n```\n{text}```\n") == cause


def test_a_key_is_reported_and_never_repeated():
    output = cli("doctor", "-", "--json", stdin=f"Error: {COUNT} url=https://x/?key={FAKE_KEY}", status=1)
    assert FAKE_KEY[:20] not in output.stdout + output.stderr
    assert [(each["cause"], each.get("line")) for each in json.loads(output.stdout)["findings"]][::2] == [
        ("response-count-mismatch", 1),
        ("key-in-text", 1),
    ]


def test_text_with_nothing_to_diagnose_is_told_so():
    assert "nothing to diagnose" in cli("doctor", "-", stdin="Good morning.").stdout
    assert "one of FILE" in cli("doctor", status=2).stderr


def test_a_malformed_entry_of_an_archive_is_skipped_and_named():
    good = {
        "url": "http://x/v1beta/models/m:generateContent",
        "postData": {"text": json.dumps(request(user("Hi")).body)},
    }
    write(
        "t.har", json.dumps({"log": {"entries": [{"request": good | {"postData": {"text": "{"}}}, {"request": good}]}})
    )
    assert "Exchange 1 was skipped" in cli_json("doctor", "t.har")["findings"][-1]["message"]
    assert "Exchange 1 was skipped" in cli("import", "t.har").stderr


def test_python_takes_text_and_any_exception():
    assert playground.diagnose(f"\n{COUNT}")[0].line == 2
    assert playground.diagnose(RuntimeError(BODY))[0].cause == "response-count-mismatch"
    assert [each.cause for each in playground.diagnose(KeyError("x"))] == ["not-checked"]


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        diagnose_text("x" * (MAX_PASTE + 1))


WORDS = [
    *"{}[](),:=\"'`\n #<>",
    "...",
    "parts",
    "contents",
    "candidates",
    "content",
    "role",
    "tools",
    "name",
    "parameters",
]
WORDS += [
    "properties",
    "functionCall",
    "function_response",
    "functionDeclarations",
    "fields",
    "config",
    "1",
    "null",
    "x",
]
WORDS += ["generate_content(", "Part(", "import x\n", "for ", "type", "function", "finishReason", "required", "model"]


@given(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=80),
    st.sampled_from([PYTHON, JAVASCRIPT, HISTORY, ""]),
    st.integers(0, 600),
)
def test_no_text_makes_it_crash(words, around, cut):
    assert findings("." + around[:cut] + "".join(words) + around[cut:])
