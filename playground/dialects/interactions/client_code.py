"""An exported program gives the SDK's Interactions client plain JSON."""

from typing import ClassVar

from google.genai.interactions import CreateModelInteraction

from playground.core.reading import Reading
from playground.core.values import JsonObject
from playground.dialects.client_code import Arguments, ClientCode, one_on_each_line


class Code(ClientCode):
    sdk_method, reply_type = "interactions.create", "interactions.Interaction"
    always: ClassVar[JsonObject] = {"automatic_continuation": False}

    def arguments(self, envelope: JsonObject) -> Arguments:
        known = CreateModelInteraction.model_fields
        named = {key: value for key, value in envelope.items() if key in known and key != "model"}
        return Arguments(named, {key: value for key, value in envelope.items() if key not in known})

    def recorded(self, reading: Reading) -> str:
        return f'{{"id": "recorded", "status": "completed", "steps": {one_on_each_line(reading.items)}}}'

    def config_data(self, envelope: JsonObject) -> JsonObject:
        named, extra_body = self.arguments(envelope | {"store": False})
        return named | ({"extra_body": extra_body} if extra_body else {}) | self.always
