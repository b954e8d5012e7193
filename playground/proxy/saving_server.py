"""The emulator over HTTP, keeping a session of what it serves."""

from playground.core.session import Session
from playground.core.steps import Reply
from playground.dialects.requests import Request
from playground.emulator.emulator import Emulator
from playground.inputs.conversations import Conversations
from playground.proxy.emulator_server import EmulatorServer
from playground.proxy.incoming import Incoming
from playground.proxy.program import Program
from playground.proxy.run_log import RunLog
from playground.proxy.unrecorded import UnrecordedRequests


class SavingServer(EmulatorServer):
    def __init__(self, emulator: Emulator, port: int, session: Session) -> None:
        super().__init__(emulator, port)
        self._conversations, self._log = Conversations(session), RunLog(session)
        self._unrecorded = UnrecordedRequests(self._conversations)

    def set_program(self, command: tuple[str, ...]) -> None:
        self.program = Program(command, self.variables.for_a_program, self._log) if command else None
        if self.program:
            self.program.on_stop = self.cancel_requests

    def note_unrecorded_request(self, text: str) -> None:
        self._unrecorded.add_note(text, self._log)
        self.on_notice(text)

    async def reply_to(self, incoming: Incoming, request: Request) -> Reply | None:
        place = self._conversations.add_request(request, self._log.asked)
        self._log.waits(place.branch, request, request)
        if reply := await super().reply_to(incoming, request):
            self._conversations.add_reply(place, reply)
            self._log.delivered(place.branch)
        return reply
