"""Patches that let us say where a program's HTTP requests go.

The worker, the pytest fixture and the proxy's start-up hook share them. The hook loads this file by its path, in the
user's own Python, so it imports nothing of playground's.
"""

from __future__ import annotations

import copy
import functools
import importlib.util
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

GEMINI_HOST = (
    r"(?:generativelanguage|(?:[a-z0-9-]+-)?aiplatform|aiplatform\.[a-z0-9-]+\.rep)(?:\.mtls)?\.googleapis\.com"
)
GEMINI_ORIGIN = re.compile(rf"https://{GEMINI_HOST}(?::443)?(?=/)", re.IGNORECASE)
_GEMINI_ROUTE = re.compile(
    r"(:|%3A)(generateContent|streamGenerateContent|countTokens)$"
    # An interaction's id starts with v1_. Another service's /v1/interactions/42 is left alone.
    r"|/v1(alpha|beta)?\d*(/projects/[^/]+/locations/[^/]+)?/interactions(/v1_[^/]+(/cancel)?)?$"
    r"|/v1beta/openai/chat/completions$"
)
_NOT_FOR_LOOPBACK = ("uri", "ssl", "server_hostname", "proxy")  # how the options of a WebSocket client begin

Patches = dict[str, Callable[[Any], None]]  # by the name of the module that each is given
Replace = Callable[[Any, str, Any], object]  # sets an attribute, as `setattr` does


