"""Which service to talk to, from the options and the SDK's own environment variables."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from playground.core.kinds import Service
from playground.core.values import JsonObject
from playground.errors import InputError
from playground.host.environment import Environment
from playground.host.secrets import Secret, key_from_environment, remember
lazy from playground.backends.ollama import check_media, choose_model, ollama_url
lazy from playground.dialects.requests import Request

DEVELOPER_URL = "https://generativelanguage.googleapis.com"
_MAY_GET_THE_KEY = r"localhost|127(\.\d+){3}|::1|.+\.googleapis\.com"
LOCAL_NOTICE = "This is a local model, not Gemini. It says nothing about Gemini's signatures, refusals or choices."
OFFLINE_NOTICE = (
    "Using the offline stand-in: replies are simulated. Set GEMINI_API_KEY to use Gemini, or use --local for Ollama."
)
STORED_NOTICE = "With previous_interaction_id, the conversation is stored at Google."


class Connection(NamedTuple):
    backend: Service = Service.OFFLINE
    key: Secret | None = None
    base_url: str = ""
    project: str = ""
    location: str = ""
    is_url_named: bool = False  # by the user, as opposed to the SDK's variables
    is_key_named: bool = False  # with --key-env

    @property
    def chat_url(self) -> str:
        """The base of chat completions. A named URL with a path is one already. Any other stands for Google's host."""
        is_whole = self.backend is Service.LOCAL or (self.is_url_named and urlsplit(self.base_url).path)
        return self.base_url if is_whole else f"{self.base_url or DEVELOPER_URL}/v1beta/openai"

    def check(self, request: Request) -> None:
        """Refuse what this route cannot do, before anything is sent."""
        if request.dialect.call_sdk:
            if self.backend is Service.LOCAL:
                raise InputError("Ollama speaks only chat completions. Use --api openai, or leave --api out.")
            if self.backend is Service.DEVELOPER and not self.key:
                raise InputError("This API needs a key. Set GEMINI_API_KEY.")
            return
        if self.backend is Service.LOCAL:
            check_media(request)
        host = urlsplit(self.chat_url).hostname or ""
        if self.backend is Service.VERTEX:
            raise InputError(
                "For chat completions on Vertex, use --base-url with its endpoint and --key-env, in place of --vertex."
            )
        if self.key and not (self.is_key_named or not self.is_url_named or re.fullmatch(_MAY_GET_THE_KEY, host)):
            raise InputError(f"Your Gemini key is not sent to {host} unasked. Name the key for it with --key-env NAME.")
        takes_validated = "/openapi" in self.base_url or self.backend is Service.OFFLINE
        if request.body.get("tool_choice") == "validated" and not takes_validated:
            raise InputError("Chat completions have no mode VALIDATED, except on Vertex. Use AUTO, ANY or NONE.")

    @property
    def label(self) -> str:
        if self.backend is Service.LOCAL:
            return "local Ollama, not Gemini"
        if self.is_url_named and urlsplit(self.base_url).path.endswith("/v1"):
            return f"the server at {urlsplit(self.base_url).netloc.rpartition('@')[2]}"
        if self.backend is Service.VERTEX:
            name = f"Vertex {self.project}/{self.location}" if self.project else "Vertex express"
        else:
            name = "offline stand-in" if self.backend is Service.OFFLINE else "Developer API"
        return f"{name} at {urlsplit(self.base_url).netloc.rpartition('@')[2]}" if self.base_url else name

    def require_real(self, purpose: str) -> None:
        if self.backend is Service.OFFLINE:
            raise InputError(
                f"{purpose} needs a real model: the offline stand-in's answers prove nothing. "
                "Set GEMINI_API_KEY, or use a local model with --local."
            )


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("a base URL looks like https://host or http://127.0.0.1:PORT, without the API version")
    remember(parts.password or "")
    return url.rstrip("/")


def chooses_vertex(environment: Mapping[str, str]) -> bool:
    selected = environment.get("GOOGLE_GENAI_USE_ENTERPRISE") or environment.get("GOOGLE_GENAI_USE_VERTEXAI", "")
    return selected.lower() in ("true", "1")


def connect(
    *,
    offline: bool = False,
    vertex: bool = False,
    base_url: str = "",
    project: str = "",
    location: str = "",
    local: bool = False,
    key_env: str = "",
    needs_key: bool = True,
    environment_url: bool = True,
    env: Environment | None = None,
) -> Connection:
    if offline:
        return Connection()
    if local:
        return Connection(Service.LOCAL, base_url=f"{ollama_url()}/v1")
    env = env or Environment()
    environment = env.variables(with_file_urls=False)
    vertex = vertex or bool(project) or chooses_vertex(environment)
    url_variable = "GOOGLE_VERTEX_BASE_URL" if vertex else "GOOGLE_GEMINI_BASE_URL"
    if environment_url and not base_url and url_variable in env.urls_from_file:
        if key_env or (not env.file_urls_are_usable and (vertex or key_from_environment(environment))):
            borrowed = ", ".join(sorted(name for name in env.borrowed if name.startswith(("GEMINI_", "GOOGLE_"))))
            raise InputError(
                f"{env.file} names a base URL but {f'takes {borrowed} from your shell' if borrowed else 'no key'}, "
                "and your own credentials are never sent to a URL from a file. Write the values in that file, "
                "give the URL with --base-url, or use --offline."
            )
        environment = env.variables()
    key = key_from_environment(environment)
    if key_env:
        if not environment.get(key_env, "").strip():
            # Someone may have given the key itself in place of its variable's name.
            named = key_env if re.fullmatch(r"[A-Z][A-Z0-9_]{0,60}", key_env) else "that variable"
            raise InputError(f"--key-env takes the name of a variable, and {named} is not set.")
        key = Secret(environment[key_env].strip())
    if key and not (key.reveal().isascii() and key.reveal().isprintable()):
        raise InputError("the API key holds characters that no key has. Copy it into GEMINI_API_KEY again.")
    asked_for_url = bool(base_url)
    if environment_url and not base_url:
        base_url = environment.get(url_variable, "")
    base_url = base_url and check_url(base_url)
    if not vertex:
        if asked_for_url and not key and needs_key:
            raise InputError(
                "a base URL needs a key too. Set GEMINI_API_KEY (to anything, for a mock), or use --offline."
            )
        connection = Connection(Service.DEVELOPER, key, base_url, "", "", asked_for_url, bool(key_env))
        return connection if key or asked_for_url else Connection()
    project = project or environment.get("GOOGLE_CLOUD_PROJECT", "")
    if not (key or project):
        raise InputError("Vertex needs a project or an express key. Set GOOGLE_CLOUD_PROJECT or GOOGLE_API_KEY.")
    location = (location or environment.get("GOOGLE_CLOUD_LOCATION") or "global") if project else ""
    if not re.fullmatch(r"[a-z0-9-]*", location):  # it becomes part of the host's name
        raise InputError(f"{location!r} is not a Vertex location. One looks like global or us-central1.")
    # As in the SDK, a project means Cloud credentials. A mock or a gateway gets the key instead.
    key = None if project and not base_url else key
    return Connection(Service.VERTEX, key, base_url, project, location)


def local_settings(model: str) -> JsonObject:
    """What a session needs in order to talk to Ollama. Loading a model on a small machine can take minutes."""
    return {"api": "openai", "local": True, "model": choose_model(model), "stateful": False, "request_timeout": 600.0}
