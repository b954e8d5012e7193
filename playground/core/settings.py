"""Everything that can change at a pause, apart from the tools."""

from copy import replace

from msgspec import field

from playground.apis import APIS, DEFAULT_API
from playground.core.breakpoints import parse_breakpoint
from playground.core.kinds import Mode, Oversize
from playground.core.models import DEFAULT_MODEL
from playground.core.phases import check_form
from playground.core.records import Record, decode_fields, get_values
from playground.core.values import JsonObject
from playground.core.wording import names
from playground.errors import InputError

BUILTINS = ("google_search", "google_maps", "url_context", "code_execution")
THINKING_LEVELS = ("minimal", "low", "medium", "high", "xhigh")

_RANGES = {"temperature": (0, 2), "seed": (-(2**31), 2**31 - 1)}

TERMINATION_RULE = (
    "Stop calling tools as soon as you can answer. Never repeat a call with the same arguments. "
    "If two calls in a row bring nothing new, answer with what you have and say what is missing."
)


class Settings(Record, frozen=True):
    # A number is `int | float`, so that an integer is sent and shown as it was written.
    model: str = field(name="model", default=DEFAULT_MODEL)
    api: str = field(name="api", default=DEFAULT_API)
    mode: Mode = field(name="mode", default=Mode.AUTO)
    allowed: tuple[str, ...] = field(name="allowed", default=())
    once: bool = field(name="once", default=False)  # mode and names hold for one reply, then AUTO
    phases: JsonObject = field(name="phases", default_factory=dict)  # the names of each phase's tools
    phase: str = field(name="phase", default="")  # the active one, unless that is the first
    system: str = field(name="system", default="")
    thinking: str = field(name="thinking", default="")  # a level, a number of tokens, or the model's default
    thoughts: bool = field(name="thoughts", default=True)
    max_output: int = field(name="max_output", default=0)
    temperature: int | float | None = field(name="temperature", default=None)
    seed: int | None = field(name="seed", default=None)
    # Any other fields of the request, by their dotted paths.
    extra: JsonObject = field(name="extra", default_factory=dict)
    # Off, requests keep the recorded tools and instruction.
    follow_source: bool = field(name="follow_source", default=True)
    stream: bool = field(name="stream", default=True)
    stream_args: bool = field(name="stream_args", default=False)
    stateful: bool = field(name="stateful", default=False)
    local: bool = field(name="local", default=False)  # the server is Ollama, which ignores the mode
    builtins: tuple[str, ...] = field(name="builtins", default=())
    # Stop rules. Zero switches one off.
    stop_on_answer: bool = field(name="stop_on_answer", default=True)
    max_turns: int = field(name="max_turns", default=8)
    max_repeats: int = field(name="max_repeats", default=3)
    max_cycles: int = field(name="max_cycles", default=3)
    max_stalls: int = field(name="max_stalls", default=3)
    heed_sufficient: bool = field(name="heed_sufficient", default=True)
    max_result_kb: int = field(name="max_result_kb", default=20)
    oversize: Oversize = field(name="oversize", default=Oversize.WARN)
    tool_timeout: int | float = field(name="tool_timeout", default=30.0)
    request_timeout: int | float = field(name="request_timeout", default=120.0)
    retries: int = field(name="retries", default=3)
    breakpoints: tuple[str, ...] = field(name="breakpoints", default=())

    @property
    def active_phase(self) -> str:
        return self.phase or next(iter(self.phases), "")

    @property
    def phase_tools(self) -> list[str] | None:
        """None if there are no phases."""
        return self.phases.get(self.active_phase)

    def as_changes(self) -> JsonObject:
        return get_values(self)

    def changed(self, changes: JsonObject) -> Settings:
        """These settings with the changes made, or an error that names the wrong one."""
        if isinstance(changes.get("mode"), str):
            changes = changes | {"mode": changes["mode"].upper()}
        settings = replace(self, **decode_fields(Settings, changes))
        if "phase" not in changes and settings.phase not in settings.phases:
            settings = replace(settings, phase="")
        settings._check()
        return settings

    def differences(self, changes: JsonObject) -> JsonObject:
        """The part of `changes` that would change anything."""
        before, after = self.as_changes(), self.changed(changes).as_changes()
        return {key: after[key] for key in changes if after[key] != before[key]}

    def _check(self) -> None:
        choices = [("api", self.api, APIS)]
        choices += [("a built-in tool", name, BUILTINS) for name in self.builtins]
        check_form(self.phases)
        if self.phase and self.phase not in self.phases:
            raise InputError(f"there is no phase {self.phase}. The phases are: {names(self.phases)}.")
        for name, value, known in choices:
            if value not in known:
                raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}")
        if not self.model.strip():
            raise InputError("model must not be empty")
        if self.thinking and self.thinking not in THINKING_LEVELS and thinking_budget(self.thinking) is None:
            raise InputError(f"thinking must be {', '.join(THINKING_LEVELS)} or a number of tokens")
        for name, number in self.as_changes().items():
            low, high = _RANGES.get(name, (0, 10**9))
            if isinstance(number, int | float) and not low <= number <= high:
                raise InputError(f"{name} must be between {low:,} and {high:,}")
        if not (self.tool_timeout and self.request_timeout):
            raise InputError("a timeout must be more than 0 seconds")
        for text in self.breakpoints:
            parse_breakpoint(text)


def thinking_budget(thinking: str) -> int | None:
    digits = thinking.removeprefix("-")
    return int(thinking) if digits.isascii() and digits.isdigit() and len(digits) < 10 else None


def flattened(settings: Settings | JsonObject) -> JsonObject:
    """With each extra field as a setting of its own, so that two sets of them can be merged."""
    values = settings.as_changes() if isinstance(settings, Settings) else dict(settings)
    extra = values.pop("extra", {})
    return values | {f"extra.{path}": value for path, value in extra.items()}


def layered(*layers: Settings | JsonObject) -> JsonObject:
    """Merge settings, each layer winning over those before it."""
    return unflattened({key: value for layer in layers for key, value in flattened(layer).items()})


def unflattened(values: JsonObject) -> JsonObject:
    extra = {key.removeprefix("extra."): value for key, value in values.items() if key.startswith("extra.")}
    return {key: value for key, value in values.items() if not key.startswith("extra.")} | {"extra": extra}
