"""One request as a shell script."""

import re
import shlex
from urllib.parse import urljoin, urlsplit

from playground.backends.connection import DEVELOPER_URL
from playground.backends.ollama import ollama_url
from playground.core.kinds import Origin, Service
from playground.core.session import Node, replies_of
from playground.core.steps import Reply
from playground.core.values import pretty
from playground.core.wording import visible
from playground.dialects.requests import build_request
from playground.dialects.routes import vertex_host
from playground.errors import InputError
from playground.export import NOTHING_YET
from playground.host.trust import Trust


def curl_script(path: list[Node]) -> str:
    """The last request that was sent, or else the one that waits."""
    sent = [(node, reply) for node, reply in replies_of(path) if reply.origin == Origin.SERVER]
    if not sent and not (path and path[-1].state.link):
        raise InputError(NOTHING_YET)
    reply = sent[-1][1] if sent else None
    request = build_request(sent[-1][0].before if sent else path[-1].state)
    vertex = reply is not None and reply.backend is Service.VERTEX
    recorded = re.search(r"/v1\w*/.*", reply.path) if reply else None
    route = recorded[0] if recorded else request.dialect.path(request.model, request.stream, vertex)
    place = re.search(r"/projects/[^/]+/locations/([a-z0-9-]+)/", route)
    host, variable = "generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL"
    credential = "x-goog-api-key: ${GOOGLE_API_KEY:-$GEMINI_API_KEY}"
    if vertex:
        host, variable = vertex_host(place[1] if place else "global"), "GOOGLE_VERTEX_BASE_URL"
        credential = "Authorization: Bearer $GOOGLE_ACCESS_TOKEN" if place else credential
    base = reply.base_url if reply and reply.base_url and Trust().allows(reply.base_url) else f"https://{host}"
    if not request.dialect.call_sdk:
        base, key = chat_route(reply)
        credential = f"Authorization: Bearer ${key}" if key else "Accept: */*"
        base, is_geminis, _ = base.partition("/v1beta/openai")
        route, variable = f"{is_geminis}/chat/completions", variable if is_geminis else "CHAT_BASE_URL"
    lines = [
        "#!/bin/sh",
        "# One Gemini request, exported from playground.",
        *(["# GOOGLE_ACCESS_TOKEN comes from: gcloud auth print-access-token"] if place else []),
        f"base={shlex.quote(base)}",
        f'base="${{{variable}:-$base}}"',
        f'curl --silent --show-error --no-buffer --globoff "${{base%/}}"{shlex.quote(visible(route))} \\',
        f'  --header "{credential}" \\',
        "  --header 'Content-Type: application/json' \\",
        "  --data-binary @- <<'END_OF_REQUEST'",
        visible(pretty(request.body)),
        "END_OF_REQUEST",
    ]
    return "\n".join(lines) + "\n"


def chat_route(reply: Reply | None) -> tuple[str, str]:
    """The base URL of chat completions, and the variable that holds its key, if it needs one."""
    if reply and reply.backend is Service.LOCAL:
        return f"{ollama_url()}/v1", ""
    # A session from someone else must not choose where the key goes.
    if reply and reply.base_url and Trust().allows(reply.base_url):
        path = reply.path.removesuffix("/chat/completions")
        is_geminis = path.endswith("/v1beta/openai") or urlsplit(reply.base_url).hostname in ("127.0.0.1", "localhost")
        return urljoin(reply.base_url, "/" + path.lstrip("/")), "GEMINI_API_KEY" if is_geminis else "OPENAI_API_KEY"
    return f"{DEVELOPER_URL}/v1beta/openai", "GEMINI_API_KEY"
