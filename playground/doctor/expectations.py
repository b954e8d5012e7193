"""Guessing, from shared words, which function a prompt asks for."""

import re
from collections.abc import Iterable

from playground.core.schema import schema_of, snake
from playground.core.values import JsonObject, as_object, as_text
from playground.dialects.view import Spot
from playground.doctor.case import Case

# Thai, Japanese, Chinese and Korean, where a word is about two characters and need not be set off by spaces.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_FILLER = {
    *("the", "and", "for", "with", "that", "this", "from", "into", "are", "can", "you", "your", "what", "how"),
    *("get", "use", "one", "any", "all", "its", "please", "function", "tool", "helper", "stuff", "thing"),
    *("doe", "data", "some", "something", "process", "handle", "run", "return", "misc", "utility", "todo", "input"),
}


def length_in_words(text: str) -> int:
    return len(_UNSPACED.sub(" ", text).split()) + sum(map(len, _UNSPACED.findall(text))) // 2


def words(text: str) -> set[str]:
    """The words that carry meaning, roughly stemmed."""
    text = text[:4000].lower()
    pairs = [run[start : start + 2] for run in _UNSPACED.findall(text) for start in range(len(run) - 1)]
    found = [*re.findall(r"[^\W\d_]{3,}", _UNSPACED.sub(" ", text)), *pairs]
    return {word.removesuffix("s") for word in found if word not in _FILLER} - _FILLER


def likeliest(prompt: str, declarations: Iterable[JsonObject]) -> str:
    """The function whose name and description share most with the prompt, if any shares enough."""
    asked, best, best_score = words(prompt), "", 1
    for declaration in declarations:
        name = as_text(declaration.get("name"))
        parameters = " ".join(as_object(schema_of(declaration).get("properties")))
        described = words(f"{as_text(declaration.get('description'))} {parameters}")
        score = 2 * len(asked & words(snake(name))) + len(asked & described)
        if score > best_score:
            best, best_score = name, score
    return best


def expected_function(case: Case) -> str:
    return case.expected or likeliest(case.view.prompt, (*case.view.setup.declarations, *case.switched_off))


def parameters_of(declaration: Spot) -> dict[str, Spot]:
    schema = declaration.get("parametersJsonSchema") or declaration.get("parameters")
    return dict(schema.get("properties").members())
