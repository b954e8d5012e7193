"""What the engine asks of the screen, a command or the Python API while it works."""

from collections.abc import Iterable, Sequence

from playground.core.reading import Call
from playground.errors import DeclinedError
from playground.probe.job import Job
lazy from playground.proxy.server import Proxy


class FrontEnd:
    """By default it shows nothing, and agrees to no unknown code. A front end overrides what it can show."""

    def on_activity(self) -> None:
        """More of a reply or of the program's output has arrived, or a wait has begun."""

    def warn(self, notes: Iterable[str]) -> None:
        """Show notes that need no answer."""

    def on_withheld_call(self, call: Call) -> None:
        """Tell the user that a simulated call was not run because its tool may write, and how to allow it."""

    def notify(self, message: str) -> None:
        """Show an informational `message` about the operation that the user has just requested."""

    def get_key(self, action_id: str) -> str:
        """Return how a message names the action `action_id`: by its key, in a front end that has keys."""
        return action_id

    def on_breakpoint(self, breakpoint_text: str) -> None:
        """`SessionController.resume` has paused at this breakpoint."""

    def on_restart(self) -> None:
        """The prompt is on a new branch, and is about to be sent again."""

    def on_program_restart(self) -> None:
        """The program has been stopped, and is about to start again."""

    def on_program_exit(self, exit_status: int, refusal_count: int, error_message: str) -> None:
        """The program has exited by itself. `refusal_count` is the number of requests that the emulator rejected."""

    def start_proxy(self, proxy: Proxy) -> None:
        """Start `proxy`. A front end that shows its traffic subscribes to it first."""
        proxy.start()

    async def choose[Value](self, title: str, options: Sequence[tuple[Value, str]], note: str) -> Value | None:
        """Return the value of the option that the user selects, or None if they cancel."""
        return None

    async def may_run(self, sources: list[str]) -> bool:
        """Whether to run code that a session names, and that the user has never named."""
        return False

    async def supplies(self, name: str, reason: str) -> bool:
        """Whether the value that a call lacked has now been bound. If so, the call runs again."""
        return False

    async def confirm_import(self, warning: str) -> None:
        """Raise `DeclinedError` unless the unknown code that a suite names may be imported."""
        raise DeclinedError(warning)

    async def confirm_requests(self, title: str, notice: str) -> None:
        """Raise `DeclinedError` unless the requests that the notice describes may be sent."""

    async def watch[Report](self, job: Job[Report]) -> Report | None:
        """Run the job and show its progress. Returns None if the user stopped it."""
        return await job.run()
