"""The libraries and apps that talk to Gemini, and how to tell which one a text or a request's headers come from."""

import re
from enum import Enum
from itertools import islice
from typing import NamedTuple

PYTHON, NODE, OTHER = "python", "node", ""


class Kind(Enum):
    APP = "Its user can change its settings and its tools, but not its requests."
    FRAMEWORK = "It converts the tools and builds the history."
    SDK = "It sends what it is given."


class Known(NamedTuple):
    name: str
    kind: Kind
    mark: str  # a pattern for how a text names it, or its files, or its errors
    runtime: str = OTHER
    header: str = ""  # a pattern for its part of the headers, up to its version


class Client(NamedTuple):
    known: Known
    version: str = ""

    def __str__(self) -> str:
        return f"{self.known.name} {self.version}".strip()


APP, FRAMEWORK, SDK = Kind
# Each stands before those that it is built on.
KNOWN = (
    Known("n8n", APP, r"\bn8n\b"),
    Known("gemini-cli", APP, r"gemini[- ]cli\b", header="GeminiCLI/"),
    Known("opencode", APP, r"\bopencode\b"),
    Known("GitHub Copilot", APP, r"(?-i:\bCopilot\b)|CAPIError|invalid_tool_call_format"),
    Known("Roo Code", APP, r"\broo[- ]?code\b"),
    Known("Kilo Code", APP, r"\bkilo[- ]?code\b"),
    Known("Cline", APP, r"\bcline\b"),
    Known("Zed", APP, r"(?-i:\bZed\b)"),
    Known("Goose", APP, r"(?-i:\bGoose\b)"),
    Known("LibreChat", APP, r"librechat"),
    Known("Open WebUI", APP, r"open[-_ ]?webui"),
    Known("Dify", APP, r"\bdify\b"),
    Known("Flowise", APP, r"flowise"),
    Known("Home Assistant", APP, r"home ?assistant"),
    Known("LiveKit Agents", FRAMEWORK, r"livekit(?:[-./ ]agents)?"),
    Known("Pipecat", FRAMEWORK, r"pipecat(?:-ai)?", PYTHON),
    Known("@google/adk", FRAMEWORK, r"@google/adk", NODE, r"google-adk/(?=\S+ gl-typescript)"),
    Known("google-adk", FRAMEWORK, r"google[-_./\\]adk|(?-i:\bADK\b)|GoogleLLMVariant", PYTHON, "google-adk/"),
    Known("CrewAI", FRAMEWORK, r"crewai", PYTHON),
    Known("Agno", FRAMEWORK, r"\bagno\b", PYTHON),
    Known("AutoGen", FRAMEWORK, r"\bautogen(?:[-_]\w+)?\b", PYTHON),
    Known("LlamaIndex", FRAMEWORK, r"llama[-_ ]?index(?:-core)?", PYTHON),
    Known("smolagents", FRAMEWORK, r"smolagents", PYTHON),
    Known("OpenAI Agents SDK", FRAMEWORK, r"openai[- ]agents(?: sdk)?", PYTHON),
    Known("pydantic-ai", FRAMEWORK, r"pydantic[-_ ]ai(?:-slim)?", PYTHON, "pydantic-ai/"),
    Known("Spring AI", FRAMEWORK, r"spring[- ]ai\b|springframework\.ai"),
    Known("LangChain4j", FRAMEWORK, r"langchain4j"),
    Known("Semantic Kernel", FRAMEWORK, r"semantic[-_ ]?kernel"),
    Known("Mastra", FRAMEWORK, r"\bmastra\b", NODE),
    Known("Genkit", FRAMEWORK, r"\bgenkit"),
    Known("@langchain/google-genai", FRAMEWORK, r"@langchain/google-genai|langchain\.?js", NODE),
    Known("langchain-google-genai", FRAMEWORK, r"langchain[-_]google[-_]genai", PYTHON, "langchain-google-genai/"),
    Known("litellm", FRAMEWORK, r"litellm", PYTHON, "litellm/"),
    Known("@ai-sdk/openai-compatible", FRAMEWORK, r"@ai-sdk/openai-compatible", NODE),
    Known("@ai-sdk/openai", FRAMEWORK, r"@ai-sdk/openai|(?-i:AI_\w+Error)(?=.{0,300}\bchoices\b)", NODE),
    Known("@ai-sdk/google", FRAMEWORK, r"@ai-sdk/google(?:-vertex)?|(?-i:\bAI_\w+Error)", NODE, "ai-sdk/google/"),
    Known("@google/genai", SDK, r"@google/genai", NODE, r"google-genai-sdk/(?=\S+ gl-node)"),
    Known("google.golang.org/genai", SDK, r"google\.golang\.org/genai", header=r"google-genai-sdk/(?=\S+ gl-go)"),
    Known("com.google.genai", SDK, r"com\.google\.genai", header=r"google-genai-sdk/(?=\S+ gl-java)"),
    Known(
        "google-genai",
        SDK,
        r"google[-_./\\]genai|from google import genai",
        PYTHON,
        r"google-genai-sdk/(?=\S+ gl-python)",
    ),
    Known("google-generativeai", SDK, r"google[-_./\\]generativeai", PYTHON),
    Known("@google/generative-ai", SDK, r"@google/generative-ai|GoogleGenerativeAI Error", NODE, "genai-js/"),
    Known(
        "openai",
        SDK,
        r"\bopenai\.\w+Error|(?:packages|modules)[/\\]openai\b|(?:from|import) \W?openai",
        header="OpenAI/(?:Python|JS) ",
    ),
)
_NUMBER = r"(\d+(?:\.\d+){0,3})"
_VERSION = r"""["']?(?:[ @:=^~/(-]{1,4}(?:version:? )?v?(\d+\.\d+(?:\.\d+)?)\b(?!\.\d|-flash|-pro))?"""
_HEADERS = re.compile(r"""(?i)(?:user-agent|x-goog-api-client)\W[^\n]{0,300}(?:\n[^\n]{0,300})?""")
_NON_PYTHON_LABEL = re.compile(r"\bgl-(?:node|typescript|go|java|kotlin|dotnet)/")
_DENIED = re.compile(r"(?i)\b(?:not|no|without)(?: using)? $")
_MOST_MENTIONS = 200
_NEAR = 100_000


