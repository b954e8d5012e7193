"""The exceptions that playground raises on purpose. Code branches on their types, and never on their messages."""

from typing import Any, ClassVar


class PlaygroundError(Exception):
    """The base class. The message names the cause and the fix, and `code` is stable across releases."""

    code: ClassVar[str] = "error"

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle without `__init__`, whose parameters differ from `args` in some subclasses."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class InputError(PlaygroundError):
    """Something that the user supplied cannot be used."""

    code = "invalid-input"


class TooLargeError(InputError):
    """The input exceeds a limit on size or nesting."""

    code = "too-large"


class JsonSyntaxError(InputError):
    """Text is not valid JSON at `position`, such as "line 1, column 2"."""

    code = "invalid-json"

    def __init__(self, position: str, problem: str) -> None:
        super().__init__(f"not valid JSON at {position}: {problem}")
        self.position = position


class FieldError(InputError):
    """The member `key` of an object is unknown, or its value has the wrong type."""

    code = "invalid-field"

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class InvalidCaptureError(InputError):
    """The input is certainly captured traffic, and cannot be read. It must not be taken for a log instead."""

    code = "invalid-capture"


class UnknownFormatError(InputError):
    """The input is in none of the `formats` that were expected."""

    code = "unknown-format"

    def __init__(self, problem: str, formats: str) -> None:
        super().__init__(f"{problem}. {formats}")
        self.problem = problem


class DeclinedError(InputError):
    """The user was asked for consent, and did not give it."""

    code = "declined"


class OutOfTurnError(InputError):
    """The session is not in a state that allows this operation."""

    code = "out-of-turn"
