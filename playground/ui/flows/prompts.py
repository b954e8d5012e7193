"""What Enter does in the prompt, and attaching files to it."""

from collections.abc import Awaitable

from playground.core.controller_status import DefaultOperation, Operation
from playground.core.steps import Media
from playground.errors import InputError
from playground.host.files import read_attachment
from playground.host.places import expand_path
from playground.ui.dialogs.form import ask
from playground.ui.flows import calls, loop
from playground.ui.panes.prompt_box import Suggestion
from playground.ui.window import Window


def submit_input(app: Window, text: str, suggestion: Suggestion | None) -> Awaitable[None] | None:
    """`suggestion` is what the box showed for Enter alone, if the user can have seen it."""
    status = app.status
    pending_calls = status.controller.pending_calls
    if text and pending_calls:
        loop.follow_progress(app, app.engine.controller.reject_pending_calls(text))
    elif text or (app.attachments and not pending_calls) or not status.controller.default_operation:
        _submit_prompt(app, text)
    elif suggestion and suggestion.tip is status.tip and not status.busy:
        return _run_default_operation(app, suggestion.default)
    return None


def _run_default_operation(app: Window, default: DefaultOperation) -> Awaitable[None] | None:
    match default.operation:
        case Operation.FAKE_RESULT:
            return calls.fake_result(app, default.call)
        case Operation.APPROVE_CALL:
            calls.approve_call(app, default.call)
        case Operation.RESOLVE_STOP_RULE:
            loop.request_final_answer(app)
        case Operation.RELEASE:
            loop.resume(app)
        case _:
            loop.step(app)
    return None


def _submit_prompt(app: Window, text: str) -> None:
    """Submit `text` with the attachments. It returns to the box unless the controller accepts it."""
    is_recorded = False

    def mark_recorded() -> None:
        nonlocal is_recorded
        is_recorded, app.attachments = True, ()

    def restore_text() -> None:
        if not is_recorded:
            app.prompt.restore(text)

    try:
        continuation = app.engine.controller.submit_prompt(text, app.attachments, mark_recorded)
    except InputError:
        restore_text()
        raise
    if continuation is None:
        return

    async def send_prompt() -> None:
        try:
            await continuation()
        except InputError:
            restore_text()
            raise

    app.timeline.go_to_end()
    app.start_job(send_prompt, on_abort=restore_text)


async def attach_file(app: Window) -> None:
    def read(name: str) -> tuple[Media, ...]:
        return (*app.attachments, read_attachment(expand_path(name))) if name else ()

    note = "An image or a PDF, for the next prompt. Leave it empty to attach nothing."
    if (attached := await ask(app, "Attach", read, note=note)) is not None:
        app.attachments = attached
        app.go_to(app.prompt)
        app.redraw()