class Router:
    """`route` gives the loopback URL that a request is to go to, or None to leave it alone.

    A routed request is plain HTTP and holds a key, so it never goes through a proxy that the client was given.
    """

    def __init__(self, route: Callable[[str], str | None], replace: Replace = setattr) -> None:
        self._route, self._replace = route, replace

    @property
    def patches(self) -> Patches:
        return {
            "httpx": self._httpx,
            "httpx2": self._httpx,
            "requests.adapters": self._requests,
            "aiohttp": self._aiohttp,
            "urllib3.poolmanager": self._urllib3,
            "urllib.request": self._urllib,
        }

    def _httpx(self, httpx: Any) -> None:
        def patch(kind: Any, method: str) -> None:
            original = getattr(kind, method)

            def handle(transport: Any, request: Any) -> Any:
                if url := self._route(str(request.url)):
                    # It keeps no connection, so it needs no closing, and it speaks no TLS, so it loads no certificates.
                    transport = kind(verify=False, limits=httpx.Limits(max_keepalive_connections=0))
                    request = httpx.Request(
                        request.method,
                        url,
                        headers=request.headers,
                        stream=request.stream,
                        extensions=request.extensions,
                    )
                    request.headers["host"] = request.url.netloc.decode()
                return original(transport, request)

            self._replace(kind, method, functools.wraps(original)(handle))

        patch(httpx.HTTPTransport, "handle_request")
        patch(httpx.AsyncHTTPTransport, "handle_async_request")

    def _requests(self, adapters: Any) -> None:
        original = adapters.HTTPAdapter.send

        def send(adapter: Any, request: Any, *arguments: Any, **options: Any) -> Any:
            if url := self._route(request.url):
                request = request.copy()
                request.url, options["proxies"] = url, {}
                arguments = arguments[:4]  # the fifth would be the proxies
            return original(adapter, request, *arguments, **options)

        self._replace(adapters.HTTPAdapter, "send", functools.wraps(original)(send))

    def _urllib3(self, pools: Any) -> None:
        original = pools.ProxyManager.urlopen

        def urlopen(manager: Any, method: str, url: str, *arguments: Any, **options: Any) -> Any:
            if routed := self._route(url):
                return pools.PoolManager(headers=manager.headers).urlopen(method, routed, *arguments, **options)
            return original(manager, method, url, *arguments, **options)

        self._replace(pools.ProxyManager, "urlopen", functools.wraps(original)(urlopen))

    def _urllib(self, urllib: Any) -> None:
        original = urllib.OpenerDirector.open

        def open_url(opener: Any, fullurl: Any, *arguments: Any, **options: Any) -> Any:
            if url := self._route(getattr(fullurl, "full_url", fullurl)):
                opener = urllib.build_opener(urllib.ProxyHandler({}))
                fullurl = urllib.Request(url) if isinstance(fullurl, str) else copy.copy(fullurl)
                fullurl.full_url = url
            return original(opener, fullurl, *arguments, **options)

        self._replace(urllib.OpenerDirector, "open", functools.wraps(original)(open_url))

    def _aiohttp(self, aiohttp: Any) -> None:
        original = aiohttp.ClientSession._request

        async def request(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
            has_base = getattr(session, "_base_url", None) is not None
            url = self._route(str(session._build_url(str_or_url) if has_base else str_or_url))
            if not url:
                return await original(session, method, str_or_url, **options)
            direct = copy.copy(session)
            direct._connector = aiohttp.TCPConnector(force_close=True)
            direct._base_url, direct._default_proxy, direct._trust_env = None, None, False
            options = {name: value for name, value in options.items() if not name.startswith("proxy")}
            try:
                return await original(direct, method, url, **options)
            finally:
                direct._connector = None  # or the copy would warn that it was never closed

        # google-genai reads this signature, to learn which of the user's options it may pass on.
        self._replace(aiohttp.ClientSession, "_request", functools.wraps(original)(request))


def redirect(
    base_url: str, emulator: str, replace: Replace = setattr, is_also_ours: Callable[[str], bool] = lambda url: False
) -> Any:
    """Send every request for Gemini to `base_url`. Returns the finder that it has put on `sys.meta_path`.

    `emulator` is "strict" or "lenient" if one answers there. Under a strict one, no gateway may take a request past us.
    """
    is_strict = emulator == "strict"

    def route(url: str) -> str | None:
        if url.startswith(("ws://", "wss://")):
            return socket_route(url)
        is_geminis = GEMINI_ORIGIN.match(url) or (is_strict and _GEMINI_ROUTE.search(url.partition("?")[0]))
        is_ours = is_geminis or f"{url}/".startswith(f"{base_url}/") or is_also_ours(url)
        return re.sub(r"^\w+://[^/?]*", base_url, url) if is_ours else None

    def socket_route(url: str) -> str | None:
        """google-genai turns any base URL into wss, and we speak no TLS."""
        rest = url.partition("://")[2]
        is_ours = GEMINI_ORIGIN.match(f"https://{rest}") or f"http://{rest}/".startswith(f"{base_url}/")
        return re.sub(r"^[^/?]*", base_url.replace("http", "ws", 1), rest, count=1) if is_ours else None

    patches = Router(route, replace).patches | _socket_patches(socket_route, replace)
    patches |= _vertex_patches(base_url, bool(emulator), replace)
    return patch_now_and_on_import(patches | (_barriers(base_url, replace) if is_strict else {}))


def _socket_patches(route: Callable[[str], str | None], replace: Replace) -> Patches:
    def patch(module: Any) -> None:
        import inspect  # it is slow to import, and by now the library has done so

        is_class = isinstance(module.connect, type)
        holder, name = (module.connect, "__init__") if is_class else (module, "connect")
        original = getattr(holder, name)
        takes_proxy = "proxy" in inspect.signature(original).parameters

        def connect(*arguments: Any, **options: Any) -> Any:
            before, after = arguments[:is_class], arguments[is_class:]  # a class's first argument is itself
            url = route(str(after[0] if after else options.get("uri")))
            if not url:
                return original(*arguments, **options)
            kept = {key: value for key, value in options.items() if not key.startswith(_NOT_FOR_LOOPBACK)}
            return original(*before, url, *after[1:], **kept, **({"proxy": None} if takes_proxy else {}))

        replace(holder, name, functools.wraps(original)(connect))

    return dict.fromkeys((f"websockets.{kind}.client" for kind in ("asyncio", "sync", "legacy")), patch)


def _barriers(base_url: str, replace: Replace) -> Patches:
    """A client that cannot be redirected is stopped before it reaches Google."""

    def stop(host: object) -> None:
        if found := re.search(GEMINI_HOST, str(host), re.IGNORECASE):
            raise ConnectionRefusedError(
                f"playground stopped a connection to {found[0]}, since its emulator answers in Gemini's place. "
                f"Point this client at {base_url}. gRPC and WebSockets are not emulated."
            )

    def guard(module: Any, name: str, keyword: str) -> None:
        original = getattr(module, name)

        def guarded(*arguments: Any, **options: Any) -> Any:
            stop(arguments[0] if arguments else options.get(keyword))
            return original(*arguments, **options)

        replace(module, name, functools.wraps(original)(guarded))

    return {
        "socket": lambda socket: guard(socket, "getaddrinfo", "host"),
        "grpc": lambda grpc: guard(grpc, "secure_channel", "target"),
        "grpc.aio": lambda grpc: guard(grpc, "secure_channel", "target"),
    }


def _vertex_patches(base_url: str, emulating: bool, replace: Replace) -> Patches:
    """Given a base URL, google-genai drops a Vertex project that came from variables, and the path and token with it.

    So each client is made as it would be without us, and only then pointed at `base_url`.
    """

    def patch(module: Any) -> None:
        original = module.BaseApiClient.__init__

        def initialise(client: Any, *arguments: Any, **options: Any) -> None:
            http: Any = options.get("http_options")
            is_ours = str(getattr(http, "base_url", "")).rstrip("/") == base_url
            if not is_ours or getattr(http, "base_url_resource_scope", None):
                original(client, *arguments, **options)
                return
            options["http_options"] = http.model_copy(update={"base_url": None})
            original(client, *arguments, **options)
            client._http_options.base_url = base_url

        async def dummy_token(client: Any) -> str:
            return "playground"

        replace(module.BaseApiClient, "__init__", functools.wraps(original)(initialise))
        if emulating:
            # Even credentials that the program has loaded itself must not ask Google for a token.
            replace(module.BaseApiClient, "_access_token", lambda client: "playground")
            replace(module.BaseApiClient, "_async_access_token", dummy_token)
            # The dummy key stands in both variables, and the SDK would remark on that.
            replace(
                module.logger,
                "filters",
                [*module.logger.filters, lambda record: "Both GOOGLE_API_KEY" not in str(record.msg)],
            )

    return {"google.genai._api_client": patch}


def patch_now_and_on_import(patches: Patches) -> Any:
    """Returns the finder that it has put on `sys.meta_path`."""
    for name in patches.keys() & sys.modules.keys():
        _apply(patches[name], sys.modules[name])
    sys.meta_path.insert(0, finder := _PatchOnImport(patches))
    return finder


def _apply(patch: Callable[[Any], None], module: Any) -> None:
    with suppress(AttributeError):  # the user's own module of that name, or a version that we do not know
        patch(module)


class _PatchOnImport:
    def __init__(self, patches: Patches) -> None:
        self._patches = patches
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._patches or name in self._finding or name in sys.modules:
            return None
        self._finding.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)  # Python's own search, which knows every kind of finder
        finally:
            self._finding.discard(name)
        if spec and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                if module.__name__ == name:  # one loader may serve many modules
                    _apply(self._patches[name], module)

            spec.loader.exec_module = exec_module
        return spec
