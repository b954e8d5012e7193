"""The values that the stand-in finds for a call's arguments: in the prompt, and in earlier results."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from playground.core.schema import snake
from playground.core.values import Json, JsonObject, as_list, as_text

_LONGEST_PROMPT = 4000
_CLUE = re.compile(
    r"""(?<!\w)(?P<quoted>"[^"]+"|'[^']+'(?!\w)|“[^”]+”|‘[^’]+’|`[^`]+`)
    | (?P<email>(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+)
    | (?P<url>https?://\S*[\w/])
    | (?P<date>\d{4}-\d\d-\d\d(?:T[\d:]+Z?)?)
    | (?P<time>\b\d\d?:\d\d(?::\d\d)?)
    | (?P<path>(?<![\w./~-])(?:[\w.~-]*/[\w./-]*[\w/]|[\w-]+\.[a-z]{1,4}\b))
    | (?P<code>\b[A-Za-z]+[-_]?\d[\w-]*)
    | (?P<number>(?<![\w.])-?\d{1,18}(?:,\d{3})*(?:\.\d+)?)
    | (?P<word>[^\W\d_]+)""",
    re.VERBOSE,
)
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# By a word of a parameter's name or format, the kinds of clue that suit it. Any other text takes a quotation or a name.
_SUITED = {
    **dict.fromkeys(("email", "recipient"), ("email", "name")),
    **dict.fromkeys(("url", "uri", "link"), ("url",)),
    **dict.fromkeys(("date", "day"), ("date",)),
    "time": ("time", "date"),
    **dict.fromkeys(("path", "file", "filename", "dir", "directory", "folder"), ("path", "quoted")),
    **dict.fromkeys(("id", "code", "number", "sku", "isbn", "reference"), ("code", "number", "quoted")),
    **dict.fromkeys(("reason", "text", "message", "body", "content", "note", "query", "question"), ("quoted",)),
}
_SAID_BEFORE = {"origin": "from", "source": "from", "start": "from", "destination": "to", "target": "to", "end": "to"}


class _Clue(NamedTuple):
    kind: str
    text: str
    neighbours: frozenset[str]  # the words on either side, as in "order 1042" and "3 nights"


class PromptValues:
    """Each clue is used once. A parameter first takes one that stands beside its name."""

    def __init__(self, prompt: str, results: Iterable[Json], parameters: Iterable[str]) -> None:
        """`results` come oldest first."""
        self._prompt = prompt[:_LONGEST_PROMPT].strip()
        self._left = list(_clues_in(self._prompt))
        self._ids = {snake(key): value for result in results for key, value in reversed([*_ids_in(result)])}
        self._labels = {word for name in parameters for word in _words_of(name)}
        self._chosen: list[Json] = []

    def pick(self, name: str, schema: JsonObject, is_required: bool) -> Json:
        """Returns None if nothing suits. An optional parameter takes only what is plainly meant for it."""
        if choices := as_list(schema.get("enum")):
            return self._mentioned(choices)
        kind, words = next(iter(as_list(schema.get("type"))), schema.get("type")), _words_of(name)
        if kind not in ("string", "integer", "number"):
            return None
        hints = [*snake(name).split("_")[::-1], *as_text(schema.get("format")).split("-")]
        suited = next((_SUITED[hint] for hint in hints if hint in _SUITED), ("quoted", "name", "email", "code"))
        fitting = [
            (clue, value)
            for wanted in (suited if kind == "string" else ("number",))
            for clue in self._left
            if clue.kind == wanted and (value := _as_typed(clue.text, kind, schema)) is not None
        ]
        earlier = self._earlier_id(name, kind, schema)
        labelled = [each for each in fitting if each[0].neighbours & words]
        free = [
            each
            for each in fitting
            if not each[0].neighbours & self._labels and (is_required or each[0].kind in ("path", "date"))
        ]
        # Beside an id from a result, a small number in the prompt is more likely an amount.
        for clue, value in labelled or [each for each in free if earlier is None or len(each[0].text) > 2]:
            self._left.remove(clue)
            return value
        if not is_required:
            return None
        return self._prompt if kind == "string" and words & {"query", "question"} else earlier

    def _mentioned(self, choices: list[Json]) -> Json:
        """The one that the prompt names first."""
        text = self._prompt.lower().replace("_", " ")
        found = [
            (match.start(), -len(match[0]), position)
            for position, each in enumerate(choices[:1000])
            if each not in self._chosen
            if (match := re.search(rf"(?<!\w){re.escape(str(each).lower().replace('_', ' '))}s?(?!\w)", text))
        ]
        if not found:
            return None
        self._chosen.append(choices[min(found)[2]])
        return self._chosen[-1]

    def _earlier_id(self, name: str, kind: Json, schema: JsonObject) -> Json:
        known = self._ids.get(snake(name), self._ids.get("id")) if _is_id(name) else None
        return None if known is None else _as_typed(str(known), kind, schema)


def _words_of(name: str) -> set[str]:
    words = snake(name).split("_")
    return {_SAID_BEFORE.get(word, word).removesuffix("s") for word in words}


def _clues_in(prompt: str) -> Iterator[_Clue]:
    pieces: list[tuple[str, int, int]] = []  # the kind, start and end of each
    for match in _CLUE.finditer(prompt):
        kind, before = match.lastgroup or "", prompt[: match.start()].rstrip(" ")
        if kind == "word" and match[0][0].isupper() and len(match[0]) > 1 and before[-1:] not in ".?!\n":
            kind = "name"
        if kind == "name" and pieces[-1:] and pieces[-1][0] == "name" and pieces[-1][2] == len(before):
            pieces[-1] = (kind, pieces[-1][1], match.end())  # as in New York
        else:
            pieces.append((kind, *match.span()))
    texts = [prompt[start:end] for _, start, end in pieces]
    for position, ((kind, _, _), text) in enumerate(zip(pieces, texts, strict=True)):
        beside = texts[max(position - 1, 0) : position] + texts[position + 1 : position + 2]
        # "to" belongs to what follows it.
        neighbours = frozenset(
            each.lower().removesuffix("s") for each in beside[:1] + [w for w in beside[1:] if w not in ("to", "from")]
        )
        if text.lower() in _NUMBER_WORDS:
            yield _Clue("number", str(_NUMBER_WORDS.index(text.lower())), neighbours)
        elif kind != "word":
            yield _Clue(kind, text[1:-1] if kind == "quoted" else text, neighbours)


def _as_typed(text: str, kind: Json, schema: JsonObject) -> Json:
    """Convert the text to the schema's type. Returns None if it would break the schema."""
    if kind == "string":
        return text if _is_within(len(text), schema, "minLength", "maxLength") else None
    if not re.fullmatch(r"-?\d[\d,]{0,30}(\.\d+)?" if kind == "number" else r"-?\d[\d,]{0,30}", text):
        return None
    number = float(text.replace(",", "")) if "." in text else int(text.replace(",", ""))
    return number if _is_within(number, schema, "minimum", "maximum") else None


def _is_within(number: float, schema: JsonObject, least: str, most: str) -> bool:
    low, high = (each if isinstance(each := schema.get(key), int | float) else number for key in (least, most))
    return low <= number <= high


def _is_id(name: str) -> bool:
    return snake(name).rpartition("_")[2] in ("id", "uuid")


def _ids_in(result: Json) -> Iterator[tuple[str, Json]]:
    """The outermost first."""
    waiting = [result]
    for value in waiting:
        if isinstance(value, dict):
            yield from ((key, item) for key, item in value.items() if _is_id(key) and isinstance(item, str | int))
        waiting += value.values() if isinstance(value, dict) else as_list(value)
