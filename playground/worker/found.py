"""What the worker finds in a user's object, and the stand-in for what only their program can supply."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import traceback
from typing import Any, Callable, NamedTuple, NoReturn

from .mappings import DICT_TYPES


class Supplied(NamedTuple):
    """A value from `--bind`."""

    value: Any
    texts: dict[str, str]  # the names and values, as they were typed, that it was made from
    recipe: dict[str, Any]  # how an export would write it; docs/session-format.md gives the keys


@dataclasses.dataclass
class Found:
    """One tool."""

    name: str
    declaration: dict[str, Any]
    run: Callable[[dict[str, Any]], Any] | None = None  # None for a declaration with no code
    function: Any = None  # the user's own function behind it, if there is one
    read_only: bool = False
    takes_key: bool = False  # the app adds an idempotency key to its arguments
    raw_docstring: bool = False  # the description is a whole docstring, which the app takes apart
    written: dict[str, Any] | None = None  # its JSON Schema before an adapter converted it for Gemini
    # How an export calls it: in a framework's way, on that framework's object. Without them it calls `function`.
    framework: str = ""
    target: Any = None
    deps: Any = None  # the class from which its context was made
    needs_its_graph: bool = False  # then an export cannot call it
    # By the parameter that gets it, or by a name in angle brackets for what the framework hands over.
    supplied: dict[str, Supplied] = dataclasses.field(default_factory=dict)


class Difference(NamedTuple):
    """A way in which what was loaded is not what the program would send or do."""

    text: str
    setting: str = ""  # ours that settles it, if the user gives that
    members: tuple[str, ...] = ()  # other objects that could be named in its place, such as `agent.sub_agents.0`
    value: str = ""  # of `setting`, if the program's own is known
    needs_state: bool = False  # the program fails without the state that its own code supplies


class OtherAgent(NamedTuple):
    """A sub-agent, a handoff's target or a second request, whose tools are sent in a request of their own."""

    name: str
    value: Any = None  # an object that an adapter reads, or its `Findings`
    unread_reason: str = ""  # in place of `value`


class UnreadCode(NamedTuple):
    """A part of a module whose tools could not be loaded."""

    description: str  # a clause that completes "Some tools may not have been checked: "
    file: str
    line: int


@dataclasses.dataclass
class Findings:
    """Everything that one object gives. `settings` are in the form of the SDK's GenerateContentConfig."""

    tools: list[Found] = dataclasses.field(default_factory=list)
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    differences: list[Difference] = dataclasses.field(default_factory=list)
    instructions: str = ""  # what an MCP server asks its host to tell the model
    # 2 if the module passes the tools to a model, 1 if it only lists them or picks them at run time, and otherwise 0.
    certainty: int = 2
    agent: Any = None  # the framework's object that was read
    other_agents: list[OtherAgent] = dataclasses.field(default_factory=list)
    unread_code: list[UnreadCode] = dataclasses.field(default_factory=list)

    @property
    def has_tools(self) -> bool:
        return bool(self.tools or self.settings.get("builtins"))

    def add(self, other: Findings) -> None:
        names = {tool.name for tool in self.tools}
        self.tools += [tool for tool in other.tools if tool.name not in names]
        self.settings = {**other.settings, **self.settings}
        self.notes += other.notes
        self.differences += other.differences
        self.other_agents += other.other_agents
        self.unread_code += other.unread_code
        self.instructions = self.instructions or other.instructions

    def differs(self, text: str, setting: str = "", members: tuple[str, ...] = ()) -> None:
        self.differences.append(Difference(text, setting, members))

    def not_run(self, kind: str, names: list[str]) -> None:
        if names:
            self.differs(f"its {kind} do not run here ({', '.join(dict.fromkeys(names))})")

    def inside(self, holder: str) -> Findings:
        """With each member's path counted from the object that holds this one."""
        self.differences = [
            each._replace(members=tuple(f"{holder}.{member}" for member in each.members)) for each in self.differences
        ]
        return self


class Unusable(Exception):
    """The user named something that holds no tools. The message says what to name instead."""


class WrongValue(Exception):
    """A value from `--bind` cannot be used. The load ends there, since no other object would do better."""


class Wrote(NamedTuple):
    """A tool's result, with what it wrote into its framework's state."""

    value: Any
    state: dict[str, Any]


