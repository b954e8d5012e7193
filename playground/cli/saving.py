"""What a command without the TUI does when its session file cannot be written."""

from contextlib import suppress
from pathlib import Path

from playground.cli.output import notice, notices
from playground.errors import InputError
from playground.store.saver import Saver, new_path


def enable_save_fallback(saver: Saver) -> None:
    """Print the saver's notices, and move the session to the sessions directory if a write fails."""

    def handle_write_error() -> None:
        notice(saver.problem, "warn")
        if not _move_to_sessions_directory(saver):
            notice("The session is kept in memory. Saving is retried when the command ends.", "warn")

    saver.on_problem = handle_write_error
    notices(saver.notices)


def close_saver(saver: Saver) -> Path | None:
    """Retry a failed save, close `saver`, and return the path of the complete session, if there is one."""
    if saver.problem:
        _move_to_sessions_directory(saver)
    path = saver.path if saver.saved else None
    saver.close()
    return path


def require_saved(saver: Saver) -> None:
    if saver.problem:
        raise InputError(f"The session was not saved in full to {saver.path}. Give --save a path on a writable disk.")


def _move_to_sessions_directory(saver: Saver) -> bool:
    original, fallback_path = (saver.path, saver.problem), new_path()
    on_problem, saver.on_problem = saver.on_problem, lambda: None
    try:
        saver.move_to(fallback_path)
    except InputError, OSError:
        saver.path, saver.problem = original
        with suppress(OSError):  # a partial copy would use up the remaining disk space
            fallback_path.write_bytes(b"")  # the saver still has it open, so unlinking alone frees nothing
            fallback_path.unlink()
        return False
    finally:
        saver.on_problem = on_problem
    notice(f"It is being saved as {fallback_path} instead.", "warn")
    return True
