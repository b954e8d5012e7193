"""Writing a request that the doctor has repaired: as a new branch of its session, or as JSON."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from playground.core.session import Session
from playground.core.steps import Prompt
from playground.core.values import as_object, parse_json, pretty
from playground.core.wording import clip
from playground.dialects.capture import branch_with
from playground.dialects.requests import Request
from playground.doctor import examined
from playground.doctor.case import Case
from playground.errors import InputError
from playground.host.files import read_text
from playground.host.outputs import Output, OutputKind, write_outputs
from playground.host.secrets import scrub
from playground.store.format import Encoder, header_line
from playground.store.saver import Saver
from playground.store.session_files import is_session, open_session

_FIXED_REQUEST = OutputKind("fixed request")
_FIXED_SESSION = OutputKind("fixed session", is_private=True)


def write_fixed(
    file: Path | None, case: Case, request: Request, output: Path, branch: str, force: bool = False
) -> None:
    if file and is_session(file):
        opened = open_session(file)
        session = opened.session
        in_place = Saver.resume(opened) if output.exists() and output.samefile(opened.path) else None
        session.switch(branch or session.branch)
        if request.body != case.request.body:
            branch_with(session, examined(session.tip)[0], request, "fixed")
        if in_place:
            in_place.close()
        else:
            write_outputs([Output(output, _FIXED_SESSION, _serialize_session(session))], force)
            opened.project.record_as_home_of(output)
        return
    was_bare = False
    with suppress(InputError):
        was_bare = not file or case.request.dialect.history_key in as_object(parse_json(read_text(file)))
    wrapped = {"model": request.model, "backend": case.backend, "request": request.body}
    write_outputs([Output(output, _FIXED_REQUEST, pretty(request.body if was_bare else wrapped) + "\n")], force)


def _serialize_session(session: Session) -> str:
    title = next((node.step.text for node in session.nodes if isinstance(node.step, Prompt)), "")
    header = header_line(clip(scrub(title), 100), datetime.now().astimezone().isoformat(timespec="seconds"))
    encoder = Encoder()
    return "\n".join([header, *(line for change in session.changes for line in encoder.lines(change)), ""])
