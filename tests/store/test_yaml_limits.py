"""YAML aliases cannot expand a small file into a large value."""

import pytest

from playground.errors import TooLargeError
from playground.host.yaml_data import parse_yaml


@pytest.mark.parametrize(
    "anchor",
    ["x" * 100_000, "😀" * 10_000, f"[{'x' * 100_000}]", f"{{? {'x' * 100_000} : 1}}"],
    ids=["string", "multibyte", "nested", "key"],
)
def test_aliases_to_a_long_string_are_refused(anchor):
    with pytest.raises(TooLargeError, match="aliases expand to more than 16"):
        parse_yaml(f"a: &a {anchor}\nb: [{'*a,' * 1000}]")


def test_merge_keys_are_refused_before_they_are_all_expanded():
    mapping = ",".join(f"k{index}: 1" for index in range(1000))
    with pytest.raises(TooLargeError, match="merge keys"):
        parse_yaml(f"a: &a {{{mapping}}}\nb: [{'{<<: *a},' * 1000}]")


def test_a_shared_response_may_be_used_by_thousands_of_operations():
    document = parse_yaml(f"a: &a {{description: {'x' * 2000}}}\nb: [{'{<<: *a},' * 5000}]")
    assert document["b"] == [document["a"]] * 5000
