"""Redaction of secrets in everything that playground stores, exports or displays.

A session in memory is not redacted, so prompts, declarations, arguments and a proxied program's requests travel
unchanged. Only the results of the tools that playground runs are redacted before the model gets them.
"""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
lazy from urllib.parse import parse_qs, quote, unquote, urlsplit, urlunsplit

from playground.core.values import Json
lazy from playground.host.secret_detection import (
    SESSION_TOKEN_FORMATS,
    TOKEN_FORMATS,
    SecretSpan,
    find_argument_secrets,
    find_secrets,
    is_variable_reference,
    looks_random,
)

KEY_VARIABLES = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
SECRET_HEADERS = ("x-goog-api-key", "authorization")
REMOVED = "[key removed]"
DUMMY_KEY = "playground-dummy-key"  # the emulator hands it out, so it is no secret
_PLACEHOLDERS = frozenset(
    f"{DUMMY_KEY} password passwd pass secret token key postgres mysql redis root admin user guest test dummy example "
    "changeme default anything empty none null true false ollama".split()
)
_MIN_SECRET_LENGTH = 4
_MIN_DISTINCTIVE_LENGTH = 8
_MIN_DISTINCTIVE_WORD_LENGTH = 12
_MAX_PASTED_SECRETS = 100
_ASSIGNED_KEY = r"""(?:(?:api[_-]?[kK]ey|API_KEY)\\?["']? ?[:=] ?\\?["']?|[?&]key=|Bearer )([\w.-]{16,2000})"""
_PASTED_GOOGLE_KEY = r"AIza[\w-]{20,200}"  # a paste may have lost part of it

# The pattern of each known secret, longest first. It is replaced and never modified, since other threads read it.
_patterns: frozendict[str, str] = frozendict()


class Secret:
    """A key that does not show in a traceback's local variables."""

    def __init__(self, value: str) -> None:
        self._value = value
        remember(value)

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "Secret(…)"


def key_from_environment(variables: Mapping[str, str] = os.environ) -> Secret | None:
    keys = [Secret(value) for name in KEY_VARIABLES if (value := variables.get(name, "").strip())]
    return keys[0] if keys else None


