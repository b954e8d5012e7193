"""Whose fault a finding is, and what the user of that client can do about it. No release is named unless it was run."""

import re

from playground.doctor.cause import HINT, Finding
from playground.doctor.causes.schemas import suggests_json_schema
from playground.doctor.clients import APP, FRAMEWORK, NODE, PYTHON, Client

_OF_A_SCHEMA = (
    *("schema-unsupported", "enum-invalid", "array-without-items", "required-not-in-properties", "schema-empty"),
    *("schema-too-deep", "bad-function-name", "too-many-states", "declaration-changed"),
)
# What to do with the conversations that were stored with each fault.
_OLD_ROWS = {
    "signature-missing": "store each call's `thoughtSignature` with it, and give the calls in old rows the "
    "placeholder `skip_thought_signature_validator`",
    "signature-corrupt": "store each signature whole, as base64 text, and replace those in old rows with "
    "`skip_thought_signature_validator`",
    "turn-order": "drop the results that follow no call from old rows, and put a user turn before a call that has none",
    "response-count-mismatch": "give each unanswered call in old rows an error as its result",
    "response-id-or-name-mismatch": "copy the name and the id of each call in old rows to its result",
    "empty-parts": "delete the empty turns from old rows",
    "wrong-role": "rewrite the roles in old rows as `user` and `model`",
    "streamed-call-not-merged": "merge each nameless call in old rows into the one before it",
    "call-arguments-joined": "split each joined call in old rows, or drop it with its result",
    "result-mixed-with-other-parts": "move the extra part in old rows to a turn of its own",
}
_OF_A_HISTORY = (*_OLD_ROWS, "part-not-sent-back", "call-made-not-run")
_OWN_MESSAGE = "Pass the reply's own message back. One that is rebuilt, or stored as text, loses its signature."
_ADK_HISTORY = "ADK builds the history, so look at any callback or session service that changes it."
# How each keeps the model's turn whole.
KEEPING_TURNS = {
    "google-adk": _ADK_HISTORY,
    "@google/adk": _ADK_HISTORY,
    "langchain-google-genai": _OWN_MESSAGE,
    "@langchain/google-genai": f"{_OWN_MESSAGE} Release 0.2.18 drops signatures itself, and 2.3.7 keeps them.",
    "pydantic-ai": "pydantic-ai builds the history, so look at any history processor that changes it.",
    "litellm": "Append the reply's own message, with its ids unchanged.",
    "@ai-sdk/google": _OWN_MESSAGE,
    "@google/genai": "Use `ai.chats`, or push `response.candidates[0].content` unchanged.",
    "google-genai": "Append `response.candidates[0].content` unchanged.",
    "openai": "Append the assistant's message whole. Its signature is in each call's `extra_content`.",
}
_IN_ITS_TERMS = {
    ("google-adk", "builtin-with-functions"): "In ADK, put search in an agent of its own behind an `AgentTool`, or "
    "use `GoogleSearchTool(bypass_multi_tools_limit=True)`.",
    ("google-adk", "invented-argument-value"): "Release 2.17.1 of ADK declares the agents' names as an enum.",
    ("google-adk", "undeclared-function-called"): "In ADK, an `on_tool_error_callback` can give that answer.",
    ("Spring AI", "bad-call-payload"): "In Spring AI, that is the string which your `ToolCallback` returns.",
}
_CAPTURING = {
    "n8n": "Start `playground proxy` where n8n can reach it, and put its address in the Host of the Gemini credential.",
    "LangChain4j": "Set `logRequestsAndResponses(true)` on the model, and give the doctor that log.",
    "opencode": "Start `playground proxy`, and put its address in the provider's `options.baseURL` in opencode.json.",
    "gemini-cli": "Capture a whole request with `playground proxy -- gemini`, signed in with an API key.",
}
_OTHER_LANGUAGE = re.compile(r"\.(?:java|kt|go|cs|rs|rb|php|dart|swift)\b[:)]|\bjava\.lang\.|\bSystem\.\w+Exception")
_RUNTIMES = {PYTHON: r'File ".{1,300}\.py"|^(?:lazy )?(?:from \w\S* )?import \w+$', NODE: r"node_modules|node:internal"}


