"""An agent's or a config's settings, from the form of the SDK's GenerateContentConfig to ours."""

import re

from playground.core.kinds import Mode
from playground.core.schema import camel, snake
from playground.core.settings import BUILTINS, Settings
from playground.core.sources import Difference, Offer
from playground.core.values import Json, JsonObject, as_list, as_object, as_text
from playground.dialects.generate.request import FIELDS
from playground.errors import InputError

_OURS = {"temperature": "temperature", "seed": "seed", "maxOutputTokens": "max_output", "once": "once"}


def settings_from(written: JsonObject, offer: Offer) -> JsonObject:
    """What must be left out is added to the offer's notes and differences."""
    config, notes = _camel(written), offer.notes
    settings = {ours: config.pop(theirs) for theirs, ours in _OURS.items() if theirs in config}
    if instruction := _text_of(config.pop("systemInstruction", "")):
        settings["system"] = instruction
    # Frameworks put a provider first, as in google:gemini-3.8-flash. Another maker's model is of no use here.
    named = as_text(config.pop("model", ""))
    if model := re.search(r"(?:^|[:/])(gemini-[\w.-]+)$", named):
        settings["model"] = model[1]
    elif named:
        offer.differences.append(Difference(f"its model, {named}, is not named as Gemini's are", "model"))
    builtins = [snake(name) for name in as_list(config.pop("builtins", []))]
    notes += [f"the built-in tool {name} is left out" for name in builtins if name not in BUILTINS]
    if known := [name for name in builtins if name in BUILTINS]:
        settings["builtins"] = known
    tool_config = _camel(config.pop("toolConfig", {}))
    calling = _camel(tool_config.pop("functionCallingConfig", {}))
    if as_text(calling.get("mode")).upper() in list(Mode):
        settings["mode"] = calling["mode"].upper()
    if calling.get("allowedFunctionNames"):
        settings["allowed"] = calling["allowedFunctionNames"]
    settings |= _thinking(_camel(config.pop("thinkingConfig", {})))
    extra = {f"generationConfig.{key}": value for key, value in config.items() if key in FIELDS["generationConfig"]}
    extra |= {key: value for key, value in config.items() if key in FIELDS[""]}
    extra |= {f"toolConfig.{key}": value for key, value in tool_config.items()}
    if extra:
        settings["extra"] = extra
    return {key: value for key, value in settings.items() if _is_valid(key, value, notes)}


def _camel(value: Json) -> JsonObject:
    return {camel(key): item for key, item in as_object(value).items() if item is not None}


def _text_of(instruction: Json) -> str:
    """The SDK takes text, a part, a content, or a list of these."""
    if isinstance(instruction, list):
        return "\n".join(map(_text_of, instruction))
    if isinstance(instruction, dict):
        return _text_of(instruction.get("parts") or instruction.get("text"))
    return as_text(instruction)


def _thinking(config: JsonObject) -> JsonObject:
    settings = {}
    if (amount := config.get("thinkingLevel", config.get("thinkingBudget"))) is not None:
        settings["thinking"] = str(amount).lower()
    if "includeThoughts" in config:
        settings["thoughts"] = config["includeThoughts"]
    return settings


def _is_valid(key: str, value: Json, notes: list[str]) -> bool:
    try:
        Settings().changed({key: value})
    except InputError as error:
        notes.append(f"a setting is left out: {error}")
        return False
    return True
