from email import message_from_bytes
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from playground.errors import InputError
from playground.tools.openapi import read_operations
from playground.tools.openapi_calls import call_operation
from tests.loopback import Loopback

COLORS, RGB = ["blue", "black"], {"R": 100, "G": 200}
FORM, BYTES = "application/x-www-form-urlencoded", "application/octet-stream"
BINARY = {"type": "string", "format": "binary"}


def declared(operation, path="/a", notes=None, version="3.1.0", **components):
    spec = {"openapi": version, "paths": {path: {"post": operation}}, "components": components}
    (operation,) = read_operations(spec, Path("api.json"), [] if notes is None else notes).values()
    return operation


@pytest.fixture(scope="module")
def api():
    loopback = Loopback()
    yield loopback
    loopback.close()


@pytest.fixture
def send(api):
    async def send(operation, args, **variables):
        api.play()
        send.answer = await call_operation(operation, args, 5, {"OPENAPI_BASE_URL": api.url, **variables})
        return api.seen[0]

    return send


def color(place, **fields):
    path = "/a/{color}" if place == "path" else "/a"
    return declared({"parameters": [{"name": "color", "in": place, **fields}]}, path)


@pytest.mark.parametrize(
    ("place", "fields", "value", "sent"),
    [
        ("path", {}, RGB, "/R,100,G,200"),
        ("path", {}, ["a,b", "c/d"], "/a%2Cb,c%2Fd"),
        ("path", {"explode": True}, RGB, "/R=100,G=200"),
        ("path", {"style": "label"}, COLORS, "/.blue,black"),
        ("path", {"style": "label", "explode": True}, COLORS, "/.blue.black"),
        ("path", {"style": "matrix"}, 0, "/;color=0"),
        ("path", {"style": "matrix", "explode": True}, COLORS, "/;color=blue;color=black"),
        ("path", {"content": {"application/json": {}}}, [1], "/%5B1%5D"),
        ("query", {}, False, "?color=false"),
        ("query", {}, [], ""),
        ("query", {}, RGB, "?R=100&G=200"),
        ("query", {}, {"a&b": None, "c&d": COLORS}, "?c%26d=blue&c%26d=black"),
        ("query", {}, [{"R": 1}], "?color=%7B%22R%22%3A%201%7D"),
        ("query", {"explode": False}, RGB, "?color=R,100,G,200"),
        ("query", {"style": "spaceDelimited"}, COLORS, "?color=blue%20black"),
        ("query", {"style": "pipeDelimited"}, ["a,b", "c"], "?color=a%2Cb%7Cc"),
        ("query", {"style": "pipeDelimited", "explode": True}, COLORS, "?color=blue&color=black"),
        ("query", {"style": "deepObject"}, RGB, "?color%5BR%5D=100&color%5BG%5D=200"),
        ("query", {"style": "deepObject"}, [{"a": [True]}], "?color%5B0%5D%5Ba%5D%5B%5D=true"),
        ("query", {"allowReserved": True}, "a/b:c%2F&d#+ 5%", "?color=a/b:c%2F%26d%23%2B%205%25"),
        ("query", {"content": {"application/json": {}}}, COLORS[:1], "?color=%5B%22blue%22%5D"),
    ],
)
async def test_a_parameter_in_the_url_has_its_style(send, place, fields, value, sent):
    assert (await send(color(place, **fields), {"color": value})).path == f"/a{sent}"


@pytest.mark.parametrize(
    ("place", "fields", "value", "sent"),
    [
        ("header", {}, ["a b", "c/d%20"], "a b,c/d%20"),
        ("header", {"explode": True}, RGB, "R=100,G=200"),
        ("header", {"content": {"application/json": {}}}, ["é"], '["\\u00e9"]'),
        ("cookie", {}, "a; b", "color=a%3B%20b"),
        ("cookie", {}, RGB, "R=100; G=200"),
        ("cookie", {"explode": False}, COLORS, "color=blue,black"),
        ("cookie", {"style": "cookie"}, "a=/", "color=a=/"),
        ("cookie", {"content": {"text/plain": {}}}, "a=/", "color=a=/"),
    ],
)
async def test_a_header_or_a_cookie_has_its_style(send, place, fields, value, sent):
    seen = await send(color(place, **fields), {"color": value})
    assert seen.headers["cookie" if place == "cookie" else "color"] == sent


