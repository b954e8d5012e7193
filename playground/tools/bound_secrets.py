"""What a session may keep of bound values, and of the state that tools write: everything but their secrets."""

from playground.core.values import Json, JsonObject, as_object, compact, parse_json
from playground.errors import InputError
from playground.host.secret_detection import find_secrets, is_secret_name
from playground.host.secrets import REMOVED, remember, remember_if_secret, scrub
from playground.worker.bound_forms import OBJECT, WITHHELD


def public_text(name: str, text: str) -> str:
    """A value as it was typed, or else without its secrets, which are cut out of results from then on."""
    try:
        value = parse_json(text)
    except InputError:
        value = text
    public = value if OBJECT.fullmatch(text) or text == WITHHELD else _without_secrets(name, value)
    return text if public == value else REMOVED if public == REMOVED else compact(public)


def public_usage(usage: JsonObject) -> JsonObject:
    """What a session may keep of a tool's bound values."""
    public = dict(usage)
    if "bound" in usage:
        public["bound"] = {name: public_text(name, text) for name, text in usage["bound"].items()}
    if "supplied" in usage:
        public["supplied"] = {name: _public_recipe(name, recipe) for name, recipe in usage["supplied"].items()}
    return public


def public_state(written: JsonObject) -> JsonObject:
    return as_object(_without_secrets("", written))


def _public_recipe(name: str, recipe: JsonObject) -> JsonObject:
    public = dict(recipe)
    if "value" in recipe:
        public["value"] = _without_secrets("" if "key" in recipe else name, recipe["value"])
    if "entries" in recipe:
        public["entries"] = {key: _public_recipe(key, each) for key, each in recipe["entries"].items()}
        public["base"] = recipe.get("base") and _public_recipe("", recipe["base"])
    return public


def _without_secrets(name: str, value: Json, is_inside_one: bool = False) -> Json:
    """It goes by structure, since a password may be a plain word, or be spelled otherwise inside JSON."""
    is_named_so = is_secret_name(name)
    if isinstance(value, dict):
        return {key: _without_secrets(key, item, is_inside_one or is_named_so) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(name, item, is_inside_one) for item in value]
    if value is None or isinstance(value, bool):
        return value
    text = str(value)
    if is_named_so:
        remember(text)
        return REMOVED
    remember_if_secret(name, text)
    return REMOVED if is_inside_one or any(find_secrets(name, text)) or scrub(text) != text else value
