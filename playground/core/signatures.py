"""Thought signatures. They are compared as bytes, because the SDK respells their base64."""

import binascii

from playground.core.values import sha256_hex
from playground.core.wording import size

PLACEHOLDER = "skip_thought_signature_validator"
DEVELOPER_PLACEHOLDER = "context_engineering_is_the_way_to_go"


def decode_signature(signature: str) -> bytes | None:
    """The bytes, from either base64 alphabet, padded or not. None if it is not base64."""
    text = signature.rstrip("=").replace("-", "+").replace("_", "/")
    try:
        return binascii.a2b_base64(text + "=" * (-len(text) % 4), strict_mode=True)
    except ValueError:
        return None


def same_signature(first: str, second: str) -> bool:
    return first == second or (decode_signature(first) or first) == (decode_signature(second) or second)


def placeholder_in(signature: str) -> str:
    """Which documented dummy this is, in either of its wire forms, else nothing."""
    if len(signature) > 2 * len(DEVELOPER_PLACEHOLDER):
        return ""
    decoded = decode_signature(signature)
    dummies = (PLACEHOLDER, DEVELOPER_PLACEHOLDER)
    return next((text for text in dummies if signature == text or decoded == text.encode()), "")


def is_redacted(signature: str) -> bool:
    """Whether it is a mark that someone left in a signature's place, such as <REDACTED> or signature_REDACTED_3."""
    return len(signature) < 60 and "redacted" in signature.lower()


def describe_signature(signature: str) -> str:
    if placeholder_in(signature):
        return "placeholder"
    data = decode_signature(signature) or signature.encode(errors="replace")
    digest = sha256_hex(data)
    return f"{digest[:4]}…{digest[-2:]} · {size(len(data))}"
