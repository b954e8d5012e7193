"""What the emulator answers on the routes that ask no model for a reply."""

import re
from urllib.parse import parse_qs, unquote

from playground.core.kinds import Service
from playground.core.models import KNOWN_MODELS, cannot_exist
from playground.core.values import JsonObject, as_object
from playground.core.wording import clip
from playground.dialects.responses import Response, json_response
from playground.dialects.routes import backend_of, request_at
from playground.dialects.shared import error_body
from playground.dialects.view import Spot
from playground.emulator.replies import estimated_tokens
from playground.host.secrets import DUMMY_KEY

TOKEN_PATH = "/playground/token"  # the dummy Cloud credentials name it
EMULATED = (
    "It emulates generateContent, streamGenerateContent, interactions, chat completions, countTokens, "
    "and listing and getting models."
)
_MODELS = re.compile(
    r"/v1\w*(?P<chat>/openai)?(?:(?:/projects/[^/]+/locations/[^/]+)?/publishers/google)?/models(?:/(?:models/)?(?P<name>[^/:]+))?"
)
_LARGEST_VERTEX_PAGE = 300


def counted_tokens(body: JsonObject) -> Response:
    request = request_at("", as_object(Spot(body).get("generateContentRequest").value) or body)
    tokens = estimated_tokens(request.view)
    return json_response(
        200, {"totalTokens": tokens, "promptTokensDetails": [{"modality": "TEXT", "tokenCount": tokens}]}
    )


def other_response(method: str, url: str) -> Response | None:
    """None if the route is not emulated."""
    path, _, query = url.partition("?")
    if path == TOKEN_PATH:
        return json_response(200, {"access_token": DUMMY_KEY, "expires_in": 86400, "token_type": "Bearer"})
    route = _MODELS.fullmatch(unquote(path).rstrip("/"))
    if method != "GET" or not route:
        return None
    vertex = backend_of(path) is Service.VERTEX
    describe = _chat_model if route["chat"] else _vertex_model if vertex else _developer_model
    if name := route["name"]:
        if cannot_exist(name):
            return json_response(404, error_body(404, f"Model is not found: models/{clip(name)}"))
        return json_response(200, describe(name))
    page_size = "".join(
        value for key, values in parse_qs(query).items() if key in ("pageSize", "page_size") for value in values
    )
    if vertex and page_size.isdecimal() and int(page_size[:9]) > _LARGEST_VERTEX_PAGE:
        message = f"Page size should be non-negative and the maximum size is {_LARGEST_VERTEX_PAGE}"
        return json_response(400, error_body(400, message))
    models = [describe(name) for name in KNOWN_MODELS]
    if route["chat"]:
        return json_response(200, {"object": "list", "data": models})
    return json_response(200, {"publisherModels" if vertex else "models": models})


def _developer_model(name: str) -> JsonObject:
    return {
        "name": f"models/{name}",
        "version": "001",
        "displayName": name,
        "description": "Simulated by playground. Its limits are nominal.",
        "inputTokenLimit": 1_048_576,
        "outputTokenLimit": 65_536,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
        "thinking": True,
    }


def _vertex_model(name: str) -> JsonObject:
    return {"name": f"publishers/google/models/{name}", "versionId": "default"}


def _chat_model(name: str) -> JsonObject:
    return {"id": f"models/{name}", "object": "model", "owned_by": "google", "display_name": name}