class InvalidArguments(Exception):
    pass


class NeedsProgram(BaseException):
    """A call needs something that only the user's running program has.

    It is no Exception, so that neither a framework nor the tool's own `except Exception` hides it.
    """

    def __init__(self, reason: str, lacks: str = "") -> None:
        super().__init__(reason)
        self.lacks = lacks  # the name under which `--bind` would supply it

    def with_advice(self) -> str:
        return f"{self}. Give it with --bind {self.lacks}=VALUE" if self.lacks else str(self)


class Missing:
    """Stands for a value such as `ctx.deps`. A tool that never touches it runs as usual."""

    def __init__(self, what: str, name: str) -> None:
        self._what, self._name = what, name

    def _refuse(self, *_: object) -> NoReturn:
        raise NeedsProgram(f"it uses {self._what}, which only your program can supply", self._name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # libraries probe for their own private hooks
            raise AttributeError(name)
        self._refuse()

    __getitem__ = __setitem__ = __iter__ = __len__ = __contains__ = __call__ = __enter__ = _refuse
    __str__ = __format__ = __int__ = __float__ = __index__ = __add__ = __radd__ = __mul__ = __rmul__ = _refuse
    __eq__ = __lt__ = __gt__ = _refuse
    __hash__ = object.__hash__


def cannot_run(reason: str, lacks: str = "") -> Callable[[dict[str, Any]], NoReturn]:
    def refuse(args: dict[str, Any]) -> NoReturn:
        raise NeedsProgram(reason, lacks)

    return refuse


RUNS_AN_AGENT = "it runs another agent, whose requests you would not see here"


def called_through(
    framework: str, target: Any, tool: Found, deps: Any = None, supplied: dict[str, Supplied | None] | None = None
) -> Found:
    given = {slot: each for slot, each in (supplied or {}).items() if each}
    return dataclasses.replace(tool, framework=framework, target=target, deps=deps, supplied=given)


def declare(name: str, description: str | None, schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "description": description or "", "parametersJsonSchema": schema}


def calling_config(choice: Any) -> dict[str, Any]:
    """Gemini's toolConfig for a `tool_choice`, as LangChain and OpenAI's clients take it."""
    if isinstance(choice, DICT_TYPES):
        choice = choice.get("function", choice).get("name", "any")
    modes = {"auto": "AUTO", "none": "NONE", "any": "ANY", "required": "ANY", "true": "ANY", "validated": "VALIDATED"}
    mode = modes.get(str(choice).lower())
    names = [] if mode else choice if isinstance(choice, list) else [choice]
    return {"functionCallingConfig": {"mode": mode or "ANY", "allowedFunctionNames": names}}


def refusal_note(framework: str, name: str, error: Exception) -> str:
    """For a tool that we can declare although its framework cannot."""
    cause = " ".join(str(error.__cause__ or error.__context__ or error).split()).partition(" For further information")[
        0
    ]
    return f"{framework} itself cannot declare {name}, so your program would fail: {cause[:300]}"


def is_a(value: Any, package: str, *class_names: str) -> bool:
    """isinstance by name, so that no framework is imported only to ask."""
    return derives_from(type(value), package, *class_names)


def derives_from(kind: Any, package: str, *class_names: str) -> bool:
    return any(
        base.__name__ in class_names and f"{base.__module__}.".startswith(f"{package}.")
        for base in getattr(kind, "__mro__", ())
    )


def plain_function(value: Any) -> Any:
    """The function beneath decorators, partials and binding, or None if there is none."""
    try:
        while isinstance(value, functools.partial) or inspect.ismethod(value):
            value = value.func if isinstance(value, functools.partial) else value.__func__
        value = inspect.unwrap(value) if callable(value) else None
    except Exception:  # noqa: BLE001 - a lazy proxy may raise anything when it is looked at
        return None
    return value if inspect.isfunction(value) else None


def mentions(function: Any, name: str) -> bool:
    """Whether the function's own code uses a global or an attribute of this name."""
    plain = plain_function(function)
    return plain is not None and name in plain.__code__.co_names


def raised_in(error: BaseException) -> str:
    """The name of the module."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return str(frame.f_globals.get("__name__"))


def closed_over(function: Any) -> dict[str, Any]:
    """The variables of a closure. Several frameworks keep the user's function nowhere else."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            variables[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    return variables
