"""Each export format."""

from pathlib import Path

from playground.core.session import Node, Session
from playground.core.sources import Source, SourceKind
from playground.core.state import State
from playground.core.values import compact, pretty
from playground.core.wording import visible
from playground.dialects.requests import setup_of
from playground.errors import InputError
from playground.export import FORMATS, Export
from playground.export.curl import curl_script
from playground.export.output_kinds import FORMAT_KINDS, SAMPLE_COPY, TEST_RECORDING
from playground.export.trace import trace
from playground.host.files import read_text
from playground.host.outputs import DIGEST_PLACEHOLDER, Output, fill_in_digest, is_stream
from playground.host.project import Project
from playground.host.secrets import scrub
from playground.tools.mcp_secrets import hide_secrets
lazy from playground.export.imports import Imports
lazy from playground.export.notebook import notebook
lazy from playground.export.plan import make_plan
lazy from playground.export.program_test import program_test, run_to_test
lazy from playground.export.regression import regression_test
lazy from playground.export.reply_script import captured_steps, reply_script
lazy from playground.export.reports import report
lazy from playground.export.script import Script
lazy from playground.export.source import python_source

_SHORT_SCRIPT = 220  # in a longer one, each schema is put on a single line
_DIGEST_COMMENTS = frozendict(
    dict.fromkeys(("python", "pytest", "curl"), f"\n\n# {DIGEST_PLACEHOLDER}\n")
    | dict.fromkeys(("markdown", "html"), f"\n<!-- {DIGEST_PLACEHOLDER} -->\n")
)


def render(
    form: str, session: Session, path: list[Node], project: Project, target: Path | None = None, offline: bool = False
) -> Export:
    """`target` is the path that it will be written to. Without one, or for a stream, the export is self-contained."""
    if form not in FORMATS:
        raise InputError(f"{form!r} is not a format. They are: {', '.join(FORMATS)}.")
    if path and form != "json":
        path[-1].state.refuse_if_live("export more than the declarations (as json) of")
    for source in map(Source.parse, path[-1].state.sources if path else ()):
        if source.kind is SourceKind.MCP:
            hide_secrets(source.location)  # an earlier release saved them there, and from now on they are redacted
    companions: list[Output] = []
    if form == "json":
        state = path[-1].state if path else State()
        text = visible(pretty(setup_of(state.settings, state.tools).declarations)) + "\n"
    elif form == "otlp":
        text = visible(compact(trace(path))) + "\n"
    elif form == "curl":
        text = curl_script(path)
    elif form == "script":
        text = reply_script([*path, *captured_steps(session)])
    elif form in ("markdown", "html"):
        text = report(form, path)
    else:
        target_file = None if target and is_stream(target) else target
        text, companions = _render_code(form, session, path, project, target_file, offline)
    text = fill_in_digest(scrub(text) + _DIGEST_COMMENTS.get(form, ""))
    return Export(text, [Output(target, FORMAT_KINDS[form], text), *companions] if target else [])


def _render_code(
    form: str, session: Session, path: list[Node], project: Project, target: Path | None, offline: bool
) -> tuple[str, list[Output]]:
    imports = Imports(project, target.resolve().parent if target else Path.cwd().resolve(), may_copy=bool(target))
    if form == "pytest" and (run := run_to_test(session, path)):
        text, recordings = program_test(run, imports, target)
        return text, [Output(file, TEST_RECORDING, content) for file, content in recordings.items()]
    script, recordings = Script(make_plan(path), imports, may_stream=form == "python"), dict[Path, str]()
    if form == "pytest":
        text, recordings = regression_test(script, path, target)
    elif form == "notebook":
        text = notebook(script, offline)
    else:
        text = python_source("script.jinja", imports, p=script, form=form, offline=offline, dense=False)
        if text.count("\n") > _SHORT_SCRIPT:
            text = python_source("script.jinja", imports, p=script, form=form, offline=offline, dense=True)
    return text, [
        *(Output(file, TEST_RECORDING, content) for file, content in recordings.items()),
        *(Output(copy, SAMPLE_COPY, read_text(original)) for copy, original in imports.copies.items()),
    ]