def advised(finding: Finding, client: Client | None, is_in_source: bool = False) -> Finding:
    """A fault in the user's own source is theirs, whatever library it uses."""
    if finding.cause in ("not-checked", "key-in-text"):
        return finding
    finding = finding._replace(client=client)
    if finding.severity == HINT or is_in_source:
        return finding
    kind = client.known.kind if client else None
    sentences = (
        _for_an_app(finding, client) if client and kind is APP else [finding.fix, *_for_a_program(finding, client)]
    )
    return finding._replace(fix=" ".join(filter(None, sentences)))


def _for_an_app(finding: Finding, client: Client) -> list[str]:
    name = client.known.name
    if finding.cause in _OF_A_SCHEMA:
        advice = (
            f"{client} passes a tool's schema on as it is, and you cannot change the request. Correct the schema in "
            f"the tool or its MCP server, switch that tool off, or try a newer {name}."
        )
        return [advice, "" if suggests_json_schema(finding) else finding.fix]
    if finding.cause in _OF_A_HISTORY:
        advice = (
            f"{client} builds the history, so the fault is its own. Start a new conversation, since this one stays "
            f"broken, and try a newer {name}. If it comes back, tell its makers this:"
        )
        return [advice, finding.fix]
    if finding.cause == "client-rejects-reply":
        return [f"The fault lies with {client}. Try a newer {name}, or another model."]
    return [finding.fix]


def _for_a_program(finding: Finding, client: Client | None) -> list[str]:
    name, cause = client.known.name if client else "", finding.cause
    sentences = [_IN_ITS_TERMS.get((name, cause), "")]
    is_framework = client and client.known.kind is FRAMEWORK
    if cause == "client-rejects-reply" and client:
        sentences.append(f"The library here is {client}.")
    elif is_framework and cause in _OF_A_SCHEMA:
        sentences.append(
            f"{client} converts the schema, so correct it in the tool or its MCP server, or upgrade {name}."
        )
    elif is_framework and cause in _OF_A_HISTORY:
        sentences.append(f"Unless your own code changes or stores the history, the fault lies with {client}.")
    if cause.startswith("signature") and (is_framework or name == "openai"):  # the fix is in the SDKs' terms already
        sentences.append(KEEPING_TURNS.get(name, ""))
    if cause in _OLD_ROWS and not finding.where:  # `--fix` mends a whole request
        sentences.append(f"If conversations are stored, {_OLD_ROWS[cause]}.")
    return sentences


def how_to_capture(client: Client | None, text: str, is_live: bool) -> str:
    """The next step, for someone whose text does not show the whole request."""
    name, runtime = (client.known.name, client.known.runtime) if client else ("", "")
    runtime = runtime or next((each for each, sign in _RUNTIMES.items() if re.search(sign, text, re.MULTILINE)), "")
    if name in _CAPTURING:
        return _CAPTURING[name]
    if is_live:
        return (
            "Log each message that is sent and received, with the close code and its reason, and give the doctor that. "
            "`playground proxy -- YOUR_COMMAND` records them for Google's Python and JavaScript SDKs."
        )
    if client and client.known.kind is APP:
        return f"If {name} lets you set Gemini's base URL, start `playground proxy` and give it that address."
    if runtime:
        return f"Capture a whole request with `playground proxy -- {runtime} YOUR_PROGRAM`."
    if client or _OTHER_LANGUAGE.search(text):
        return (
            "Start `playground proxy`, and give your client its address as the base URL. Google's SDKs for Java, Go "
            "and .NET read it from `GOOGLE_GEMINI_BASE_URL`."
        )
    return (
        "Capture a whole request with `playground proxy -- YOUR_COMMAND`. For an app, start `playground proxy` and set "
        "its address as Gemini's base URL."
    )
