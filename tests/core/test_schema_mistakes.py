import pytest

from playground.core.schema_mistakes import schema_mistake


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"type": "strng"}, 'properties.n.type is "strng", which is not a type. Did you mean string?'),
        ({"type": ["string", None]}, "null must be in quotes"),
        ({"type": "integer", "minimum": "1"}, 'properties.n.minimum is "1", but it must be a number'),
        ({"anyOf": [{"type": "array", "items": {"type": "int"}}]}, "properties.n.anyOf.0.items.type"),
        ("string", 'properties.n is "string", but it must be a schema'),
        ({"properties": {"a": {}}, "required": "a"}, "must be a list"),
        ({"properties": ["a"]}, "each name with its schema"),
        ({"multipleOf": 0}, "more than 0"),
        ({"items": [{}]}, "prefixItems"),
        ({"pattern": "("}, "not a regular expression"),
        ({"$ref": "#/$defs/Gone"}, "leads to nothing"),
    ],
)
def test_a_mistake_is_named_with_its_place(schema, said):
    assert said in schema_mistake({"type": "object", "properties": {"n": schema}})


def test_harmless_slips_and_parameters_named_like_keywords_are_let_be():
    properties = {"type": {"type": "STRING", "required": True, "title": None}, "minimum": {"$ref": "#"}}
    assert schema_mistake({"type": "object", "properties": properties}) == ""
