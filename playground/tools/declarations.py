"""Tools from written declarations, and from the worker's description of a Python object."""

from typing import NamedTuple

from msgspec import field
lazy import docstring_parser

from playground.core.sources import Difference, Offer, Place
from playground.core.steps import Tool
from playground.core.values import Json, JsonObject
from playground.core.wording import clip
from playground.dialects.foreign import read_declarations
from playground.errors import InputError
from playground.tools.bound_secrets import public_usage
from playground.tools.object_settings import settings_from

_KINDS = (
    ("description", str, "text"),
    ("parameters", dict, "an object"),
    ("parametersJsonSchema", dict, "an object"),
)


class AgentOffer(NamedTuple):
    """A sub-agent or a second request of the program. A session does not declare its tools, but `check` checks them."""

    name: str
    offer: Offer
    unread_reason: str


class PythonOffer(Offer):
    other_agents: list[AgentOffer] = field(default_factory=list)
    unread_code: list[tuple[str, Place]] = field(default_factory=list)  # each with why its tools were not loaded


def from_data(value: Json, source: str = "") -> Offer:
    if isinstance(value, dict) and "cases" in value:
        raise InputError("this is a probe suite, not a list of tools. Run it with `playground probe`.")
    found = read_declarations(value)
    if not found.declarations:
        reason = f" ({clip(found.notes[0], 120)})" if found.notes else ""
        raise InputError(f"found no declarations{reason}. Give one with a name, a list of them, or a `tools` array.")
    for declaration in found.declarations:
        for key, kind, wanted in _KINDS:
            if not isinstance(declaration.get(key, kind()), kind):
                raise InputError(f"the {key} of {declaration['name']} must be {wanted}")
    tools = [Tool(each, source, read_only=each["name"] in found.read_only) for each in found.declarations]
    return Offer(tools, notes=found.notes, foreign_keys=found.foreign_keys)


def from_worker(answer: JsonObject, source: str) -> Offer:
    offer = PythonOffer(notes=answer["notes"], command=answer["command"], instructions=answer["instructions"].strip())
    offer.certainty = answer["certainty"]
    for agent in answer.get("other_agents", ()):
        offer.other_agents.append(AgentOffer(agent["name"], from_worker(agent, source), agent["unread_reason"]))
    offer.unread_code = [(reason, Place(file, line)) for reason, file, line in answer.get("unread_code", ())]
    offer.differences = [
        Difference(text, setting, tuple(members), value) for text, setting, members, value, _ in answer["differences"]
    ]
    offer.settings = settings_from(answer["settings"], offer)
    for found in answer["tools"]:
        declaration = _with_docstring_parsed(found["declaration"]) if found["raw_docstring"] else found["declaration"]
        written, usage = from_data(declaration), public_usage(found["usage"])
        usage |= {"takes_key": True} if found["takes_key"] else {}
        function = found["name"] if found["runs"] else ""
        tool = Tool(written.tools[0].declaration, source, function, read_only=found["read_only"], usage=usage)
        offer.tools.append(tool)
        offer.notes += written.notes
        offer.foreign_keys |= written.foreign_keys
        offer.places[tool.key] = Place(*found["place"])
        if found["written"]:
            offer.written[tool.key] = found["written"]
    return offer


def _with_docstring_parsed(declaration: JsonObject) -> JsonObject:
    """The docstring's opening describes the function, and its list of arguments each parameter."""
    try:
        parsed = docstring_parser.parse(declaration["description"])
    except docstring_parser.ParseError, IndexError, ValueError:
        return declaration  # then the whole docstring is the description
    properties = declaration["parametersJsonSchema"]["properties"]
    for parameter in parsed.params:
        for name in map(str.strip, parameter.arg_name.split(",")):
            if parameter.description and name in properties:
                properties[name].setdefault("description", " ".join(parameter.description.split()))
    return declaration | {"description": (parsed.description or "").strip()}
