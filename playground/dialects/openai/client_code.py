"""An exported program sends chat completions as plain HTTP."""

from playground.core.literals import literal
from playground.core.reading import Reading
from playground.core.values import JsonObject
from playground.dialects.client_code import Arguments, ClientCode


class Code(ClientCode):
    request_error = "httpx2.HTTPError"

    def arguments(self, envelope: JsonObject) -> Arguments:
        return Arguments({key: value for key, value in envelope.items() if key != "model"}, {})

    def recorded(self, reading: Reading) -> str:
        return literal({"choices": [{"finish_reason": "stop", "message": reading.items[0]}]})
