"""Every field that the installed SDK can send is one that we know. A new release fails here, and names the field."""

import ast
import inspect

import pytest
from google.genai import models, types

from playground.core.endings import FINISH_REASONS
from playground.core.schema import camel, snake
from playground.core.settings import THINKING_LEVELS
from playground.dialects.generate.fields import strays
from playground.dialects.view import Spot

SDK_TYPES = {
    "a tool": types.Tool,
    "a declaration": types.FunctionDeclaration,
    "toolConfig": types.ToolConfig,
    "functionCallingConfig": types.FunctionCallingConfig,
    "a part": types.Part,
    "functionCall": types.FunctionCall,
    "functionResponse": types.FunctionResponse,
}


def get_wire_keys(converter, target):
    """Return the first key of each path that an SDK converter sets on its variable `target`."""
    calls = (node for node in ast.walk(ast.parse(inspect.getsource(converter))) if isinstance(node, ast.Call))
    return {
        camel(ast.literal_eval(call.args[1])[0])
        for call in calls
        if ast.unparse(call.func) == "setv" and ast.unparse(call.args[0]) == target
    }


def find_unknown_fields(object_name, keys):
    return strays(object_name, Spot({spelling: 1 for key in keys for spelling in (key, snake(key))}))


@pytest.mark.parametrize("object_name", SDK_TYPES)
def test_every_field_of_an_sdk_type_is_known(object_name):
    keys = [field.alias for field in SDK_TYPES[object_name].model_fields.values()]
    assert [field.key for field in find_unknown_fields(object_name, [*keys, "notInTheSdk"])] == [
        "notInTheSdk",
        "not_in_the_sdk",
    ]


@pytest.mark.parametrize("converter", [models._GenerateContentConfig_to_mldev, models._GenerateContentConfig_to_vertex])
def test_every_key_that_the_sdk_derives_from_its_config_is_known(converter):
    request_keys, generation_keys = get_wire_keys(converter, "parent_object"), get_wire_keys(converter, "to_object")
    assert "continuationToken" in request_keys
    assert "temperature" in generation_keys
    assert [field.key for field in find_unknown_fields("the request", request_keys)] == []
    assert {field.mistake for field in find_unknown_fields("generationConfig", generation_keys)} == {"unknown"}


def test_every_finish_reason_and_thinking_level_of_the_sdk_is_known():
    assert {reason.value for reason in types.FinishReason} - FINISH_REASONS.keys() == {
        *("FINISH_REASON_UNSPECIFIED", "STOP", "OTHER")
    }
    assert [level.value.lower() for level in types.ThinkingLevel][1:] == list(THINKING_LEVELS)
