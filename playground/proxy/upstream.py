"""Forwarding to the upstream. The client's own credentials pass through, and ours are never added."""

import os
import re
from collections.abc import Iterable

import httpx2

from playground.backends.connection import DEVELOPER_URL, check_url, chooses_vertex
from playground.core.kinds import Service
from playground.dialects.routes import backend_of, vertex_host
from playground.proxy.incoming import Incoming

_HOP_BY_HOP = (
    *(b"host", b"connection", b"keep-alive", b"transfer-encoding", b"upgrade", b"te", b"trailer", b"expect"),
    *(b"proxy-authorization", b"proxy-authenticate", b"proxy-connection"),
)
type Headers = list[tuple[bytes, bytes]]


def end_to_end(headers: Iterable[tuple[bytes, bytes]], *also: bytes) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in (*_HOP_BY_HOP, *also)]


class Upstream:
    def __init__(self, url: str, vertex_url: str = "") -> None:
        """With no `vertex_url`, a request for Vertex goes to Google's host for the location in its path."""
        self.url, self._vertex_url = httpx2.URL(url), vertex_url
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=50)
        self._client = httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=10), limits=limits)

    @property
    def is_google(self) -> bool:
        return self.url.host.endswith(".googleapis.com")

    def needs_location(self, path: str) -> bool:
        return backend_of(path) is Service.VERTEX and not self._vertex_url

    def url_for(self, path: str, model: str = "") -> httpx2.URL:
        """A Live path has no location, so it is taken from the resource name of the `model`."""
        if backend_of(path) is not Service.VERTEX:
            return self.url
        place = re.search(r"/locations/([a-z0-9-]+)/", model or path)
        return httpx2.URL(self._vertex_url or f"https://{vertex_host(place[1] if place else 'global')}")

    async def send(self, incoming: Incoming, readable: bool) -> httpx2.Response:
        """`readable` asks for an encoding that we can decode, since the reply is to be recorded."""
        headers = end_to_end(incoming.headers, b"content-length", *([b"accept-encoding"] if readable else []))
        if readable and "gzip" in incoming.header("accept-encoding"):
            headers.append((b"accept-encoding", b"gzip"))
        # Only the path comes from the client, so no request can choose a host that is not Google's or the user's.
        base = self.url_for(incoming.target)
        url = base.copy_with(raw_path=base.raw_path.rstrip(b"/") + incoming.target.encode("latin-1"))
        request = httpx2.Request(incoming.method, url, headers=headers, content=incoming.body)
        request.extensions["timeout"] = self._client.timeout.as_dict()
        return await self._client.send(request, stream=True)

    async def close(self) -> None:
        await self._client.aclose()


def upstream_urls(chosen: str, vertex: bool, own_port: int) -> tuple[str, str]:
    """For the Developer API and for Vertex: the one that was chosen, or else a base URL that the user had set."""

    def already_set(name: str) -> str:
        url = os.environ.get(name, "").strip()
        is_ours = re.fullmatch(rf"http://(127\.0\.0\.1|localhost):{own_port}(/v1beta)?/?", url)  # from our paste line
        return check_url(url) if url and not is_ours else ""

    if chosen:
        return check_url(chosen), check_url(chosen)
    vertex_url = already_set("GOOGLE_VERTEX_BASE_URL")
    if chooses_vertex(os.environ):  # then google-genai reads the other variable
        vertex_url = vertex_url or already_set("GOOGLE_GEMINI_BASE_URL")
    developer_url = already_set("GOOGLE_GEMINI_BASE_URL") or already_set("GEMINI_API_BASE").removesuffix("/v1beta")
    return (vertex_url or f"https://{vertex_host('global')}") if vertex else developer_url or DEVELOPER_URL, vertex_url
