from datetime import datetime

import click

from playground.cli.output import as_json_option, notice, show, show_json
from playground.core.loop import Stop, next_action
from playground.core.values import JsonObject
from playground.core.wording import clip
from playground.errors import InputError
from playground.report.lines import table
from playground.store.session_files import Listed, list_sessions, open_session


@click.command("sessions")
@as_json_option
def command(as_json: bool) -> None:
    """List the saved sessions, the newest first. `playground open PATH` opens one."""
    listed = [*map(_described, list_sessions())]
    if as_json:
        show_json(listed)
    elif not listed:
        notice("No session has been saved yet. Start one with `playground`.")
    else:
        rows = (
            (
                (each["updated"][:16].replace("T", " "), "muted"),
                each["stop"] or "paused",
                clip(each["title"], 50),
                (each["path"], "muted"),
            )
            for each in listed
        )
        show(table(rows))


def _described(listed: Listed) -> JsonObject:
    stop: str | None
    try:
        action = next_action(open_session(listed.path).session.state)
        stop = action.reason if isinstance(action, Stop) else None
    except InputError as error:
        notice(str(error), "warn")
        stop = "error"
    updated = datetime.fromtimestamp(listed.modified).astimezone().isoformat(timespec="seconds")
    return {"path": str(listed.path), "title": listed.title, "updated": updated, "stop": stop}
