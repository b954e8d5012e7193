"""The one detector of secrets, which judges a value by its name and by its format.

detect-secrets takes longer to import than most commands take to run, so the token formats are listed here.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
lazy from urllib.parse import unquote, urlsplit

GOOGLE_KEY_FORMAT = r"AIza[\w-]{35}|AQ\.[\w-]{30,200}"
# Each format is keyed by text that all its tokens contain, so that most text is never searched with a pattern.
TOKEN_FORMATS = frozendict(
    {
        "AIza": r"AIza[\w-]{35}",
        "AQ.": r"AQ\.[\w-]{30,200}",
        "ya29.": r"ya29\.[\w.-]{29,2000}[\w-]",
        "GOCSPX-": r"GOCSPX-[\w-]{28}",
        "sk-": r"sk-(?=[A-Za-z_-]{0,100}+\d)(?=[\w-]{0,100}?[A-Za-z\d]{16})[\w-]{20,300}",  # OpenAI and Anthropic
        "k_live_": r"[sr]k_live_[A-Za-z\d]{10,200}",  # Stripe
        "k_test_": r"[sr]k_test_[A-Za-z\d]{10,200}",
        **{f"gh{kind}_": rf"gh{kind}_[A-Za-z\d]{{20,255}}" for kind in "pousr"},
        "github_pat_": r"github_pat_\w{22,255}",
        "glpat-": r"glpat-[\w.-]{19,255}[\w-]",
        "xox": r"xox[abeprs]-[A-Za-z\d-]{20,255}",  # Slack
        "AKIA": r"AKIA[A-Z\d]{16}",
        "hf_": r"hf_[A-Za-z\d]{30,100}",
        "npm_": r"npm_[A-Za-z\d]{36}",
        "pypi-AgE": r"pypi-AgE[\w-]{50,2000}",
        "SG.": r"SG\.[\w-]{22}\.[\w-]{43}",  # SendGrid
        "PRIVATE KEY-----": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w+/=\s\\]{40,20000}-----END [A-Z ]{0,20}PRIVATE KEY-----",  # noqa: E501
    }
)
# A tool may return one of these for the model to pass to the next call, so it is redacted only in what is stored.
SESSION_TOKEN_FORMATS = frozendict({".eyJ": r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{16,2000}"})  # a JWT

# Names are matched without regular expressions, since every variable of the shell is checked at start-up.
# fmt: off
_SECRET_SUFFIXES = (
    "password", "passwd", "passphrase", "passcode", "dbpass", "secret", "token", "apikey", "accesskey",
)
_SECRET_LAST_WORDS = frozenset({
    "pass", "pw", "pwd", "pin", "pat", "auth", "authorization", "credential", "credentials",
})
_SECRET_KEY_KINDS = frozenset({
    "api", "access", "secret", "private", "signing", "encryption", "auth", "license", "master", "subscription",
})
_SUGGESTIVE_WORDS = frozenset({
    "key", "keys", "token", "tokens", "secret", "secrets", "password", "credential", "credentials", "cookie", "sig",
    "signature", "webhook", "dsn", "auth", "bearer",
})
_DATA_TOKEN_KINDS = frozenset({
    "max", "page", "next", "start", "stop", "end", "bos", "eos", "pad", "sep", "mask", "unk",
})
_DATA_KEY_KINDS = frozenset({
    "partition", "sort", "primary", "foreign", "range", "hash", "row", "cache", "object", "s3", "idempotency",
    "project", "issue", "routing", "shard", "lookup", "group", "index", "unique", "public", "publishable",
})
_ENVIRONMENT_WORDS = frozenset({
    "prod", "production", "staging", "dev", "development", "test", "local", "live", "ci", "old", "new", "backup",
})
# fmt: on
_OPTION_VALUES = ("true", "false", "none", "off", "basic", "bearer", "oauth", "oauth2")  # as in --auth oauth
_UUID = r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_PROMPT_WORD = r"(?<![a-z])(?:key|token|secret|pass(?:word|phrase|code)|pin)(?![a-z])"
_URL_PASSWORD = r"://[^:/@\s]{0,200}:([^/\s'\"]{1,500})@"
# As in a connection string, or in JSON.
_ASSIGNMENT = r"""(?<![\w-])([\w-]{2,60})(?: ?= ?|["']: ?["'])([^\s;&,'"]+)"""
_VARIABLE_REFERENCE = r"\$(?:[A-Z_][A-Z\d_]*|\{.*\})"


class SecretSpan(NamedTuple):
    """The location of a secret in a value, and the name that it was given there, if any."""

    start: int
    end: int
    name: str = ""


def is_secret_name(name: str) -> bool:
    """Return whether `name`, of a variable, option, header or field, says by itself that its value is a secret."""
    *_, kind, last_word = ["", "", *(word for word in _split_name(name) if word not in _ENVIRONMENT_WORDS)]
    if last_word == "key":
        return kind in _SECRET_KEY_KINDS
    if last_word == "token":
        return kind not in _DATA_TOKEN_KINDS
    return last_word in _SECRET_LAST_WORDS or last_word.endswith(_SECRET_SUFFIXES)


def is_secret(name: str, value: str) -> bool:
    """Return whether the whole of `value` is a secret.

    A name such as SORT_KEY or TOKEN_URL only suggests one, so the value must also look randomly generated.
    """
    if has_token_format(value):
        return True
    is_named_secret = is_secret_name(name) or (name.lower() == "cookie" and "=" in value)
    if not (is_named_secret or _suggests_secret(name)):
        return False
    if not value or is_variable_reference(value) or value.lower() in _OPTION_VALUES or _is_path(name, value):
        return False
    return is_named_secret or (not re.search(r"[\s:,]", value) and looks_random(value))


def is_variable_reference(value: str) -> bool:
    return value.startswith("$") and bool(re.fullmatch(_VARIABLE_REFERENCE, value))


def has_token_format(value: str) -> bool:
    formats = (*TOKEN_FORMATS.items(), *SESSION_TOKEN_FORMATS.items())
    return any(marker in value and re.fullmatch(pattern, value) for marker, pattern in formats)


def looks_random(value: str) -> bool:
    """Return whether `value` looks generated, as opposed to `customer_id_v2` or `YOUR_API_KEY_GOES_HERE`."""
    for run in re.findall(r"[A-Za-z\d]{10,}", value[:2000]):
        letter_digit_changes = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", run))
        case_changes = len(re.findall(r"[a-z][A-Z]", run))
        if (
            letter_digit_changes >= 3
            or (len(run) >= 16 and letter_digit_changes)
            or case_changes >= max(len(run) / 5, 4)
        ):
            return True
    return bool(re.search(_UUID, value[:2000]))


def is_secret_prompt(prompt: str) -> bool:
    """Return whether `prompt`, the last line that a program printed, asks for a key, a token or a password."""
    return bool(re.search(rf"(?i){_PROMPT_WORD}(?:[^\n]{{0,80}}[:>?=]| for \S+| \(.*\))?$", prompt))


def has_secret_prompt(output: str) -> bool:
    """Return whether a program asked for a secret anywhere in `output`, in which piped prompts share a line."""
    return bool(re.search(rf"(?i){_PROMPT_WORD}[^\n]{{0,80}}[:>?]", output))


def find_secrets(name: str, value: str, checks_url_path: bool = False) -> Iterator[SecretSpan]:
    """Yield the secrets in `value`: all of it, or the passwords and tokens in a URL or a connection string.

    A random segment of a URL's path is often only an id. It counts if `name` suggests a secret or `checks_url_path`.
    """
    lowercase_value = value.lower()
    start = value.index(" ") + 1 if lowercase_value.startswith(("bearer ", "basic ", "token ")) else 0
    if is_secret(name, value[start:]):
        yield SecretSpan(start, len(value), name)
        return
    for match in re.finditer(_URL_PASSWORD, value) if "@" in value else ():
        if not is_variable_reference(match[1]):
            yield SecretSpan(*match.span(1), "password")
    if any(word in lowercase_value for word in ("pass", "pwd", "key", "secret", "token")):
        matches = re.finditer(_ASSIGNMENT, value.partition("?")[0] if "://" in value else value)  # a query comes below
        yield from (SecretSpan(*match.span(2), match[1]) for match in matches if is_secret(match[1], match[2]))
    if "," in value and _suggests_secret(name):  # a list of keys
        items = re.finditer(r"[^,\s]+", value)
        yield from (SecretSpan(*item.span(), name) for item in items if is_secret(name, item[0]))
    checks_url_path = checks_url_path or _suggests_secret(name)
    if "://" in value and (checks_url_path or "@" in value or "?" in value):
        with suppress(ValueError):  # a malformed IPv6 host
            yield from _find_url_secrets(value, checks_url_path)


def find_argument_secrets(arguments: Sequence[str]) -> Iterator[tuple[int, SecretSpan]]:
    """Yield each secret in a command line, with the index of its argument.

    The forms are `--token VALUE`, `--token=VALUE`, `NAME=VALUE`, `Header: VALUE`, and a URL or token by itself.
    A random segment of a URL's path counts only in the URL of an MCP server.
    """
    for index, argument in enumerate(arguments):
        previous = arguments[index - 1] if index else ""
        follows_option = previous.startswith("-") and "=" not in previous and not argument.startswith("-")
        name = previous.lstrip("-") if follows_option and not previous.startswith("--no-") else ""
        offset = 0
        if not is_secret_name(name) and (named := re.match(r"-*([\w.-]+)(?:=|:(?!//) *)", argument)):
            name, offset = named[1], named.end()
        is_bare_token = not name and re.fullmatch(r"\w[\w=-]{23,}", argument) and not re.fullmatch(_UUID, argument)
        if is_bare_token and looks_random(argument):
            yield index, SecretSpan(0, len(argument))
        is_server_url = len(arguments) == 1 or bool(re.search(r"(?i)mcp|/sse\b", argument)) or "mcp-remote" in previous
        for span in find_secrets(name, argument[offset:], checks_url_path=is_server_url):
            yield index, span._replace(start=span.start + offset, end=span.end + offset)


def _find_url_secrets(url: str, checks_path: bool) -> Iterator[SecretSpan]:
    parts = urlsplit(url)
    authority_start = url.index("://") + 3
    if parts.username and not parts.password and (has_token_format(parts.username) or looks_random(parts.username)):
        yield SecretSpan(authority_start, authority_start + len(parts.username))
    path_start = authority_start + len(parts.netloc)
    for segment in re.finditer(r"[^/]+", parts.path):
        if has_token_format(segment[0]) or (checks_path and looks_random(segment[0])):
            yield SecretSpan(path_start + segment.start(), path_start + segment.end())
    for parameter in re.finditer(r"[?&]([^=&#]+)=([^&#]+)", url):
        name, value = parameter[1], unquote(parameter[2])
        if name.lower() == "key" or is_secret(name, value) or (checks_path and looks_random(value)):
            yield SecretSpan(*parameter.span(2), name)


def _suggests_secret(name: str) -> bool:
    *_, kind, last_word = words = ["", "", *_split_name(name)]
    is_data = last_word == "id" or (last_word == "key" and kind in _DATA_KEY_KINDS)
    return not is_data and not _SUGGESTIVE_WORDS.isdisjoint(words)


def _is_path(name: str, value: str) -> bool:
    """Return whether `value` names a file or directory, as that of GOOGLE_APPLICATION_CREDENTIALS does."""
    if name == "PWD" or value.endswith((".json", ".yaml", ".pem", ".key", ".p12", ".txt")):
        return True
    if "/" not in value or "pass" in name.lower():
        return False
    has_path_format = re.fullmatch(r"[\w./~-]+", value) and not looks_random(value)
    return bool(has_path_format) or os.path.exists(os.path.expanduser(value))


def _split_name(name: str) -> list[str]:
    """Return the lower-case words of `name`, in any naming style, without the number in one such as API_KEY_2."""
    return [word.lower() for word in re.findall(r"[A-Z]+[a-z\d]*|[a-z][a-z\d]*", name.rstrip("0123456789"))]
