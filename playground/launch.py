"""How a session is to start, whether on the screen or not."""

from copy import replace

from msgspec import Struct, field

from playground.backends.connection import Connection
from playground.core.settings import Settings, layered
from playground.core.steps import Media
from playground.core.values import JsonObject
from playground.errors import InputError
from playground.host.environment import Environment
from playground.host.places import SAMPLE_FILES, bundled
from playground.host.project import Project


class Launch(Struct, frozen=True):
    connection: Connection = field(default_factory=Connection)
    settings: JsonObject = field(default_factory=dict)  # from options, which win over an agent's own
    tools: tuple[str, ...] = ()
    mcp: tuple[str, ...] = ()
    python: str = ""
    fakes: dict[str, JsonObject] = field(default_factory=dict)
    attachments: tuple[Media, ...] = ()
    defaults: JsonObject = field(default_factory=dict)  # from the config files, which an agent's own settings beat
    system_file: str = ""
    project: Project = field(default_factory=Project.around)
    environment: Environment = field(default_factory=Environment)
    notes: tuple[str, ...] = ()
    bound: dict[str, str] = field(default_factory=dict)  # the values of --bind, as they were typed
    agrees: bool = False  # to whatever an opened session names, as with --yes
    executable_tools: tuple[str, ...] = ()  # those that a simulated call may run although they write

    def or_samples(self) -> Launch:
        return self if self.tools or self.mcp else replace(self, tools=sample_specs())

    def settings_over(self, settings: Settings) -> JsonObject:
        """Every setting, once the defaults and then the options are laid over these."""
        return layered(settings, self.defaults, self.settings)

    def check_allowed(self, settings: Settings) -> None:
        if "allowed" in self.defaults | self.settings and settings.allowed and not settings.mode.takes_names:
            names = ", ".join(settings.allowed)
            raise InputError(
                f"--allow {names} needs --mode ANY or VALIDATED: the server refuses names with {settings.mode}."
            )


def sample_specs() -> tuple[str, ...]:
    return tuple(str(bundled("sample_tools") / name) for name in SAMPLE_FILES)