def client_in_headers(headers: str) -> Client | None:
    """Frameworks share a label across languages, so a header that names another language rules the Python one out."""
    is_other_language = bool(_NON_PYTHON_LABEL.search(headers[:2000]))
    for known in (each for each in KNOWN if each.header and not (is_other_language and each.runtime == PYTHON)):
        if found := re.search(f"{known.header}{_NUMBER}?", headers[:2000]):
            return Client(known, found[1] or "")
    return None


def client_in_traffic(text: str) -> Client | None:
    """A prompt may name anything, so only the headers count."""
    headers = " ".join(_HEADERS.findall(text[:_NEAR])[:4])
    return client_in_headers(headers)


def client_in_text(text: str) -> Client | None:
    if len(text) > 2 * _NEAR:
        text = text[:_NEAR] + text[-_NEAR:]
    named = {known: _mentions(known, text) for known in KNOWN}
    # A frame of a traceback, or a name with a version, outranks a word that may be said in passing.
    is_sure = (known for known in KNOWN if any(each[1] or _is_a_frame(text, each.start()) for each in named[known]))
    known = next(is_sure, None) or next((known for known in KNOWN if named[known]), None)
    return known and Client(known, next((each[1] for each in named[known] if each[1]), ""))


def _mentions(known: Known, text: str) -> list[re.Match[str]]:
    found = islice(re.finditer(f"(?i)(?:{known.mark}){_VERSION}", text), _MOST_MENTIONS)
    return [each for each in found if not _DENIED.search(text, max(each.start() - 12, 0), each.start())]


def _is_a_frame(text: str, start: int) -> bool:
    return text[max(start - 13, 0) : max(start - 1, 0)].endswith(("-packages", "node_modules"))


def client_in_imports(imports: list[str]) -> Client | None:
    known = (each for each in KNOWN if any(re.match(each.mark, name, re.IGNORECASE) for name in imports))
    return next(map(Client, known), None)
