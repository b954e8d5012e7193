"""A tool's return value as JSON. Exported scripts carry these functions too."""

from __future__ import annotations

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import uuid
from typing import Any


def to_json(value: Any, media: list[dict[str, str]] | None = None) -> Any:
    """Dates, dataclasses and models become JSON. The bytes of an image or a PDF move to `media`."""

    def plain(item: Any) -> Any:
        if hasattr(item, "model_dump"):
            return item.model_dump(mode="json")
        if dataclasses.is_dataclass(item):
            return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
        if isinstance(item, (datetime.date, datetime.time)):
            return item.isoformat()
        if isinstance(item, (decimal.Decimal, uuid.UUID, pathlib.PurePath, datetime.timedelta)):
            return str(item)
        if isinstance(item, (set, frozenset)):
            return sorted(item, key=repr)
        if isinstance(item, enum.Enum):
            return item.value
        if isinstance(item, bytes) and media is not None and (kind := media_type(item)):
            media.append({"mime_type": kind, "data": base64.b64encode(item).decode()})
            return f"attachment {len(media)} ({kind})"
        raise TypeError(f"a {type(item).__name__} has no JSON form")

    return json.loads(json.dumps(value, default=plain, allow_nan=False))


def media_type(data: bytes) -> str:
    marks = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"%PDF": "application/pdf"}
    kind = next((kind for mark, kind in marks.items() if data.startswith(mark)), "")
    return "image/webp" if data[8:12] == b"WEBP" else kind
