"""The emulator's replies from a model in Ollama, whatever route and model the program asked for."""

from collections.abc import Iterator
from copy import replace

from playground.backends.backend import Backend
from playground.backends.connection import connect, local_settings
from playground.backends.omissions import Omissions
from playground.core.endings import ending_of
from playground.core.kinds import Mode, Service
from playground.core.reading import Call, Reading
from playground.core.schema import to_json_schema
from playground.core.steps import Prompt, Result
from playground.core.values import Json, as_response
from playground.dialects import dialect_of
from playground.dialects.dialect import Dialect, Draft
from playground.dialects.requests import Request
from playground.dialects.view import RequestView
from playground.doctor.history import pair_results, runs_of
from playground.emulator.source import Asked, NoReplyError, ReplySource


class LocalModel(ReplySource):
    label, backend, takes_any_model = "local", Service.LOCAL, True
    caution = "A local model chooses the calls, and it says nothing about Gemini's choices. Signatures are simulated."

    def __init__(self, model: str) -> None:
        """With no `model`, it takes the first in Ollama that can call tools."""
        self._settings = local_settings(model)
        self._ollama = Backend(connect(local=True))
        self._omissions = Omissions()
        self.name = f"{self._settings['model']} in Ollama"

    async def reply_to(self, asked: Asked) -> Draft:
        view = asked.whole.view
        if any(part.kind == "media" or part.holder.get("parts").value for part in view.parts):
            asked.warn("The request holds media, which the local model is not given.")
        if view.builtins:
            asked.warn("The request has built-in tools, which the local model is not given.")
        request = self._translated(view)
        reply = await self._ollama.send(request, self._settings["request_timeout"])
        for text in self._omissions.untold(request, reply):
            asked.warn(text)
        if reply.fault or reply.reading.error or reply.unparsed:
            raise NoReplyError(f"playground got no reply from {self.name}. {ending_of(reply).why}", 502)
        if not reply.reading.pieces:
            asked.warn("The local model's reply was empty. Ollama gives that when it cannot read the model's call.")
        elif view.setup.mode is Mode.ANY and not reply.reading.calls:
            asked.warn("The local model made no call under mode ANY, because Ollama cannot force one.")
        return _draft(reply.reading)._replace(model=self._settings["model"])

    def _translated(self, view: RequestView) -> Request:
        api, model, theirs = self._settings["api"], self._settings["model"], view.setup
        setup = replace(theirs, model=model, builtins=(), thinking="", stream=False, local=True)
        body = dialect_of(api).apply({}, None, setup)
        body |= {key: spot.value for key in ("temperature", "seed") if (spot := view.sampling.get(key))}
        if view.json_output and not body.get("tools"):  # Ollama would hold its calls to the schema too
            schema = to_json_schema(view.output_schema.value) or {"type": "object"}
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return Request(api, model, body).with_history(list(_history(view, dialect_of(api))))

    async def close(self) -> None:
        await self._ollama.close()


def _history(view: RequestView, chat: Dialect) -> Iterator[Json]:
    calls: list[Call] = []
    runs = runs_of(view)
    for number, run in enumerate(runs):
        if run.is_models:
            # Gemini 2.5 gives a call no id, and chat completions need one.
            calls = [
                Call(part.name.text, part.payload.value or {}, f"call_{number}_{index}")
                for index, part in enumerate(run.calls)
            ]
            text = "".join(turn.text for turn in run.turns)
            yield from chat.read(chat.compose(Draft(text, tuple(calls)))).items
            continue
        paired = zip(calls, pair_results(runs[number - 1].calls, run.results), strict=False)
        yield from chat.result_items(
            [(call, Result(0, as_response(part.payload.value))) for call, part in paired if part]
        )
        if text := "\n".join(filter(None, (turn.text for turn in run.turns))):
            yield from chat.prompt_items(Prompt(text))


def _draft(reading: Reading) -> Draft:
    if not all(call.name and isinstance(call.args, dict) for call in reading.calls):
        return Draft(finish="MALFORMED_FUNCTION_CALL")
    return Draft(
        reading.text,
        tuple(Call(call.name, call.args) for call in reading.calls),
        thought="".join(piece.text for piece in reading.pieces if piece.kind == "thought"),
        finish="MAX_TOKENS" if reading.finish == "length" else "STOP",
    )
