"""The scripts that the offline stand-in plays. With a key, their prompts go to the real model."""

from msgspec import Struct, field

from playground.core.reading import Call
from playground.core.values import JsonObject


class Scenario(Struct, frozen=True):
    name: str
    title: str
    summary: str
    prompt: str
    turns: tuple[tuple[Call, ...], ...]  # the calls of each turn; after them comes the answer
    settings: JsonObject = field(default_factory=dict)
    thought: str = ""
    answer: str = ""  # if none, the stand-in reads the results back


def _weather(city: str) -> Call:
    return Call("get_weather", {"city": city})


_QUERIES = ("refund policy", "refund rules", "how refunds work", "refund terms", "getting a refund", "refund help")
_CITIES = ("Oslo", "Lima", "Cairo", "Tokyo", "Sydney", "Paris", "Nairobi", "Toronto", "Mumbai", "Berlin")

SCENARIOS = (
    Scenario(
        "parallel",
        "Parallel calls",
        "edit one, fake the other",
        "Compare the weather in Oslo and Lima.",
        ((_weather("Oslo"), _weather("Lima")),),
        thought="The two cities do not depend on each other, so I can ask for both at once.",
    ),
    Scenario(
        "chain",
        "A chain",
        "one result feeds the next call",
        "What is the weather where Ada works?",
        ((Call("find_member", {"name": "Ada"}),), (_weather("Oslo"),)),
        thought="I need Ada's office before I can ask for its weather.",
    ),
    Scenario(
        "write",
        "A write that needs approval",
        "Continue waits for it",
        "Make Grace an admin.",
        ((Call("find_member", {"name": "Grace"}),), (Call("set_role", {"member_id": 2, "role": "admin"}),)),
    ),
    Scenario(
        "repeat",
        "A repeating loop",
        "the same call, a third time",
        "What is the weather in Atlantis?",
        ((_weather("Atlantis"),),) * 12,
    ),
    Scenario(
        "stall",
        "A stalled search",
        "new queries, the same results",
        "Search the docs for the refund policy on gift cards.",
        tuple((Call("search_docs", {"query": query}),) for query in _QUERIES),
    ),
    Scenario(
        "any-loop",
        "ANY that never ends",
        "it may only call",
        "Is it warm in Oslo?",
        tuple((_weather(city),) for city in _CITIES),
        {"mode": "ANY"},
    ),
    Scenario(
        "never-fires",
        "A call that never fires",
        "the doctor says why",
        "What is the weather in Cairo?",
        ((_weather("Cairo"),),),
        {"mode": "NONE"},
        answer="I cannot look up the weather right now.",
    ),
)