async def test_a_name_is_not_read_as_a_template_and_the_paths_own_query_stays(send):
    operation = declared({"parameters": [{"name": "page[a:1]*", "in": "query"}]}, "/a?acl#Action")
    assert (await send(operation, {"page_a_1__": "2"})).path == "/a?acl&page%5Ba%3A1%5D%2A=2"


@pytest.mark.parametrize(
    ("place", "fields", "value", "said"),
    [
        ("path", {"style": "label"}, ".", "another path"),
        ("path", {}, [], "another path"),
        ("path", {}, None, "color is missing"),
        ("query", {"explode": False}, [[1]], "too deeply for the style form"),
        ("query", {}, {"a": {"b": 1}}, "too deeply for the style form"),
        ("query", {"style": "pipeDelimited"}, ["a|b"], "would split it"),
        ("header", {}, "a\r\nb: c", "printable ASCII"),
        ("cookie", {"style": "cookie"}, "a; admin=1", "semicolon"),
    ],
)
async def test_a_value_that_its_style_cannot_carry_is_not_sent(send, api, place, fields, value, said):
    with pytest.raises(InputError, match=said):
        await send(color(place, **fields), {"color": value})
    assert not api.seen


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"style": "matrix"}, "the style matrix"),
        ({"explode": False, "schema": {"type": "array", "items": {"type": "object"}}}, "too deeply"),
        ({"content": {"application/xml": {"schema": {"type": "object"}}}}, "application/xml"),
    ],
)
def test_a_parameter_that_cannot_be_sent_is_left_out_with_a_note(fields, said):
    parameter, notes = {"name": "color", "in": "query", **fields}, []
    assert not declared({"parameters": [parameter]}, notes=notes).arguments
    assert "POST /a is declared without color" in notes[0]
    assert said in notes[0]
    with pytest.raises(InputError, match=f"POST /a is left out: color.*{said}"):
        declared({"parameters": [parameter | {"required": True}]})


async def test_a_part_of_the_path_that_no_parameter_describes_is_still_filled_in(send):
    notes = []
    operation = declared({"parameters": [{"name": "ID", "in": "path"}]}, "/a/{id}", notes)
    assert (await send(operation, {"id": "7"})).path == "/a/7"
    assert notes == ["POST /a/{id} is declared without ID: the path has no place for it"]


async def test_an_argument_that_the_document_lacks_is_said_to_be_left_out(send):
    assert (await send(declared({}), {"extra": 1})).path == "/a"
    assert "extra" in send.answer["printed"]


@pytest.mark.parametrize("place", ["cookie", "query"])
async def test_a_key_arrives_as_it_is_and_never_comes_back(send, api, monkeypatch, place):
    key, cookie = f"{place}+k3y/abc==", {"name": "theme", "in": "cookie"}
    schemes = {"key": {"type": "apiKey", "in": place, "name": "sid"}}
    operation = declared({"security": [{"key": []}], "parameters": [cookie]}, securitySchemes=schemes)
    monkeypatch.setattr(api, "model", lambda seen: {"echo": seen.path + seen.headers["cookie"]})
    seen = await send(operation, {"theme": "dark"}, OPENAPI_KEY=key)
    if place == "cookie":
        assert seen.headers["cookie"] == f"theme=dark; sid={key}"
    else:
        assert parse_qsl(seen.path.partition("?")[2]) == [("sid", key)]
    assert "k3y" not in str(send.answer)


async def test_a_password_does_not_come_back_as_base64(send, api, monkeypatch):
    monkeypatch.setattr(api, "model", lambda seen: {"echo": seen.headers["authorization"]})
    operation = declared({"security": [{"key": []}]}, securitySchemes={"key": {"type": "http", "scheme": "basic"}})
    seen = await send(operation, {}, OPENAPI_KEY="ann:pass-123")
    assert seen.headers["authorization"] == "Basic YW5uOnBhc3MtMTIz"
    assert send.answer["value"] == {"echo": "Basic [key removed]"}


