"""Finding the user's Ollama, a model in it, and what that model can take."""

import os
import urllib.request
from http.client import HTTPException
from urllib.parse import urlsplit

from playground.core.values import Json, JsonObject, as_list, as_object, as_text, canonical, parse_json
from playground.core.wording import clip, names
from playground.errors import InputError
lazy from playground.dialects.requests import Request
lazy from playground.dialects.view import Spot

SUGGESTED_MODEL = "qwen3"
_PORT = 11434
_TIMEOUT = 5.0
_HEADERS = {"content-type": "application/json"}
_IMAGES = ("image/png", "image/jpeg", "image/jpg", "image/webp")


def ollama_url() -> str:
    """From OLLAMA_HOST, which may be a host, a port or a URL, as Ollama's own client reads it."""
    given = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    try:
        parts = urlsplit(given if "://" in given else f"http://{given}")
        port = parts.port or ({"http": 80, "https": 443}[parts.scheme] if "://" in given else _PORT)
    except ValueError, KeyError:
        raise InputError(f"OLLAMA_HOST is {given!r}, which is no address. One looks like 127.0.0.1:{_PORT}.") from None
    host = parts.hostname if parts.hostname not in (None, "0.0.0.0", "::") else "127.0.0.1"
    host = f"[{host}]" if ":" in str(host) else host
    return f"{parts.scheme}://{host}:{port}{parts.path.rstrip('/').removesuffix('/v1')}"


def _ask(path: str, timeout: float, body: JsonObject | None = None) -> JsonObject:
    url, opener = ollama_url(), urllib.request.build_opener(urllib.request.ProxyHandler({}))
    asked = urllib.request.Request(url + path, canonical(body).encode() if body else None, _HEADERS)
    try:
        with opener.open(asked, timeout=timeout) as response:
            return as_object(parse_json(response.read(10**7).decode(errors="replace")))
    except OSError, HTTPException, InputError, ValueError:
        raise InputError(
            f"no Ollama answers at {url}. Start it with `ollama serve`, or set OLLAMA_HOST. It comes from ollama.com."
        ) from None


def local_models(timeout: float = _TIMEOUT) -> list[str]:
    listed = as_list(_ask("/v1/models", timeout).get("data"))
    return [*filter(None, (as_text(as_object(each).get("id")) for each in listed))]


def _capabilities(model: str, timeout: float = _TIMEOUT) -> list[Json]:
    """Nothing, if Ollama does not say. Asking does not load or run the model."""
    try:
        return as_list(_ask("/api/show", timeout, {"model": model}).get("capabilities"))
    except InputError:
        return []


def best_model(models: list[str], timeout: float = _TIMEOUT) -> str:
    """The first that can call tools, or else the first that can chat. A cloud model would not be local."""
    chatting = ""
    for model in (each for each in models if not each.endswith((":cloud", "-cloud"))):
        able = _capabilities(model, timeout) or ([] if "embed" in model else ["tools"])
        if "tools" in able:
            return model
        if "completion" in able:
            chatting = chatting or model
    return chatting


def choose_model(wanted: str) -> str:
    models = local_models()
    others = f" It has: {names(models)}." if models else ""
    if wanted and not {wanted, f"{wanted}:latest"} & set(models):
        raise InputError(f"Ollama does not have {wanted}. Get it with `ollama pull {wanted}`.{others}")
    if chosen := wanted or best_model(models):
        return chosen
    advice = f"Get one that can call tools with `ollama pull {SUGGESTED_MODEL}`."
    raise InputError(f"Ollama has no local model for chat yet. {advice}{others}")


def check_media(request: Request) -> None:
    """Ollama's own refusal does not name the part, and a model without vision just answers without the image."""
    kinds = [*filter(None, (_media_type(part.spot) for part in request.view.parts if part.kind == "media"))]
    if refused := next((kind for kind in kinds if kind not in _IMAGES), ""):
        raise InputError(
            f"Ollama cannot take {clip(refused, 40)}, so nothing was sent. It takes PNG, JPEG and WebP images. "
            "Give a document as text, or use Gemini."
        )
    if kinds and (able := _capabilities(request.model)) and "vision" not in able:
        raise InputError(f"{request.model} cannot see images, so nothing was sent. Name a model that can with --model.")


def _media_type(part: Spot) -> str:
    """Nothing for a part that is left for Ollama to judge."""
    url = part.get("imageUrl").get("url").text or part.get("file").get("fileData").text
    named = url[5:100].partition(";")[0] if url.startswith("data:") else ""
    return "a file" if part.get("file") and named in ("", *_IMAGES) else named
