"""The exported test of a session, and the recordings that it compares today's code with."""

import os
from pathlib import Path

from playground.core.kinds import Origin, Service
from playground.core.literals import Name
from playground.core.session import Node, Session
from playground.core.sources import list_readable_sources
from playground.core.steps import Reply
from playground.core.values import JsonObject, pretty
from playground.core.wording import visible
from playground.export.recording import encode_recording
from playground.export.script import VERTEX_PROJECT_PATH, Script
from playground.export.source import python_source
from playground.host.trust import Trust
from playground.worker.bound_forms import IDEMPOTENCY_KEY


def regression_test(script: Script, path: list[Node], target: Path | None) -> tuple[str, dict[Path, str]]:
    """Return the test, and the files beside it. With no `target`, the test holds their data itself."""
    final, imports = script.plan.final, script.imports
    calls, sources = _list_calls(script), list_readable_sources(final)
    called_names = {call["name"] for call in calls}
    has_turns = any(turn.reply.origin is Origin.SERVER for turn in script.plan.turns)
    session = Session()
    session.extend(node.step for node in path)
    session_lines = encode_recording(session)
    calls_file = target.with_suffix(".recording.json") if target and calls else None
    session_file = target.with_suffix(".recording.jsonl") if target and (sources or has_turns) else None
    text = python_source(
        "test.jinja",
        imports,
        p=script,
        form="pytest",
        tools={name: Name(binding.call) for name, binding in script.bound.items() if name in called_names},
        calls=calls,
        calls_file=calls_file.name if calls_file else "",
        skips_every_call=bool(calls) and all(call["needs_writes"] for call in calls),
        has_sources=bool(sources),
        unchecked_tools=[tool.name for tool in final.enabled_tools.values() if tool.source not in sources],
        has_turns=has_turns,
        live_options=_build_live_options(script.plan.last_reply),
        directory=Path(os.path.relpath(imports.project.root, imports.folder)).as_posix(),
        session_file=session_file.name if session_file else "",
        session_lines=session_lines,
    )
    files = {calls_file: visible(pretty({"calls": calls})), session_file: "\n".join(session_lines)}
    return text, {file: content + "\n" for file, content in files.items() if file}


def _list_calls(script: Script) -> list[JsonObject]:
    calls, has_written = [], False
    for call in (call for call in script.plan.calls if call.has_run):
        name, result = call.name, call.state.unedited_result
        writes = not script.plan.get_tool(name).read_only
        if result and (bound := script.bound.get(name)):
            is_independent = bool(bound.definitions) and bound.definitions[0].is_self_contained
            needs_writes = writes or (has_written and not is_independent)
            args = (call.state.args or {}) | ({IDEMPOTENCY_KEY: key} if (key := call.state.idempotency_key) else {})
            calls.append({"name": name, "args": args, "result": result.response, "needs_writes": needs_writes})
        has_written = has_written or writes
    return calls


def _build_live_options(reply: Reply | None) -> list[str]:
    """Return the options with which `playground replay` asks the backend that gave `reply`."""
    options = ["--live", "--ignore-arguments"]
    if reply and reply.backend is Service.LOCAL:
        return [*options, "--local"]
    if reply and reply.backend is Service.VERTEX:
        match = VERTEX_PROJECT_PATH.search(reply.path)
        options += ["--vertex", f"--project={match[1]}", f"--location={match[2]}"] if match else ["--vertex"]
    # A session from someone else must not choose where the key goes.
    if reply and reply.base_url and Trust().allows(reply.base_url):
        options.append(f"--base-url={reply.base_url}")
    return options
