"""The offline stand-in, as a transport under the real SDK.

It has the emulator's gate, but its replies are plainer, and the same conversation always gets the same ids.
"""

import base64
import hashlib
import json

import httpx2

from playground.core.models import SUGGESTED_MODELS
from playground.core.steps import Reply
from playground.dialects import with_reading
from playground.dialects.requests import Request
from playground.dialects.responses import Response, json_response, response_for
from playground.dialects.routes import request_at
from playground.dialects.shared import error_body
from playground.doctor.case import Case
from playground.doctor.gate import check_request
from playground.emulator.stand_in import stand_in_draft
from playground.emulator.stored import StoredInteractions


class OfflineTransport(httpx2.AsyncBaseTransport):
    def __init__(self) -> None:
        self._stored = StoredInteractions()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = self._response(request)
        return httpx2.Response(
            response.status, text="".join(response.chunks), headers={"content-type": response.content_type}
        )

    def _response(self, request: httpx2.Request) -> Response:
        path = request.url.path
        if request.method == "GET":
            models = [{"name": f"models/{name}", "id": name} for name in SUGGESTED_MODELS]
            return json_response(200, {"data" if "/openai/" in path else "models": models})
        sent = request_at(path, json.loads(request.content))
        if not (whole := self._stored.whole(sent)):
            message = "The stand-in forgets stored interactions when it stops. Switch storing off."
            return json_response(404, error_body(404, message))
        if refusal := check_request(Case(whole), path, takes_any_model=True).message:
            return json_response(400, error_body(400, f"{refusal} (offline stand-in)"))
        reply = _reply(whole)
        self._stored.keep(sent, reply.reading)
        return response_for(reply, sent, str(request.url))


def _reply(request: Request) -> Reply:
    draft = stand_in_draft(request.view, advice="Edit this reply, or set GEMINI_API_KEY.")
    digest = hashlib.sha512(json.dumps(request.history).encode()).digest()
    draft = draft._replace(
        calls=tuple(call._replace(id=digest[3 * index :][:3].hex()) for index, call in enumerate(draft.calls)),
        signature=base64.b64encode(b"\x12\x3e" + digest[:62]).decode(),
        model=request.model,
        response_id=f"offline-{digest[-8:].hex()}",
    )
    return with_reading(Reply(request.api, body=request.dialect.compose(draft)))
