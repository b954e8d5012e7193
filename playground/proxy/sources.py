"""Choosing where the emulator's replies come from. Each source is imported only if it is chosen."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from playground.core.kinds import Service
from playground.emulator.emulator import Emulator
from playground.emulator.source import ReplySource
from playground.errors import InputError
from playground.host.places import expand_path
lazy from playground.backends.local_source import LocalModel
lazy from playground.emulator.recording import Recording
lazy from playground.emulator.scripted import ScriptFile
lazy from playground.emulator.stand_in import StandIn
lazy from playground.proxy.resume import Resume
lazy from playground.store.session_files import open_session


def choose_source(
    offline: bool,
    script: Path | None,
    local: bool,
    replay: Path | None,
    model: str,
    tell: Callable[[Iterable[str]], object],
    execute_tool: Collection[str] = (),
) -> ReplySource | None:
    """Return the chosen source, or None. `tell` is given any notices about the recording's file.

    `execute_tool` names the tools whose simulated calls may reach the program without approval.
    """
    options = {"--offline": offline, "--script": script, "--local": local, "--replay": replay}
    if len(chosen := [name for name, value in options.items() if value]) > 1:
        raise InputError(f"{' and '.join(chosen)} each say where the replies come from. Choose one.")
    if model and not local:
        raise InputError("--model names a model in Ollama, so it needs --local. Otherwise the program names its model.")
    if script:
        return ScriptFile(expand_path(script))
    if replay:
        opened = open_session(expand_path(replay))
        tell(opened.notices)
        return Recording(opened.session, execute_tool)
    if local:
        return LocalModel(model)
    if offline:
        return StandIn(execute_tool)
    return None


def proxy_emulator(source: ReplySource | None, strict: bool, upstream: str) -> Emulator | None:
    """Return the proxy's emulator, or None if requests are forwarded. Only a replay may have `strict` false."""
    is_replay = source is not None and source.backend is Service.REPLAY
    if not (strict or is_replay):
        raise InputError("--no-strict requires --replay: no other source answers a request that Gemini would reject.")
    if source is None:
        return None
    if upstream and not is_replay:  # beside a replay, it is where a forked branch is sent
        raise InputError(f"{source.name} answers, so nothing is forwarded. Leave the upstream out.")
    return Emulator(source, strict)


def read_resume(file: Path, until: int | None, tell: Callable[[Iterable[str]], object]) -> Resume:
    opened = open_session(expand_path(file))
    tell(opened.notices)
    resume = Resume(opened.session, until)
    if resume.is_empty:
        raise InputError(f"{file} has no reply that could be replayed, so every request would be sent anew.")
    return resume
