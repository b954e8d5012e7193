"""Steps are immutable values."""

from copy import replace
from typing import get_args

import pytest

from playground.core.reading import Reading
from playground.core.records import encode
from playground.core.steps import Approve, Exit, Reply, Start, Step
from playground.host.environment import Environment


def test_steps_are_equal_only_with_the_same_type_and_fields():
    assert {Approve(0), Approve(0), Approve(1)} == {Approve(0), Approve(1)}
    assert Approve(0) != Start(0)
    assert Start(0, 0) != Exit(0, 0)
    assert replace(Start(0), idempotency_key="a") != Start(0)


def test_a_derived_field_is_not_stored():
    assert encode(Reply(status=429, reading=Reading(model="other"))) == {"status": 429}


def test_the_repr_of_an_environment_has_no_secret():
    assert "hunter2" not in repr(Environment(from_file={"KEY": "hunter2"}))


@pytest.mark.parametrize("step_type", get_args(Step))
def test_a_step_cannot_be_modified(step_type):
    step = step_type(**dict.fromkeys(step_type.__struct_fields__))
    with pytest.raises(AttributeError, match="immutable"):
        setattr(step, step_type.__struct_fields__[0], "changed")
