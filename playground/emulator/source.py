"""What decides a reply, once the gate has let the request through."""

from collections.abc import Callable
from typing import NamedTuple

from playground.core.kinds import Service
from playground.core.steps import Reply
from playground.dialects.dialect import Draft
from playground.dialects.requests import Request


class Asked(NamedTuple):
    sent: Request
    whole: Request  # with the history that the server has stored, if it goes on from one
    warn: Callable[[str], None]


class HttpFailure(NamedTuple):
    """An error of Gemini's that the source means to give."""

    status: int
    message: str = ""


class NoReplyError(Exception):
    """The source has no reply to this request. That counts as a refusal."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class ReplySource:
    name: str  # as a sentence names it
    label: str  # the x-playground header of its replies
    caution = ""  # what the user must know before a program relies on it
    backend = Service.OFFLINE
    takes_any_model = False
    signatures: tuple[str, ...] = ()  # those that its replies hold already
    has_approver = False  # set by a front end that holds each call for which `needs_approval` is true

    def needs_approval(self, tool_name: str) -> bool:
        """Return whether this source's calls to the tool must not reach a program without the user's approval."""
        return False

    def is_auxiliary(self, request: Request) -> bool:
        """Return whether this source answers `request` with a generic response, and not with one of its own."""
        return False

    def describe_unused(self) -> str:
        """Return an error message if generic responses displaced replies that the source then never served."""
        return ""

    async def reply_to(self, asked: Asked) -> Draft | HttpFailure | Reply:
        """A draft is given its ids, signature and usage afterwards. A reply goes out as it is."""
        raise NotImplementedError

    async def close(self) -> None:
        pass
