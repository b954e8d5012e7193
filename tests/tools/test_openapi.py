import json
from pathlib import Path

import pytest

from playground.core.validation import argument_problem
from playground.errors import InputError
from playground.tools.openapi import read_operations
from playground.tools.toolbox import Toolbox
from tests.loopback import Raw
from tests.support import write

SPEC = """
openapi: 3.0.3
servers: [{url: "URL/{version}", variables: {version: {default: v2}}}]
security: [{shopKey: []}]
paths:
  /pets/{pet-id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: One pet.
      parameters: [{name: fields, in: query, schema: {type: array, items: {type: string}}}]
    put:
      operationId: update pet
      requestBody: {$ref: "#/components/requestBodies/Pet"}
    options: {operationId: ask}
  /tags:
    post:
      operationId: add_tags
      requestBody: {required: true, content: {application/json: {schema: {type: array, items: {$ref: "tag.yaml"}}}}}
    delete: {operationId: broken, parameters: [{$ref: "#/nowhere"}]}
    head: {operationId: fetched, parameters: [{$ref: "URL/steal.json"}]}
components:
  securitySchemes: {shopKey: {type: apiKey, in: header, name: X-Key}}
  parameters: {Id: {name: pet-id, in: path, schema: {type: string}}}
  requestBodies:
    Pet: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  schemas:
    Named: {type: object, required: [id, name], properties: {id: {type: integer, readOnly: true}, name: {type: string}}}
    Pet:
      allOf:
        - $ref: "#/components/schemas/Named"
        - properties:
            age: {type: integer, nullable: true, minimum: 0, exclusiveMinimum: true, example: 3}
            mother: {$ref: "#/components/schemas/Pet"}
"""


@pytest.fixture
async def shop(server, monkeypatch):
    monkeypatch.setenv("OPENAPI_SHOP_KEY", "shop-secret-123")
    write("tag.yaml", "type: string\nmaxLength: 5")
    async with Toolbox() as toolbox:
        loaded = await toolbox.load([write("api.yaml", SPEC.replace("URL", server.url))])
        yield toolbox, {tool.name: tool for tool in loaded.tools}, loaded.notes


async def test_operations_become_declarations(shop, server):
    _, tools, notes = shop
    reads = {"get_pets_pet_id": True, "update_pet": False, "ask": False, "add_tags": False}
    assert {name: tool.read_only for name, tool in tools.items()} == reads
    schema = tools["update_pet"].schema
    assert list(schema["properties"]) == ["pet_id", "name", "age", "mother"]
    assert schema["required"] == [
        "pet_id",
        "name",
    ]
    assert schema["properties"]["age"] == {"type": ["integer", "null"], "exclusiveMinimum": 0}
    assert "name" in argument_problem(schema, {"pet_id": "1", "name": "a", "mother": {"name": "b", "mother": {}}})
    assert tools["add_tags"].schema["properties"]["body"]["items"] == {"type": "string", "maxLength": 5}
    assert "points at nothing" in notes[0]
    assert "never fetched" in notes[1]
    assert not server.seen


async def test_a_call_is_an_http_request(shop, server):
    toolbox, tools, _ = shop
    server.play({"name": "shop-secret-123"}, Raw(["Gone"], 404))
    server.model = lambda seen: {}
    found = await toolbox.run(0, tools["get_pets_pet_id"], {"pet_id": "a/b?c", "fields": ["x", "y"]}, 10, False)
    assert server.seen[0].path == "/v2/pets/a%2Fb%3Fc?fields=x&fields=y"
    assert server.seen[0].headers["x-key"] == "shop-secret-123"
    assert found.response == {"name": "[key removed]"}
    assert (await toolbox.run(0, tools["add_tags"], {"body": ["a"]}, 10, False)).response == {"error": "HTTP 404: Gone"}
    assert server.seen[1].body == ["a"]
    assert (await toolbox.run(0, tools["get_pets_pet_id"], {"pet_id": ".."}, 10, False)).failed
    assert len(server.seen) == 2


async def test_references_that_multiply_stay_small(toolbox):
    def level(n):
        return {"type": "object", "properties": {key: {"$ref": f"#/s/{n + 1}"} for key in "abcd"}}

    body = {"content": {"application/json": {"schema": {"$ref": "#/s/0"}}}}
    spec = {"openapi": "3.1.0", "paths": {"/": {"post": {"requestBody": body}}}, "s": [*map(level, range(40)), {}]}
    (tool,) = (await toolbox.load([write("api.json", json.dumps(spec))])).tools
    assert len(json.dumps(tool.schema)) < 50_000
    assert (await toolbox.run(0, tool, {}, 10, False)).origin == "needs-program"


@pytest.mark.parametrize(("text", "said"), [("swagger: '2.0'", "only version 3"), ("openapi: 3.1.0", "no operations")])
async def test_a_document_that_cannot_be_used(toolbox, text, said):
    with pytest.raises(InputError, match=said):
        await toolbox.load([write("api.yaml", text)])


ID = {"$ref": "#/s/Id"}


@pytest.mark.parametrize(
    "pet",
    [
        {"required": ["id", "name"], "properties": {"id": ID, "name": {}}},
        {"required": ["id", "name"], "properties": {"id": {"allOf": [ID], "title": "Id"}, "name": {}}},
        {"required": ["id", "name"], "properties": {"id": {"anyOf": [ID, {"type": "null"}]}, "name": {}}},
        {"required": ["id", "name"], "allOf": [{"$ref": "#/s/Base"}]},
        {"required": ["id", "name"], "$ref": "#/s/Base"},
        {"allOf": [{"properties": {"id": {}}, "required": ["id", "name"]}, {"$ref": "#/s/Base"}]},
    ],
)
def test_a_read_only_field_is_not_asked_for(pet):
    shared = {
        "Id": {"$ref": "#/s/Number"},
        "Number": {"readOnly": True},
        "Base": {"properties": {"id": ID, "name": {}}},
    }
    body = {"content": {"application/json": {"schema": pet}}}
    spec = {"openapi": "3.1.0", "paths": {"/": {"post": {"requestBody": body}}}, "s": shared}
    schema = read_operations(spec, Path("api.json"), [])["post"].declaration["parametersJsonSchema"]
    assert list(schema["properties"]) == ["name"]
    assert schema["required"] == ["name"]


def test_a_schema_that_extends_itself_does_not_require_its_read_only_field():
    child = {"allOf": [{"$ref": "#/s/Pet"}, {"required": ["id"]}]}
    loop = {"allOf": [{"$ref": "#/s/Loop"}]}
    shared = {"Pet": {"properties": {"id": {"readOnly": True}, "child": child, "loop": loop}}, "Loop": loop}
    body = {"content": {"application/json": {"schema": {"$ref": "#/s/Pet"}}}}
    spec = {"openapi": "3.1.0", "paths": {"/": {"post": {"requestBody": body}}}, "s": shared}
    schema = read_operations(spec, Path("api.json"), [])["post"].declaration["parametersJsonSchema"]
    assert not argument_problem(schema, {"child": {"child": {}}})
