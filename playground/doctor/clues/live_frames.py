"""The Live messages and the close reason in a text. It shows only a part, so what is absent proves nothing."""

import re
from collections.abc import Iterator

from playground.core.kinds import Sender
from playground.core.live import LiveSession, member
from playground.core.steps import Close, Connect, Frame
from playground.dialects.live_messages import request_for
from playground.doctor import diagnose
from playground.doctor.case import Case
from playground.doctor.cause import WARNING, Finding, FindingCode
from playground.doctor.causes import CAUSES
from playground.doctor.evidence import Clues
from playground.doctor.live import INPUT_DURING_CALL
from playground.doctor.live_closes import ABORTED
from playground.doctor.shown_values import Fields

_CLOSE = re.compile(
    r"(?i)(?:\bclosed?\b|code|error|status|(?:received|sent)(?= \d+ \())[^\n]{0,40}?\b(?P<code>100[78]|1011)\b"
    r"(?! ?(?:bytes|ms|tokens|samples|frames))"
    r"(?: ?\([a-z ]{1,40}\)| None\.)?[\s,.:;'\"-]*(?:(?:and |with )?reason\W{0,4})?(?P<reason>[^\n]{0,300})"
)
# Where a logger has wrapped a message in its own column: within a long word, or else at a space.
_WRAPPED = re.compile(r"(?<!\S)(\S{35,200}) {0,100}\n {20,100}|(?<! ) {0,100}\n {20,100}")
_REASON_BEFORE = re.compile(r"reason\W{1,4}([A-Z*][^\n]{10,200})")
_SAYS_INPUT = re.compile(r"realtime_?input|send_?realtime", re.IGNORECASE)
_INPUT_AFTER_CALL = re.compile(r"(?is)tool[ _]?call(?:(?!tool[ _]?response).){0,1000}?realtime_?input")
_FROM_THE_SERVER = ("toolCall", "toolCallCancellation", "serverContent", "setupComplete")


def findings_in_live(clues: Clues) -> list[Finding]:
    frames = [*clues.printed.frames, *clues.written.frames]
    close, close_line = _close_in(clues.log) if clues.is_live else (None, 0)
    if not (frames or close):
        return []
    live = LiveSession(Connect(), close=close)
    for frame in frames:
        sender = Sender.SERVER if any(member(frame, key) is not None for key in _FROM_THE_SERVER) else Sender.CLIENT
        live.add(Frame(sender, frame), {})
    last_call = max((each.line for each in frames if member(each, "toolCall")), default=0)
    if _SAYS_INPUT.search("\n".join(clues.log.split("\n")[last_call:close_line])):  # a library's own log of it
        live.note_input()
    findings = diagnose(Case(request_for(live.setup), live=live))
    kept = [_placed(each, frames, close_line) for each in findings if _is_supported(each, live, clues)]
    return [*_unseen_input(live, clues, close_line, kept), *kept]


def _close_in(log: str) -> tuple[Close | None, int]:
    lines, log = log, _WRAPPED.sub(lambda wrap: wrap[1] or " ", log)
    for match in [*_CLOSE.finditer(log)][-1:]:
        near = _REASON_BEFORE.search(log, max(match.start() - 400, 0), match.end() + 400)
        reason = match["reason"] if len(match["reason"]) > 12 or not near else near[1]
        reason = reason.partition("; then sent")[0].replace('\\"', '"').strip(" '\",}")
        return Close(Sender.SERVER, int(match["code"]), reason), lines.count("\n", 0, lines.rfind(match["code"])) + 1
    return None, 0


def _is_supported(finding: Finding, live: LiveSession, clues: Clues) -> bool:
    if finding.where == "/setup" or (finding.cause == "tools-not-sent" and not member(live.setup, "tools")):
        return False
    if finding.code is FindingCode.RESULT_WITHOUT_CALL:
        return bool(live.calls) and not clues.written.frames
    return finding.cause not in ("undeclared-function-called", "not-checked")


def _placed(finding: Finding, frames: list[Fields], close_line: int) -> Finding:
    kind = finding.where.replace("/request", "/setup").split("/")[1:2]
    line = next((each.line for each in frames if kind and member(each, kind[0]) is not None), close_line)
    return finding._replace(where="", line=line)


def _unseen_input(live: LiveSession, clues: Clues, line: int, found: list[Finding]) -> Iterator[Finding]:
    follows_input = any(each.reason == "other" for each in found) and _INPUT_AFTER_CALL.search(clues.log)
    is_aborted = follows_input or (live.close and re.search(ABORTED, live.close.reason, re.IGNORECASE))
    is_of_a_call = any(each.waits for each in live.calls) or (
        not live.calls and re.search(r"(?i)tool|function", clues.text)
    )
    if live.close and is_aborted and is_of_a_call and all(each.cause != INPUT_DURING_CALL for each in found):
        message = (
            f"The server closed with {live.close.code} around a tool call. The likeliest cause is audio or other input "
            "that is sent while the call waits, though this text does not prove it."
        )
        yield Finding(WARNING, "", message, CAUSES[INPUT_DURING_CALL].fix, cause=INPUT_DURING_CALL, line=line)
