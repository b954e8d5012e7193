"""Joining a chat completions stream."""

from playground.core.values import Json, JsonObject, as_list, as_object, as_text

_TEXTS = ("content", "reasoning", "reasoning_content", "refusal")


class _Call:
    def __init__(self, index: Json) -> None:
        self.index = index
        self.fields: JsonObject = {"type": "function"}
        self.name = ""
        self.arguments: list[str] = []

    def is_continued_by(self, piece: JsonObject) -> bool:
        """Gemini may leave `index` out, or keep it at 0, so a new id or name is what starts a new call."""
        id, name = piece.get("id"), as_object(piece.get("function")).get("name")
        if id and self.fields.get("id"):
            # An id that is only the function's name says nothing, but whole arguments do.
            return id == self.fields["id"] and not (name and self.arguments and self.arguments[-1].endswith("}"))
        return not (name and self.name)

    def joined(self) -> JsonObject:
        return self.fields | {"function": {"name": self.name, "arguments": "".join(self.arguments)}}


class Joiner:
    def __init__(self) -> None:
        self._fields: JsonObject = {}
        self._message: JsonObject = {"role": "assistant"}
        self._texts: dict[str, list[str]] = {}
        self._calls: list[_Call] = []
        self._latest: dict[Json, _Call] = {}  # by index
        self._finish: Json = None
        self._whole: JsonObject | None = None

    def add(self, event: Json) -> None:
        event = as_object(as_list(event)[0] if as_list(event) else event)
        choice = as_object(next(iter(as_list(event.get("choices"))), None))
        if "message" in choice and "delta" not in choice:  # asked to stream, the server answered whole
            self._whole = event
        self._fields |= {key: value for key, value in event.items() if key != "choices" and value is not None}
        self._finish = choice.get("finish_reason") or self._finish
        delta = as_object(choice.get("delta"))
        google = as_object(as_object(delta.get("extra_content")).get("google"))
        for key, value in delta.items():
            if key in _TEXTS:
                self._add_text(key, as_text(value), is_thought=google.get("thought") is True)
            elif key == "tool_calls":
                for piece in map(as_object, as_list(value)):
                    self._add_call(piece)
            elif key == "reasoning_details":
                self._message.setdefault(key, []).extend(as_list(value))
            elif value is not None and not (key == "extra_content" and google.keys() == {"thought"}):
                self._message[key] = value

    def _add_text(self, key: str, text: str, is_thought: bool) -> None:
        """The Developer API wraps thoughts in tags, and Vertex only marks their deltas."""
        opening = (self._texts.get("content") or [text])[0]
        if text:
            self._texts.setdefault("reasoning" if is_thought and "<thought>" not in opening else key, []).append(text)

    def _add_call(self, piece: JsonObject) -> None:
        index = piece.get("index") if isinstance(piece.get("index"), int) else None
        call, function = self._latest.get(index), as_object(piece.get("function"))
        if call is None or not call.is_continued_by(piece):
            call = self._latest[index] = _Call(index)
            self._calls.append(call)
        call.fields |= {key: value for key, value in piece.items() if key not in ("index", "function") and value}
        call.name = call.name or as_text(function.get("name"))
        call.arguments += filter(None, [as_text(function.get("arguments"))])

    @property
    def body(self) -> JsonObject:
        message = self._message | {key: "".join(pieces) for key, pieces in self._texts.items()}
        message |= {"tool_calls": [call.joined() for call in self._calls]} if self._calls else {}
        choice = {"index": 0, "message": message, "finish_reason": self._finish}
        return self._whole or self._fields | {"object": "chat.completion", "choices": [choice]}

    @property
    def complete(self) -> bool:
        return self._finish is not None


def split(body: JsonObject) -> list[Json]:
    """A stream that joins to this body."""
    choice = as_object(next(iter(as_list(body.get("choices"))), None))
    delta = dict(as_object(choice.get("message")))
    if calls := as_list(delta.get("tool_calls")):
        delta["tool_calls"] = [as_object(call) | {"index": index} for index, call in enumerate(calls)]
    piece = {"index": 0, "delta": delta, "finish_reason": choice.get("finish_reason") or "stop"}
    return [body | {"object": "chat.completion.chunk", "choices": [piece]}]
