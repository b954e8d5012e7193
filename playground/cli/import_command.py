from pathlib import Path

import click

from playground.cli.output import as_json_option, notice, notices, show_json
from playground.cli.saving import close_saver, enable_save_fallback, require_saved
from playground.core.wording import count
from playground.errors import InputError
from playground.inputs.conversations import session_from
from playground.inputs.exchanges import import_file
from playground.inputs.live_recordings import LiveRecording
from playground.report.summary import summary
from playground.store.saver import Saver
from playground.store.session_files import is_session


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--save", type=click.Path(path_type=Path), help="The session file. One that exists gains branches.")
@click.option("--model", default="", metavar="ID", help="The model, for a request that does not name it.")
@as_json_option
def command(file: Path, save: Path | None, model: str, as_json: bool) -> None:
    """Turn FILE into a session, without its secrets.

    FILE is a request body with or without its response, a curl command, a HAR file, a VCR cassette, a history
    dumped from the SDK, a recorded conversation, or the frames of a Live session.
    """
    if is_session(file):
        raise InputError(f"{file} is a session already. Open it with `playground open`.")
    skipped: list[str] = []
    exchanges = import_file(file, model, skipped)
    saver = Saver.at(save)
    enable_save_fallback(saver)
    session = session_from(exchanges, saver.session)
    saver.flush()
    close_saver(saver)
    require_saved(saver)
    notices(skipped)
    live = sum(isinstance(each, LiveRecording) for each in exchanges)
    amounts = {"request": len(exchanges) - live, "Live session": live}
    imported = " and ".join(count(number, kind) for kind, number in amounts.items() if number)
    notice(f"Imported {imported}. Open with: playground open {saver.path}")
    if as_json:
        show_json(summary(session, saver.path, exchanges[-1].backend))
