"""Issuing thought signatures, and knowing one that comes back damaged."""

import base64
import hashlib
import os
from collections.abc import Iterable

from playground.core.signatures import decode_signature

# Each of ours holds its own checksum, so none has to be remembered, and one from an earlier run is known too. The
# marks put `+` and `/` in its base64, and its length gives it padding, as a real one has.
_OPENING = b"\x12\x5c" + b"\xff\xfb\xff\xbf" + b"playground"
_CLOSING = b"simulated sig"
_RANDOM, _CHECKSUM = 49, 16
_END = 24  # real signatures share their first few bytes, but not this many


def issue_signature() -> str:
    return base64.b64encode(_around(os.urandom(_RANDOM))).decode()


def _around(random: bytes) -> bytes:
    return _OPENING + random + hashlib.sha256(random).digest()[:_CHECKSUM] + _CLOSING


class IssuedSignatures:
    def __init__(self, recorded: Iterable[str] = ()) -> None:
        decoded = (decode_signature(each) or b"" for each in recorded)
        self._recorded = {data for data in decoded if len(data) > 2 * _END}
        self._ends = {end for data in self._recorded for end in (data[:_END], data[-_END:])}

    def is_damaged(self, data: bytes) -> bool:
        """Whether it is what is left of a signature that we issued."""
        if data in self._recorded or data == _around(data[len(_OPENING) :][:_RANDOM]):
            return False
        encoded_twice = data.isascii() and decode_signature(data.decode())
        return self._resembles_one(data) or bool(encoded_twice and self._resembles_one(encoded_twice))

    def _resembles_one(self, data: bytes) -> bool:
        is_ours = _OPENING in data or _CLOSING in data or (len(data) > 2 and _OPENING.startswith(data))
        return is_ours or data[:_END] in self._ends or data[-_END:] in self._ends
