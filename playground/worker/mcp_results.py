"""An MCP tool's result, in the form in which the worker answers."""

from __future__ import annotations

import json
from typing import Any

_MEDIA = ("image/png", "image/jpeg", "image/webp", "application/pdf")


class Answer(dict[str, Any]):
    """A whole answer, as opposed to a tool's return value that still has to become one."""


def answer_of(result: dict[str, Any]) -> Answer:
    texts, media = [], []
    for block in result.get("content", []):
        inner = block.get("resource", block)
        data = inner.get("data") or inner.get("blob")
        if data and inner.get("mimeType") in _MEDIA:
            media.append({"mime_type": inner["mimeType"], "data": data})
            texts.append(f"attachment {len(media)} ({inner['mimeType']})")
        elif data:
            texts.append(f"({inner.get('mimeType')} content, which Gemini does not take in a result)")
        else:
            texts.append(inner["text"] if "text" in inner else json.dumps(block, ensure_ascii=False))
    if result.get("isError"):
        return Answer(origin="raised", error="\n".join(texts) or "The tool reported an error.")
    return Answer(origin="ran", value=result.get("structuredContent", "\n".join(texts)), media=media)
