"""One HTTP request, with its reply recorded as it arrives."""

from collections.abc import Callable, Mapping

import httpx2

from playground.backends.recorder import Recorder
from playground.errors import InputError

LIMITS = httpx2.Limits(max_connections=100, max_keepalive_connections=100)  # as many as a probe may use


async def send_and_record(
    client: httpx2.AsyncClient,
    body: bytes,
    timeout: float,
    recorder: Recorder,
    progress: Callable[[], None],
    url: httpx2.URL,
    headers: Mapping[str, str],
) -> None:
    recorder.path = url.path + ("?alt=sse" if url.params.get("alt") == "sse" else "")
    headers = {**headers, **({"accept": "text/event-stream"} if recorder.streaming else {})}
    try:
        async with client.stream("POST", url, headers=headers, content=body, timeout=timeout) as response:
            recorder.begin(response.status_code, response.headers)
            async for text in response.aiter_text():
                recorder.feed(text)
                progress()
    except httpx2.HTTPError as error:
        recorder.fail(_fault_of(error), f"{url.netloc.decode()}: {str(error) or type(error).__name__}")
    except InputError as error:
        recorder.fail("client", str(error))


def _fault_of(error: Exception) -> str:
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return "unreachable"
    return "timeout" if isinstance(error, httpx2.TimeoutException) else "dropped"
