"""How each fault that a drill finds is fixed in the library that the program uses."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from playground.dialects.requests import Request
from playground.doctor.client_advice import KEEPING_TURNS
from playground.doctor.clients import client_in_headers
from playground.drill.records import Topic

_GENAI_RETRY = "retry_options=types.HttpRetryOptions()"
_EACH_TOOL_CALL = "Run each of the message's `tool_calls`, whatever its `content` and `finish_reason` are."
_CHECK_THE_CHOICE = "Check `choices[0].finish_reason`, and that the message has content or calls."


class _Library(NamedTuple):
    name: str
    fixes: Mapping[Topic, str]
    tested_version: str = ""  # one that has been seen to fail no drill
    upgrade: str = ""


_LIBRARIES = (
    _Library(
        "google-adk",
        {
            Topic.BAD_CALL: "Give the agent an `on_tool_error_callback` that returns the error as the result.",
            Topic.NO_ANSWER: "Check each event's `error_code`, and tell the user if the run ends with no final text.",
            Topic.RETRY: f"Give the agent `model=Gemini(model=…, {_GENAI_RETRY})`.",
            Topic.CAP: "Lower `RunConfig(max_llm_calls=…)`, and catch the error that it raises.",
        },
        tested_version="2.17.1",
        upgrade="pip install -U google-adk",
    ),
    _Library(
        "@google/adk",
        {
            Topic.RESULTS: "ADK builds the history, so unless a callback changes it, the fault is ADK's own.",
            Topic.BAD_CALL: "Give the agent an `onToolErrorCallback` that returns the error as the result.",
            Topic.NO_ANSWER: "Check each event's `errorCode`, and tell the user if the run ends with no final text.",
            Topic.RETRY: "Give the agent `model: new Gemini({ model, retryOptions })`, and check each event's "
            "`errorCode`.",
            Topic.CAP: "Lower `maxLlmCalls` in `runConfig`.",
        },
    ),
    _Library(
        "langchain-google-genai",
        {
            Topic.CALLS: "Run each of the message's `tool_calls`. In a stream, first add the chunks together.",
            Topic.NO_ANSWER: 'Check the last message\'s `response_metadata["finish_reason"]`, and that it has text.',
            Topic.RETRY: "Set `max_retries` on `ChatGoogleGenerativeAI`.",
            Topic.CAP: 'Pass `{"recursion_limit": …}` as the run\'s config, and catch `GraphRecursionError`.',
        },
        tested_version="4.6.0",
        upgrade="pip install -U langchain-google-genai",
    ),
    _Library(
        "pydantic-ai",
        {
            Topic.BAD_CALL: "Catch `UnexpectedModelBehavior` around the run.",
            Topic.NO_ANSWER: "Catch `UnexpectedModelBehavior` and `ModelAPIError` around the run.",
            Topic.RETRY: f"Catch `ModelHTTPError`, and give the provider a client with `{_GENAI_RETRY}`.",
            Topic.CAP: "Pass `usage_limits=UsageLimits(request_limit=…)`, and catch `UsageLimitExceeded`.",
        },
        tested_version="2.84.0",
        upgrade="pip install -U pydantic-ai",
    ),
    _Library(
        "litellm",
        {
            Topic.CALLS: _EACH_TOOL_CALL,
            Topic.NO_ANSWER: _CHECK_THE_CHOICE,
            Topic.RETRY: "Pass `num_retries`, and catch `RateLimitError` and `ServiceUnavailableError`.",
        },
        tested_version="1.115.1",
        upgrade="pip install -U litellm",
    ),
    _Library(
        "@ai-sdk/google",
        {
            Topic.CALLS: "Set `stopWhen`, or the loop ends after one step, and give each tool an `execute`.",
            Topic.NO_ANSWER: "Check the result's `finishReason` and its text, and give `streamText` an `onError`.",
            Topic.RETRY: "Set `maxRetries`, and give `streamText` an `onError`.",
            Topic.CAP: "Set `stopWhen: stepCountIs(…)`.",
            Topic.CAP_REACHED: 'When `stopWhen` ends the loop, `finishReason` is "tool-calls".',
        },
        tested_version="4.0.150",
        upgrade="npm install ai@latest @ai-sdk/google@latest",
    ),
    _Library(
        "@google/genai",
        {
            Topic.CALLS: "`response.functionCalls` lists every call of a reply, or of one chunk.",
            Topic.NO_ANSWER: "Check `response.candidates?.[0]?.finishReason` and `response.promptFeedback`.",
            Topic.RETRY: "Set `httpOptions.retryOptions` on the client, and catch `ApiError`.",
        },
        tested_version="3.12.0",
        upgrade="npm install @google/genai@latest",
    ),
    _Library(
        "google-genai",
        {
            Topic.CALLS: "`response.function_calls` lists every call of a reply, or of one chunk.",
            Topic.NO_ANSWER: "Look at `finish_reason` and `response.prompt_feedback`. `response.text` may be None.",
            Topic.RETRY: f"Give the client's `HttpOptions` `{_GENAI_RETRY}`, and catch `errors.APIError`.",
        },
        tested_version="3.12.0",
        upgrade="pip install -U google-genai",
    ),
    _Library(
        "@google/generative-ai",
        {
            # LangChain.js is built on it, and the headers do not tell the two apart.
            Topic.HISTORY: "Send the model's content back unchanged. If you use it through LangChain.js, "
            "@langchain/google-genai 0.2.18 drops signatures, and 2.3.7 keeps them.",
            Topic.RESULTS: "If you use it through LangChain.js, @langchain/google-genai 2.3.7 spreads parallel "
            "results over turns itself.",
            Topic.CALLS: "`response.functionCalls()` lists every call. In LangChain.js, they are in `tool_calls`.",
            Topic.NO_ANSWER: "Check the candidate's `finishReason`. In LangChain.js, it is in `response_metadata`.",
            Topic.RETRY: "Catch `GoogleGenerativeAIFetchError`. In LangChain.js, set `maxRetries` on the model.",
        },
    ),
    _Library(
        "openai",
        {
            Topic.CALLS: _EACH_TOOL_CALL,
            Topic.NO_ANSWER: _CHECK_THE_CHOICE,
        },
    ),
)
_LIBRARY_TOPICS = (Topic.HISTORY, Topic.PARTS, Topic.RESULTS, Topic.CALLS)  # a library's own defect can cause these
_UPGRADE_ANY = "If a library reads the replies or builds the history for you, try its latest release."
_CONVERTED_BY_LIBRARY = "If your code leaves the library's own message unchanged, the library makes this change."
_SDK_NAMES = ("google-genai", "@google/genai")
_INTERACTIONS_FIXES = {
    Topic.HISTORY: "Pass `previous_interaction_id`, or append every item of `interaction.steps` unchanged.",
    Topic.CALLS: 'Run each item of `interaction.steps` whose `type` is "function_call".',
    Topic.NO_ANSWER: "Check `interaction.status`, and that `interaction.steps` is not empty.",
    Topic.RETRY: "The SDK retries an interaction by itself, and then raises.",
}
_AUTOMATIC_CALLING_FIXES = {
    Topic.UNKNOWN_TOOL: "Automatic function calling raises `KeyError` for an unknown name, so catch that too.",
    Topic.CAP_REACHED: "Automatic function calling stops at `maximum_remote_calls`, and leaves `response.text` None.",
}
_STREAMING_CHAT_FIX = "A streaming chat loses the result itself. Start one from an earlier `get_history()`."
_OPENAI_RETRY_OPTIONS = {"OpenAI/Python": "max_retries", "OpenAI/JS": "maxRetries"}


class Client(NamedTuple):
    name: str = ""  # empty if the headers name no library that we know
    version: str = ""
    headers: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    def get_advice(self, topic: Topic, request: Request) -> str:
        """Return the fix for `topic` in this library's terms, for the API that `request` uses. It may be empty."""
        library = next((library for library in _LIBRARIES if library.name == self.name), None)
        if library is None:
            return _UPGRADE_ANY if topic in _LIBRARY_TOPICS else ""
        fix = self._get_fixes(library, request).get(topic, "")
        is_outdated = self.version and _parse_version(self.version) < _parse_version(library.tested_version)
        if is_outdated and topic in _LIBRARY_TOPICS:
            upgrade = f"`{library.upgrade}`. Release {library.tested_version} fails no drill."
            fix = f"The fault may be the library's own, so first try {upgrade} {fix}".strip()
        return f"With {self}: {fix}" if fix else ""

    def _get_fixes(self, library: _Library, request: Request) -> Mapping[Topic, str]:
        if self.name in _SDK_NAMES and request.dialect.rules.history_is_steps:
            return _INTERACTIONS_FIXES | {Topic.PARTS: _INTERACTIONS_FIXES[Topic.HISTORY]}
        fixes = {Topic.HISTORY: KEEPING_TURNS.get(self.name, ""), **library.fixes}
        fixes[Topic.PARTS] = fixes[Topic.HISTORY] if self.name in (*_SDK_NAMES, "openai") else _CONVERTED_BY_LIBRARY
        fixes.setdefault(Topic.UNKNOWN_TOOL, fixes.get(Topic.BAD_CALL, ""))
        if self.name == "google-genai":  # it labels its version with the features in use, as in 3.12.0+afc
            fixes |= _AUTOMATIC_CALLING_FIXES if "+afc" in self.headers else {}
            fixes |= {Topic.LOST_RESULT: _STREAMING_CHAT_FIX} if request.stream and "+chat" in self.headers else {}
        for label, option in _OPENAI_RETRY_OPTIONS.items():
            if self.name == "openai" and label in self.headers:
                fixes[Topic.RETRY] = f"Set the client's `{option}`, and catch `APIError`."
        return fixes


def client_of(headers: str) -> Client:
    client = client_in_headers(headers)
    return Client(client.known.name, client.version, headers) if client else Client()


def _parse_version(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
