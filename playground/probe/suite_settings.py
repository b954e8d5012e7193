"""Which settings a suite's requests are sent with. docs/measuring.md gives the order in which they win."""

from collections.abc import Collection
from typing import NamedTuple

from playground.core.settings import Settings, flattened, layered
from playground.core.sources import SourceKind, fingerprint
from playground.core.state import State
from playground.core.values import JsonObject
from playground.tools.toolbox import Loaded

ROUTE = ("model", "api", "local")


class SettingsAround(NamedTuple):
    """The settings that a suite does not bring itself, with each extra field under a key of its own."""

    defaults: JsonObject
    chosen: JsonObject  # by an option, or by hand since the session was opened

    def resolve(self, tools: Loaded, written: JsonObject) -> Settings:
        """Merge these with the settings of the suite's tools, and with those that are `written` in the suite."""
        route = {key: value for key, value in self.chosen.items() if key in ROUTE}
        of_tools = tools.settings_over(Settings().changed(layered(self.defaults)))
        settings = Settings().changed(layered(of_tools, self.chosen, written, route))
        return settings if settings.mode.takes_names or "allowed" in written else settings.changed({"allowed": ()})


def settings_around_suite(state: State, config: JsonObject, chosen: Collection[str]) -> SettingsAround:
    """Sort a session's settings by their origin. Those of its own agent are dropped, since a suite names its tools.

    An agent that the Python API was given as an object is kept, because no suite could name it.
    """
    now, kept = flattened(state.settings), (SourceKind.SYSTEM, SourceKind.OBJECT)
    agents = [each.settings for each in state.sources.values() if not each.source.startswith(kept)]
    own = {key: value for key, value in now.items() if all(each.get(key) != fingerprint(value) for each in agents)}
    chosen = {*chosen, *(ROUTE if state.settings.local else ())}  # Ollama has none of the models that a suite names
    return SettingsAround(flattened(config) | own, {key: value for key, value in now.items() if key in chosen})
