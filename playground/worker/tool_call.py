"""Calling one tool. Whatever it does becomes an answer."""

from __future__ import annotations

import inspect
import traceback
from typing import Any

from .coroutines import wait_for
from .found import Found, InvalidArguments, NeedsProgram, Wrote, is_a
from .mcp_results import Answer
from .project_modules import is_project_file
from .results import to_json

MAX_TEXT = 20_000


def call(tool: Found, args: dict[str, Any]) -> dict[str, Any]:
    assert tool.run
    try:
        value = tool.run(args)
        if inspect.isawaitable(value):
            value = wait_for(value)
        if isinstance(value, Wrote):
            return {**_converted(value.value), "state": value.state}
        return value if isinstance(value, Answer) else _converted(value)
    except InvalidArguments as error:
        return {"origin": "invalid", "error": f"Invalid arguments for {tool.name}: {error}"}
    except NeedsProgram as error:
        binding = f"Fake its result, or supply that with --bind {error.lacks}=VALUE"
        advice = binding if error.lacks else "Fake its result instead"
        reason = f"{tool.name} cannot run here: {error}"
        missing_binding = [error.lacks, reason] if error.lacks else None
        return {"origin": "needs-program", "error": f"{reason}. {advice}.", "missing_binding": missing_binding}
    except SystemExit as error:
        return {"origin": "exited", "error": f"The tool called sys.exit({error.code!r})."}
    except KeyboardInterrupt:  # only a tool that runs in the caller's own process can get one
        raise
    except BaseException as error:  # noqa: BLE001
        if is_a(error, "bdb", "BdbQuit"):
            return {
                "origin": "cancelled",
                "error": "The call was ended in the debugger. It may have taken effect in part.",
            }
        said = f"{type(error).__name__}: {_said(error)}"[:MAX_TEXT]
        return {"origin": "raised", "error": said, "trace": _trace(error)}


def _said(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:  # noqa: BLE001 - its __str__ is the user's code too
        return "(its message could not be made)"


def _converted(value: Any) -> dict[str, Any]:
    media: list[dict[str, str]] = []
    try:
        return {"origin": "ran", "value": to_json(value, media), "media": media}
    except Exception as error:  # noqa: BLE001
        return {"origin": "not-json", "error": f"The tool's result is not JSON: {_said(error)}."}


def _trace(error: BaseException) -> str:
    """From the user's first frame on, without ours and the framework's above it."""
    frames = error.__traceback__
    while frames and frames.tb_next and not is_project_file(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))[-MAX_TEXT:]