def remember(secret: str, ignores_context: bool = False) -> None:
    """Redact `secret` from now on.

    A short word or a number, such as a password `sunshine`, also occurs in ordinary text. It is redacted only where
    it stands as a credential: soon after a word such as "password", or before the host in a URL. With
    `ignores_context`, a word is redacted everywhere.
    """
    global _patterns
    secret = secret.removeprefix("Bearer ").strip()
    if (secret in _patterns and not ignores_context) or len(secret) < _MIN_SECRET_LENGTH or secret in REMOVED:
        return
    if is_variable_reference(secret) or secret.lower() in _PLACEHOLDERS:
        return
    is_short = len(secret) < (_MIN_DISTINCTIVE_WORD_LENGTH if secret.isalpha() else _MIN_DISTINCTIVE_LENGTH)
    needs_context = _is_number(secret) or (is_short and not ignores_context)
    spellings = {secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")}
    patterns = _patterns | {spelling: _build_pattern(spelling, needs_context) for spelling in spellings}
    _patterns = frozendict(sorted(patterns.items(), key=lambda item: -len(item[0])))


def _is_number(text: str) -> bool:
    return not text.strip("0123456789.-")


def _build_pattern(secret: str, needs_context: bool) -> str:
    """Return a pattern for `secret`. Group 1 is the text before it, which stays."""
    escaped = re.escape(secret)
    if needs_context:
        after_keyword = r"(?i:passw|pwd|secret|token|api.?key|\bpin\b)[^\n]{0,30}?(?<![\w\\])"
        not_json_number = r'(?<!": )(?<!":)(?<!, )(?<![\[,.-])' if _is_number(secret) else ""
        return rf'({after_keyword}{not_json_number}|:(?={escaped}@)){escaped}(?!\w|":)'
    # The look-behinds follow the secret, since a pattern that starts with a literal is searched many times faster.
    not_json_escape = rf"(?<!(?<!\\)\\{escaped})" if secret[0] in 'bfnrtu"/' else ""
    if re.fullmatch(r"[A-Za-z_-]+", secret):  # words, which may be part of a longer identifier
        starts_word = rf"(?:(?<!\w{escaped})|(?<=\\[nrt]{escaped})|(?<=%[\dA-F]{{2}}{escaped}))"
        return rf"(){escaped}{starts_word}{not_json_escape}(?!\w)"
    return f"(){escaped}{not_json_escape}"


@cache  # the environment is checked again after every tool call
def remember_if_secret(name: str, value: str) -> None:
    """Remember the secrets in the `value` of a variable, a header or an option. Other values stay readable."""
    for span in find_secrets(name, value):
        _remember_span(value, span)


def _remember_span(value: str, span: SecretSpan) -> None:
    remember(value[span.start : span.end])
    if "://" in value:
        remember(unquote(value[span.start : span.end]))


def remember_environment_secrets(variables: Mapping[str, str]) -> None:
    for name, value in variables.items():
        remember_if_secret(name, value)


@cache
def _remember_shell_secrets() -> None:
    remember_environment_secrets(os.environ)


def remember_argument_secrets(arguments: Sequence[str]) -> None:
    for index, span in find_argument_secrets(arguments):
        _remember_span(arguments[index], span)


def replace_argument_secrets(
    arguments: Sequence[str], get_replacement: Callable[[str, str], str] = lambda name, secret: REMOVED
) -> tuple[str, ...]:
    """Return a command line with each secret replaced by position, which works for a secret of any length.

    `get_replacement` is given the secret's name, which may be empty, and its value.
    """
    replaced = list(arguments)
    previous_starts = [len(argument) for argument in arguments]
    for index, span in sorted(find_argument_secrets(arguments), reverse=True):
        _remember_span(arguments[index], span)
        if span.end <= previous_starts[index]:  # two rules may find the same secret
            replacement = get_replacement(span.name, arguments[index][span.start : span.end])
            replaced[index] = replaced[index][: span.start] + replacement + replaced[index][span.end :]
            previous_starts[index] = span.start
    return tuple(replaced)


def remember_query_keys(url: str) -> None:
    if query := url.partition("?")[2]:
        parameters = parse_qs(query)
        for secret in (*parameters.get("key", ()), *parameters.get("access_token", ())):
            remember(secret)


def scrub(text: str) -> str:
    """Return `text` with every secret replaced by `REMOVED`. JSON stays valid."""
    return _redact_tokens(redact_credentials(text), SESSION_TOKEN_FORMATS)


def redact_credentials(text: str) -> str:
    """Like `scrub`, but keep session tokens, which a model may need for its next call."""
    _remember_shell_secrets()
    is_truncated = "…" in text
    for secret, pattern in _patterns.items():
        if secret in text:
            text = re.sub(pattern, rf"\1{REMOVED}", text)
        if is_truncated and len(secret) >= _MIN_DISTINCTIVE_WORD_LENGTH and secret[:_MIN_DISTINCTIVE_LENGTH] in text:
            text = _redact_truncated(text, secret)
    return _redact_tokens(text, TOKEN_FORMATS)


def _redact_truncated(text: str, secret: str) -> str:
    """Redact the start of `secret` where a preview has cut it off."""
    pattern = rf"({re.escape(secret[:_MIN_DISTINCTIVE_LENGTH])}[^\s…]{{0,{len(secret)}}})…"
    return re.sub(pattern, lambda match: f"{REMOVED}…" if secret.startswith(match[1]) else match[0], text)


def _redact_tokens(text: str, formats: Mapping[str, str]) -> str:
    for marker, pattern in formats.items():
        if marker in text and re.search(pattern, text):  # without the look-behind, a search is many times faster
            text = re.sub(_delimit_token(marker, pattern), REMOVED, text)
    return text


def _delimit_token(marker: str, pattern: str) -> str:
    """Return `pattern` as a group that matches only a whole token. In JSON, one may follow an escape such as \\n."""
    neighbor = r"[\w+/-]" if marker.isalnum() else r"[\w-]"  # base64 can contain only an alphanumeric marker
    return rf"(?:(?<!{neighbor})|(?<=\\[nrt]))({pattern})(?!{neighbor}{'|=' if marker.isalnum() else ''})"


def redact_json(value: Json, redact: Callable[[str], str] = scrub) -> Json:
    """Return `value` with `redact` applied to its JSON text, or `value` itself if it has no secret."""
    text = json.dumps(value)
    redacted = redact(text)
    return value if redacted == text else json.loads(redacted)


def public_url(url: str) -> str:
    """The URL without a user, a password or a query, any of which may hold a secret."""
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))


def without_keys(text: str) -> tuple[str, int]:
    """Return a pasted text without its secrets, and the line of the first key that was written in it, or 0."""
    formats = TOKEN_FORMATS | {"AIza": _PASTED_GOOGLE_KEY}
    patterns = [_delimit_token(marker, pattern) for marker, pattern in formats.items() if marker in text]
    matches = [match for pattern in patterns for match in re.finditer(pattern, text)]
    matches += [match for match in re.finditer(_ASSIGNED_KEY, text) if looks_random(match[1])]
    spans = sorted(match.span(1) for match in matches)
    pieces, position = list[str](), 0
    for start, end in spans:
        if start >= position:
            if len(pieces) < 2 * _MAX_PASTED_SECRETS:
                remember(text[start:end])
            pieces += [text[position:start], REMOVED + "\n" * text.count("\n", start, end)]
            position = end
    return "".join([*pieces, text[position:]]), text.count("\n", 0, spans[0][0]) + 1 if spans else 0
