"""What we know about model families. An id that we cannot place counts as the newest family."""

import difflib
import re
from typing import NamedTuple

DEFAULT_MODEL = "gemini-3.8-flash"
SUGGESTED_MODELS = (
    DEFAULT_MODEL,
    "gemini-3.5-flash-lite",
    "gemini-3.5-flash",
    "gemini-3.1-pro-preview",
    "gemini-4-hydrogen",
    "gemini-2.5-flash-lite",
)
REROUTED_MODELS = ("gemini-2.5-flash", "gemini-2.5-pro")  # on the Developer API, a 3.x model answers for them
KNOWN_MODELS = (
    *SUGGESTED_MODELS,
    *("gemini-4-neon", "gemini-4-carbon", "gemini-4-argon", "gemini-4-helium", "gemini-helium"),
    *("gemini-3.7-flash", "gemini-3.6-flash", "gemini-3.1-flash-lite"),
    *("gemini-3.1-pro-preview-customtools", "gemini-3-flash-preview", *REROUTED_MODELS),
    *("gemini-flash-latest", "gemini-flash-lite-latest", "gemini-pro-latest"),
)
# The `modelVersion` that recorded responses have for each alias. An alias may move, so no refusal depends on this.
ALIAS_TARGETS = {
    "gemini-4-helium": "gemini-helium",
    "gemini-flash-lite-latest": "gemini-3.5-flash-lite",
    "gemini-pro-latest": "gemini-3.1-pro-preview",
}
_UNNUMBERED_VERSIONS = {"gemini-helium": (4, 0)}
_NAME_WORDS = {word for model in KNOWN_MODELS for word in model.split("-")[1:] if word.isalpha()} | {
    *("exp", "live", "omni", "image", "audio", "embedding", "robotics", "nano")
}


class Family(NamedTuple):
    since: tuple[int, int]
    needs_signatures: bool  # the first call of each step must go back signed
    mixes_tools: bool  # functions may stand beside built-in tools or JSON output
    matches_ids: bool  # a result must repeat its call's id and name
    strict_turns: bool  # only the roles user and model, and no model turn last
    takes_budget: bool  # thinking may be given in tokens


FAMILIES = (
    Family((4, 0), True, True, True, True, False),
    Family((3, 6), True, True, True, True, True),
    Family((3, 5), True, True, True, False, True),
    Family((3, 0), True, True, False, False, True),
    Family((0, 0), False, False, False, False, True),
)
GEMINI_3 = FAMILIES[3]
OTHER_MODELS = Family((0, 0), False, True, False, False, True)  # those that other servers run


def bare(model: str) -> str:
    """The id without `models/` or a Vertex resource path."""
    return model.rsplit("/", 1)[-1]


def parse_version(model: str) -> tuple[int, int] | None:
    """Return the major and minor version of a Gemini model, or None for an alias or another brand."""
    match = re.match(r"gemini-(\d{1,3})(?:\.(\d{1,3}))?(?:-|$)", bare(model))
    return (int(match[1]), int(match[2] or 0)) if match else _UNNUMBERED_VERSIONS.get(bare(model))


def family(model: str, unplaced: Family = FAMILIES[0]) -> Family:
    version = parse_version(model)
    return next(each for each in FAMILIES if version >= each.since) if version else unplaced


def is_gemini_4(model: str) -> bool:
    """Return whether the id names version 4 or later. An alias does not."""
    return (parse_version(model) or (0, 0)) >= (4, 0)


def accepts_late_results(model: str) -> bool:
    """Return whether the model pairs a result with its call by id, in whichever later turn the result is.

    Recordings show that for 3.5-flash-lite and the 4 family. An alias may resolve to either.
    """
    is_alias = bare(model).startswith("gemini-") and not parse_version(model)
    return is_alias or is_gemini_4(model) or bare(model).startswith("gemini-3.5-flash-lite")


def cannot_exist(model: str) -> bool:
    """Whether a Gemini name is misspelled or made up. A name that may only be newer than we are does not count."""
    brand, *words = bare(model)[:200].split("-")
    if brand != "gemini":
        return False
    strange = [word for word in words if word.isalpha() and word not in _NAME_WORDS]
    is_misspelled = any(len(word) > 3 and difflib.get_close_matches(word, _NAME_WORDS, cutoff=0.8) for word in strange)
    return is_misspelled or len(strange) == len(words) > 1


def drift(asked: str, served: str) -> str:
    """A warning when the model that answered may not be the one meant, else nothing."""
    asked, served = bare(asked), bare(served)
    if asked.endswith("-latest"):
        target = f", served by {served}" if served and served != asked else ""
        return f"{asked} is an alias{target}. It can change without notice: pin an id."
    # A revision such as -001 is the same model; -lite or -preview is not.
    is_same_model = served == ALIAS_TARGETS.get(asked) or re.fullmatch(re.escape(asked) + r"(-\d{3}|:latest)?", served)
    if served and not is_same_model:
        return f"Asked for {asked}, but {served} answered."
    return ""


def tokens_in_characters(characters: int) -> int:
    """At about four characters to a token, rounded up."""
    return -(-characters // 4)
