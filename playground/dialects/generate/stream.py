"""Joining a generateContent stream, partial arguments included."""

import re

from playground.core.values import MAX_NESTING, Json, JsonObject, as_count, as_list, as_object, as_text

_PATH_STEP = re.compile(r"""\[(\d{1,6})\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]|\.([^.\[]+)""")


class _Text:
    """Text that grows without being copied for every piece."""

    def __init__(self, first: str) -> None:
        self.pieces = [first]


def _settled(value: Json) -> Json:
    if isinstance(value, _Text):
        value.pieces = ["".join(value.pieces)]
        return value.pieces[0]
    if isinstance(value, dict):
        return {key: _settled(item) for key, item in value.items()}
    return [*map(_settled, value)] if isinstance(value, list) else value


class _Candidate:
    def __init__(self) -> None:
        self.fields: JsonObject = {}
        self.content: JsonObject | None = None
        self.parts: list[Json] = []
        self.open_call: JsonObject | None = None  # the part whose arguments are still arriving
        self.broken = False

    def add(self, chunk: JsonObject) -> None:
        for key, value in chunk.items():
            if key != "content":
                self.fields[key] = _merged(self.fields.get(key), value) if key.endswith("Metadata") else value
        if isinstance(content := chunk.get("content"), dict):
            self.content = (self.content or {}) | content
            for part in as_list(content.get("parts")):
                self._add_part(part)

    def joined(self) -> JsonObject:
        if self.content is None:
            return dict(self.fields)
        # The bare empty text that closes a stream is framing, unless it is all there is.
        parts = _settled(self.parts)
        parts = [part for part in parts if part != {"text": ""}] or parts
        return {"content": self.content | ({"parts": parts} if parts else {}), **self.fields}

    def _add_part(self, part: Json) -> None:
        call = as_object(part).get("functionCall")
        last = self.parts[-1] if self.parts else None
        if isinstance(call, dict) and (self.open_call or call.get("willContinue") or "partialArgs" in call):
            self._add_call_piece(part, call)
        elif call == {} and len(part) == 1:
            return  # closes a call that its last piece had closed already
        elif not _is_plain_text(part):
            self.parts.append(part)
        elif isinstance(last, dict) and _is_plain_text(last) and last.get("thought") == part.get("thought"):
            last["text"].pieces.append(part["text"])
        else:
            self.parts.append(part | {"text": _Text(part["text"])})

    def _add_call_piece(self, part: JsonObject, piece: JsonObject) -> None:
        open_call = self.open_call["functionCall"] if self.open_call else {}
        if self.open_call is None or (piece.get("name") and not _continues(open_call, piece)):
            self.open_call = part | {"functionCall": {}}
            self.parts.append(self.open_call)
        self.open_call |= {key: value for key, value in part.items() if key != "functionCall"}
        call = self.open_call["functionCall"]
        call |= {key: _settled(value) for key, value in piece.items() if key != "partialArgs" and value != ""}
        for argument in as_list(piece.get("partialArgs")):
            self._add_argument(call, as_object(argument))
        if not piece.get("willContinue"):
            call.pop("willContinue", None)
            self.open_call = None

    def _add_argument(self, call: JsonObject, argument: JsonObject) -> None:
        path = as_text(argument.get("jsonPath"))
        kinds = [kind for kind in ("stringValue", "numberValue", "boolValue", "nullValue") if kind in argument]
        keys = _path_keys(path)
        if not kinds:
            return
        value = None if kinds[0] == "nullValue" else argument[kinds[0]]
        holder: Json = call
        key: str | int = "args"
        for following in keys:
            wanted = list if isinstance(following, int) else dict
            if _child(holder, key) is None:
                self._store(holder, key, wanted())
            holder, key = _child(holder, key), following
            if not isinstance(holder, wanted):
                keys = []
                break
        if not keys:
            self.broken = True
        elif not isinstance(value, str):
            self._store(holder, key, _settled(value))
        elif isinstance(text := _child(holder, key), _Text):
            text.pieces.append(value)
        else:
            self._store(holder, key, _Text(value))

    def _store(self, holder: Json, key: str | int, value: Json) -> None:
        if isinstance(holder, list) and isinstance(key, int):
            if key > len(holder) + 100:  # an index far ahead would only cost memory
                self.broken = True
                return
            holder.extend([None] * (key + 1 - len(holder)))
        holder[key] = value


def _continues(call: JsonObject, piece: JsonObject) -> bool:
    """A piece may repeat the name of its call. A new call opens with a name and no pieces, or a new id."""
    same = piece.get("name") == call.get("name") and piece.get("id", call.get("id")) == call.get("id")
    return same and "args" not in piece and ("partialArgs" in piece or not piece.get("willContinue"))


def _child(holder: Json, key: str | int) -> Json:
    if isinstance(holder, list):
        return holder[key] if isinstance(key, int) and key < len(holder) else None
    return holder.get(key)


def _path_keys(path: str) -> list[str | int]:
    """The keys of a JSON path such as $.stops[0]['a.b'], or none if it cannot be read."""
    rest = path[1:] if path.startswith("$") else f".{path}"
    keys: list[str | int] = []
    position = 0
    while position < len(rest):
        match = _PATH_STEP.match(rest, position)
        if not match or len(keys) >= MAX_NESTING - 10:
            return []
        index, single, double, name = match.groups()
        keys.append(int(index) if index else name or re.sub(r"\\(.)", r"\1", single or double or ""))
        position = match.end()
    return keys


def _is_plain_text(part: Json) -> bool:
    """Only these are merged: a signature or an unknown field must stay on its own part."""
    return isinstance(part, dict) and isinstance(part.get("text"), str | _Text) and set(part) <= {"text", "thought"}


def _merged(old: Json, new: Json) -> Json:
    """Sources arrive a few at a time."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return new if new[: len(old)] == old else old + new
    return new


class Joiner:
    def __init__(self) -> None:
        self._fields: JsonObject = {}
        self._candidates: dict[int, _Candidate] = {}

    def add(self, event: Json) -> None:
        for key, value in as_object(event).items():
            if key == "candidates":
                for position, chunk in enumerate(map(as_object, as_list(value))):
                    index = as_count(chunk.get("index", position))
                    self._candidates.setdefault(index, _Candidate()).add(chunk)
            elif isinstance(value, dict):
                self._fields[key] = as_object(self._fields.get(key)) | value
            else:
                self._fields[key] = value

    @property
    def body(self) -> JsonObject:
        candidates = [candidate.joined() for candidate in self._candidates.values()]
        return ({"candidates": candidates} if candidates else {}) | self._fields

    @property
    def complete(self) -> bool:
        if as_object(self._fields.get("promptFeedback")).get("blockReason"):
            return True
        first = next(iter(self._candidates.values()), None)
        finish = first.fields.get("finishReason") if first else None
        # Any other reason explains a cut-off call better than "incomplete" does.
        return bool(first and finish and not first.broken and (finish != "STOP" or not first.open_call))