def taking(media_type, schema, encoding=None, version="3.1.0", **schemas):
    content = {media_type: {"schema": schema, "encoding": encoding or {}}}
    return declared({"requestBody": {"required": True, "content": content}}, version=version, schemas=schemas)


def fields(**properties):
    return {"type": "object", "properties": properties}


async def test_a_form_nests_as_its_encoding_says_and_otherwise_as_json(send):
    encoding = {"deep": {"style": "deepObject"}, "joined": {"explode": False}}
    operation = taking(FORM, fields(plain={}, tags={}, none={}, deep={}, joined={}), encoding)
    args = {"plain": {"on": True}, "tags": [1, {"a": None}], "none": None, "deep": {"a": "b"}, "joined": COLORS}
    seen = await send(operation, args)
    assert seen.headers["content-type"] == FORM
    assert parse_qsl(seen.raw.decode(), keep_blank_values=True) == [
        ("plain", '{"on": true}'),
        ("tags", "1"),
        ("tags", '{"a": null}'),
        ("deep[a]", "b"),
        ("joined", "blue,black"),
    ]


def parts(seen):
    message = message_from_bytes(f"content-type: {seen.headers['content-type']}\n\n".encode() + seen.raw)
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part["content-type"],
            part.get_payload(),
        )
        for part in message.get_payload()
    ]


@pytest.mark.parametrize(
    ("schema", "encoding", "value", "sent"),
    [
        (BINARY, {}, "hi", [("f", "f", BYTES, "hi")]),
        ({}, {}, "hi", [("f", "f", BYTES, "hi")]),
        ({"type": "string", "contentMediaType": BYTES}, {}, "hi", [("f", "f", BYTES, "hi")]),
        (BINARY, {"contentType": "text/csv, text/plain"}, "hi", [("f", "f.csv", "text/csv", "hi")]),
        (BINARY, {"contentType": "application/json"}, "[]", [("f", "f.json", "application/json", "[]")]),
        (
            {"anyOf": [{"type": "array", "items": BINARY}, {"type": "null"}]},
            {"contentType": "image/*"},
            ["a", "b"],
            [("f", "f-1", BYTES, "a"), ("f", "f-2", BYTES, "b")],
        ),
        ({"type": "array"}, {}, [1, True], [("f", None, None, "1"), ("f", None, None, "true")]),
        ({"type": "object"}, {}, {"a": 1}, [("f", None, "application/json", '{"a": 1}')]),
        ({"type": "object"}, {"style": "deepObject"}, {"a": "b c"}, [("f[a]", None, None, "b c")]),
    ],
)
async def test_a_multipart_field_is_a_file_or_a_value(send, schema, encoding, value, sent):
    operation = taking("multipart/form-data", fields(f=schema), {"f": encoding})
    assert parts(await send(operation, {"f": value})) == sent


async def test_before_version_3_1_a_field_with_no_type_is_no_file(send):
    operation = taking("multipart/form-data", fields(f={}), version="3.0.3")
    assert parts(await send(operation, {"f": "hi"})) == [("f", None, None, "hi")]


async def test_a_file_is_found_in_each_alternative_and_is_declared_as_its_content(send):
    operation = taking("multipart/form-data", {"oneOf": [fields(url={"type": "string"}), fields(f=BINARY)]})
    assert parts(await send(operation, {"body": {"f": "hi"}})) == [("f", "f", BYTES, "hi")]
    assert "not its path" in str(operation.declaration)


PET = fields(
    id={"type": "integer", "xml": {"attribute": True}},
    name={"type": "string", "xml": {"prefix": "s", "namespace": "urn:s"}},
    photos={"type": "array", "xml": {"wrapped": True}, "items": {"xml": {"name": "photo"}}},
    tags={"type": "array", "xml": {"name": "ignored"}, "items": {}},
    mother={"$ref": "#/components/schemas/Pet"},
)


