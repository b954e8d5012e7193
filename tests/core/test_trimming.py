import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playground.core.trimming import size_of, trimmed

LEAVES = st.none() | st.integers() | st.builds(str.__mul__, st.text(max_size=9), st.integers(0, 300))
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds(list.__mul__, st.lists(inner, max_size=3), st.integers(0, 20))
        | st.dictionaries(st.text(max_size=200), inner, max_size=4)
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.integers(1000, 3000))
def test_whatever_is_trimmed_fits_and_says_so(result, limit):
    short = trimmed(result, limit)
    assert len(json.dumps(short, ensure_ascii=False).encode()) <= limit
    assert (short == result) == (size_of(result) <= limit)
    assert short == result or "eft out" in list(short.values())[-1]


def test_a_list_keeps_whole_items_and_the_fields_beside_it():
    orders = [{"id": n, "status": "delivered"} for n in range(5000)]
    short = trimmed({"orders": orders, "next_page": "abc", "trimmed": False}, 20_000)
    kept = len(short["orders"])
    assert (short["orders"], short["next_page"], short["trimmed"]) == (orders[:kept], "abc", False)
    assert f"Left out: {5000 - kept} items of orders." in short["trimmed_"]
    assert size_of(short) > 19_900


@pytest.mark.parametrize(
    ("result", "said"),
    [
        ({"output": "字" * 10_000}, "characters of output"),
        ({"pages": [{"body": "x" * 9000}] * 3}, "characters of pages[].body"),
        ({str(n): n for n in range(9000)}, "keys of the result"),
        ({"k" * 9000: 1}, "All of it was left out"),
    ],
)
def test_the_note_names_what_was_cut(result, said):
    assert said in trimmed(result, 5000)["trimmed"]


def test_a_table_of_records_is_cut_like_a_list_and_keeps_its_token_and_its_error():
    stock = {f"sku{n}": {"description": "a word " * 300} for n in range(200)}
    short = trimmed({"stock": stock, "next_page_token": "t" * 900}, 5000)
    assert (0 < len(short["stock"]) < 200, short["next_page_token"]) == (True, "t" * 900)
    assert f"Left out: {200 - len(short['stock'])} keys of stock; " in short["trimmed"]
    assert "characters of stock.*.description" in short["trimmed"]
    assert trimmed({str(n): n for n in range(500)} | {"error": "No."}, 1000).keys() > {"0", "error"}
