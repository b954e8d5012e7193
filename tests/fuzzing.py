"""Mangled copies of valid JSON, which reach further into a parser than random values do."""

from hypothesis import strategies as st

_ODD = [
    None,
    True,
    0,
    -1,
    10**30,
    1.5,
    "",
    "x",
    "\ud800",
    "$.a[999999]",
    "$[",
    "9" * 50,
    [],
    [[]],
    [None],
    [{}],
    {},
    {"": []},
]


def _places(value, path=()):
    yield path
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from _places(child, (*path, key))


def _at(value, path):
    return _at(value[path[0]], path[1:]) if path else value


def _changed(value, path, new, remove):
    if not path:
        return new
    copy = value.copy()
    if remove and len(path) == 1:
        del copy[path[0]]
    else:
        copy[path[0]] = _changed(value[path[0]], path[1:], new, remove)
    return copy


@st.composite
def mutations(draw, value):
    for _ in range(draw(st.integers(0, 3))):
        places = st.sampled_from(list(_places(value)))
        new = draw(st.sampled_from(_ODD)) if draw(st.integers(0, 3)) else _at(value, draw(places))
        value = _changed(value, draw(places), new, remove=not draw(st.integers(0, 3)))
    return value
