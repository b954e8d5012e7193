"""Reading whatever form a user's traffic comes in."""

import json
from contextlib import suppress
from copy import replace
from pathlib import Path

from playground.core.kinds import Service
from playground.core.models import DEFAULT_MODEL, bare
from playground.core.steps import Reply
from playground.core.values import Json, as_count, as_list, as_object, as_text, parse_json
from playground.dialects import with_reading
from playground.dialects.routes import backend_of, is_model_route, public_path, request_at
from playground.dialects.shared import read_error
from playground.dialects.sse import read_events
from playground.errors import InputError, UnknownFormatError
from playground.host.files import about, read_text, unfenced
from playground.host.secrets import remember, remember_query_keys, scrub
from playground.inputs.archives import Recorded, read_archive
from playground.inputs.conversations import Exchange, Traffic
from playground.inputs.curl import is_curl, parse_curl
from playground.inputs.live_recordings import live_recordings
from playground.inputs.sdk_json import body_from_sdk
from playground.inputs.traces import is_trace, read_trace
lazy from playground.host.yaml_data import parse_yaml

FORMS = (
    'Expected a session, a request body with "contents" or "input", {"request": ..., "response": ...}, '
    "a curl command, a HAR file, a VCR cassette, an OTLP trace, a history dumped from the SDK, a recorded "
    "conversation, or the frames of a Live session."
)


def import_file(path: Path, model: str = "", skipped: list[str] | None = None) -> list[Traffic]:
    with about(path):
        return import_text(read_text(path), model, path.parent, skipped)


def import_text(
    text: str, model: str = "", folder: Path | None = None, skipped: list[str] | None = None
) -> list[Traffic]:
    """`model` names the model where the input does not, and overrides it where it does.

    A malformed entry of an archive is left out, and `skipped` gains a sentence on it.
    """
    text = unfenced(text)
    if is_curl(text):
        command = parse_curl(text, folder)
        remember_query_keys(command.url)
        with about("the curl command's body"):
            return [_exchange(Recorded(command.url, command.body), model)]
    if is_trace(text):
        return [_exchange(each, model) for each in read_trace(text, [] if skipped is None else skipped)]
    document = _document(text)
    archive = read_archive(as_object(document))
    exchanges: list[Traffic] = [*live_recordings(as_object(document))]
    if archive is None:
        return exchanges or [_from_document(document, model)]
    problems = []
    for number, recorded in enumerate(archive, 1):
        if is_model_route(recorded.url) and recorded.request:
            try:
                exchanges.append(_exchange(recorded, model))
            except InputError as error:
                problem = error.problem if isinstance(error, UnknownFormatError) else str(error).rstrip(". ")
                problems.append(f"Exchange {number} was skipped: {problem}.")
    if not exchanges:
        raise InputError(problems[0] if problems else "it holds no request to a model")
    if skipped is not None:
        skipped += problems
    return exchanges


def _document(text: str) -> Json:
    if not text.strip():
        raise UnknownFormatError("it is empty", FORMS)
    try:
        if text.lstrip().startswith(("{", "[", "/")):
            return parse_json(text)
        return parse_yaml(text)
    except InputError as error:
        error.args = (f"{error}. {FORMS}",)  # it keeps its type and attributes
        raise


def _without_secrets(value: Json) -> Json:
    if isinstance(value, str):
        return scrub(value)
    text = json.dumps(value)
    return value if (clean := scrub(text)) == text else parse_json(clean)


def _exchange(recorded: Recorded, model: str, backend: Service | None = None) -> Exchange:
    body = _without_secrets(recorded.request)
    body = parse_json(body) if isinstance(body, str) else body
    if not isinstance(body, dict):
        raise UnknownFormatError("the request is not a JSON object", FORMS)
    request = request_at(recorded.url, body)
    named = "" if "$" in request.model else request.model  # a shell variable that we cannot expand
    named = bare(model or named) if request.dialect.call_sdk else model or named
    request = replace(request, model=named or DEFAULT_MODEL)
    if model:  # some APIs name it in the body
        request = request.with_setup(model=request.model)
    backend = backend or backend_of(recorded.url)
    reply = _reply(request.api, backend, recorded) if recorded.response not in (None, "") else None
    return Exchange(request, reply, backend)


def _reply(api: str, backend: Service, recorded: Recorded) -> Reply:
    body, events, unparsed = _without_secrets(recorded.response), None, ""
    if isinstance(body, str):
        text, body = body, None
        with suppress(InputError):
            body = parse_json(text)
        if body is None:
            events, unparsed = read_events(text)
    error = as_object(as_object(as_list(body)[0] if as_list(body) else body).get("error"))
    if isinstance(body, list) and not error:
        body, events = None, body
    # A bare error body says its own status.
    said = read_error({"error": error}, 200)
    status = recorded.status if recorded.status >= 300 else (said.code or 400) if said else 200
    path = public_path(recorded.url)
    reply = Reply(api, backend, status=status, body=body, events=events or None, unparsed=unparsed, path=path)
    return with_reading(reply)


def _from_document(document: Json, model: str) -> Exchange:
    fields = as_object(document)
    for key in ("api_key", "apiKey", "key"):
        remember(as_text(fields.get(key)))
    document = _without_secrets(document)
    fields = as_object(document)
    if "response" in fields and fields.keys() & {"contents", "input"}:
        request = {key: value for key, value in fields.items() if key != "response"}
        fields = {"request": request, "response": fields["response"]}
    if isinstance(fields.get("request"), dict):
        if not fields["request"].keys() & {"contents", "input", "messages", "tools"}:
            raise UnknownFormatError('its "request" is not a Gemini request', FORMS)
        url, response = as_text(fields.get("path") or fields.get("url")), fields.get("sse", fields.get("response"))
        recorded = Recorded(url, fields["request"], as_count(fields.get("status")), response)
        backend = Service.VERTEX if fields.get("backend") == Service.VERTEX else None
        return _exchange(recorded, model or as_text(fields.get("model")), backend)
    beside_config = fields.keys() >= {"contents", "config", "tools"}  # the SDK would not send these tools
    history = document if isinstance(document, list) else fields.get("history")
    if as_list(history) and all(as_object(content).keys() & {"role", "parts"} for content in as_list(history)):
        others = {key: value for key, value in fields.items() if key != "history"}
        fields = others | {"contents": history, "config": fields.get("config") or {}}
    if "contents" in fields and "config" in fields and not beside_config:  # the arguments of an SDK call
        return _exchange(Recorded("", body_from_sdk(fields)), model or as_text(fields.get("model")))
    if fields.keys() & {"contents", "input", "messages"}:
        return _exchange(Recorded("", fields), model)
    raise UnknownFormatError("it is not a request", FORMS)