async def test_an_xml_body_follows_the_documents_hints(send):
    operation = taking("application/xml", {"$ref": "#/components/schemas/Pet"}, Pet=PET)
    seen = await send(operation, {"mother": {"id": 2}, "tags": [True, 1], "photos": ["p"], "name": "<é&", "id": 1})
    assert seen.headers["content-type"] == "application/xml"
    assert seen.raw.decode() == (
        '<Pet id="1"><s:name xmlns:s="urn:s">&lt;é&amp;</s:name><photos><photo>p</photo></photos>'
        '<tags>true</tags><tags>1</tags><mother id="2" /></Pet>'
    )
    assert "xml" not in str(operation.declaration)


@pytest.mark.parametrize("body", [{'a b="c"': ""}, {"a": "\x00"}])
async def test_what_xml_cannot_hold_is_not_sent(send, body):
    with pytest.raises(InputError, match="XML"):
        await send(taking("text/xml", {"type": "object", "xml": {"name": "a"}}), {"body": body})


@pytest.mark.parametrize(
    ("offered", "schema", "value", "media_type", "raw"),
    [
        (["application/xml"], {"type": "string"}, "<a/>", "application/xml", b"<a/>"),
        (["application/xml", "application/*+json", "application/json"], {}, "a", "application/json", b'"a"'),
        (["*/*"], {"type": "array"}, [1, 2], "application/json", b"[1, 2]"),
        (["*/*"], BINARY, "a", BYTES, b"a"),
        (["application/x-ndjson"], {"type": "array"}, [{}, 1], "application/x-ndjson", b"{}\n1\n"),
        (["application/cbor", "application/yaml"], {"type": "array"}, [1, 2], "application/yaml", b"[1, 2]"),
        (["application/form-data"], {"type": "object"}, {"a": "b"}, FORM, b"a=b"),
        ([FORM], {"type": "string"}, "a=b", FORM, b"a=b"),
        (["application/json"], {"type": "array"}, None, None, b""),
    ],
)
async def test_a_whole_body_is_written_as_its_media_type(send, offered, schema, value, media_type, raw):
    operation = declared({"requestBody": {"content": {each: {"schema": schema} for each in offered}}})
    seen = await send(operation, {"body": value})
    assert (seen.headers.get("content-type"), seen.raw) == (media_type, raw)


@pytest.mark.parametrize(
    ("media_type", "schema", "encoding", "said"),
    [
        ("application/x-protobuf", fields(a={}), {}, "application/x-protobuf"),
        ("multipart/mixed", fields(a={}), {}, "multipart/mixed"),
        ("multipart/form-data", BINARY, {}, "has no fields"),
        ("application/xml", fields(a={}), {}, "root element"),
        ("application/xml", fields(a={"xml": {"nodeType": "cdata"}}) | {"xml": {"name": "a"}}, {}, "nodeType cdata"),
        (FORM, fields(a=fields()) | {"required": ["a"]}, {"a": {"contentType": "text/xml"}}, "text/xml"),
        (FORM, fields(a={}) | {"required": ["a"]}, {"a": {"style": "label"}}, "style label"),
    ],
)
def test_a_body_that_cannot_be_written_is_refused_when_it_is_declared(media_type, schema, encoding, said):
    with pytest.raises(InputError, match=f"POST /a is left out: .*{said}"):
        taking(media_type, schema, encoding)


def test_an_optional_body_or_field_that_cannot_be_written_is_left_out_with_a_note():
    notes, form = [], {"schema": fields(a={}, b={}), "encoding": {"a": {"style": "label"}}}
    assert not declared({"requestBody": {"content": {"application/cbor": form}}}, notes=notes).arguments
    assert list(declared({"requestBody": {"content": {FORM: form}}}, notes=notes).arguments) == ["b"]
    assert [note.partition(":")[0] for note in notes] == [
        "POST /a is declared without the body",
        "POST /a is declared without a",
    ]


async def test_only_text_is_sent_as_a_media_type_that_we_cannot_write(send):
    operation = taking("text/csv", {})
    assert operation.declaration["parametersJsonSchema"]["properties"]["body"]["type"] == "string"
    with pytest.raises(InputError, match="text/csv"):
        await send(operation, {"body": [1]})
    with pytest.raises(InputError, match="must be an object"):
        await send(taking("multipart/form-data", {}), {"body": "a"})
