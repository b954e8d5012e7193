"""Text searches that spare the parser the files and functions in which no check could find a fault."""

import re

LARGE_FILE_LENGTH = 20_000  # in a larger file, only the functions with a relevant line are followed

# The patterns are matched against lowercase text.
_DECLARATION = (
    r"function_?declarations?\b",
    r"""parameters["']?(?: ?=|:) ?(?:\{\s*["']?\w|types\.)""",
    r"""properties["']?: ?\{\s*["']?\w""",
)
_DATA_FILE = (r"""\.(?:json|ya?ml)["'`]""",)
_TOOL_LIST = (r"""tools["']?(?: ?=|:) ?\[\s*[^\]\s]""",)
# A large file is followed only if it has one of these, or names a Gemini model and has one of `_CHAT_COMPLETIONS`.
_GEMINI_API = (
    r"generate_?content(?:_?stream|_async|config)?\(",
    r"generativemodel\(",
    r"\.(?:chats\.create|start_?chat|send_?tool_?response|bind_?tools)\(",
    r"function_?(?:declaration|response)s?\b",
    r"function(?:calls?|_calls)\b(?!\()",
    r"from_function_call",
    r"\.candidates\b",
    r"""["'](?:candidates|parts|contents)["'](?::|\]|\))""",
    r"[(, ]parts(?:=|: ?\[)",
    r"agent\((?=[^)]{0,2000}tools)",
    r"(?:generate|stream)text\(",
    r"calltool[:(]",
)
_CHAT_COMPLETIONS = (r"completions\.create\(", r"litellm\.a?completion\((?=[^)]{0,500}tools=)")
# In such a file, a function that has one of these may hold a part of the tool loop.
_TOOL_LOOP = (
    r"\.(?:parts|function_call|tool_?calls|finish_?reason)\b",
    r"\.send_?message\w*\(",
    r"thought_?signature",
    r"extra_content",
    r"tool_?config\b",
    r"""tools["']?(?:=|\]? = |: ?\[)""",
    r"""tool_calls["']:""",
)


def may_declare_tools(text: str) -> bool:
    lowercase = text.lower()
    has_data = len(text) <= LARGE_FILE_LENGTH and _has_match(lowercase, _DATA_FILE)
    return has_data or _has_match(lowercase, (*_DECLARATION, *_TOOL_LIST))


def find_relevant_lines(text: str) -> list[int] | None:
    """Return the numbers of the lines that may concern function calling, or None if the whole file is followed."""
    if len(text) <= LARGE_FILE_LENGTH:
        return None
    lowercase = text.lower()
    is_chat = _has_match(lowercase, (r"gemini-\d",)) and _has_match(lowercase, _CHAT_COMPLETIONS)
    if not (is_chat or _has_match(lowercase, (*_GEMINI_API, *_DECLARATION[:2]))):
        return []
    patterns = (*_GEMINI_API, *_DECLARATION, *_DATA_FILE, *_CHAT_COMPLETIONS, *_TOOL_LOOP)
    lines, line, position = [], 1, 0
    for start in sorted(match.start() for pattern in patterns for match in re.finditer(pattern, lowercase)):
        line, position = line + lowercase.count("\n", position, start), start
        lines.append(line)
    return lines


def _has_match(text: str, patterns: tuple[str, ...]) -> bool:
    return any(re.search(pattern, text) for pattern in patterns)
