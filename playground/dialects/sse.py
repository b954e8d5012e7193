"""Server-sent events, as Gemini writes them."""

import json
import re

from playground.core.values import Json, as_object, parse_json
from playground.errors import InputError

_LINE_END = re.compile(r"\r\n|\n|\r(?!\Z)")  # a final \r may be half of \r\n


class EventReader:
    """Feed it text in any pieces. An error can also arrive as bare JSON, outside any event."""

    def __init__(self) -> None:
        self.unparsed = ""
        self._partial: list[str] = []
        self._data: list[str] = []
        self._bare: list[str] = []

    def feed(self, text: str) -> list[Json]:
        self._partial.append(text)
        if "\n" not in text and "\r" not in text:
            return []
        *lines, rest = _LINE_END.split("".join(self._partial))
        self._partial = [rest]
        events = []
        for line in lines:
            if line.startswith("data:"):
                self._data.append(line[5:])
            elif not line:
                events += self._parse(self._data)
            elif not line.startswith((":", "event:", "id:", "retry:")):
                self._bare.append(line)
        return events

    def finish(self) -> list[Json]:
        events = self.feed("\n\n")
        for value in self._parse(self._bare):
            events += value if isinstance(value, list) else [value]  # without alt=sse, a stream is one array
        return events

    def _parse(self, lines: list[str]) -> list[Json]:
        text, parts = "\n".join(lines).strip(), lines.copy()
        lines.clear()
        if text in ("", "[DONE]"):
            return []
        try:
            return [parse_json(text)]
        except InputError:
            pass
        try:  # some gateways leave out the blank line between events
            return [parse_json(part) for part in parts if part.strip() != "[DONE]"]
        except InputError:
            self.unparsed += text
            return []


def read_events(text: str) -> tuple[list[Json], str]:
    """The events of a whole stream, and whatever in it was not JSON."""
    reader = EventReader()
    return reader.feed(text) + reader.finish(), reader.unparsed


def write_events(events: list[Json]) -> str:
    lines = []
    for event in events:
        kind = as_object(event).get("event_type")
        lines.append(f"event: {kind}\n" if isinstance(kind, str) and kind.isprintable() else "")
        lines.append(f"data: {json.dumps(event)}\n\n")
    return "".join(lines)
