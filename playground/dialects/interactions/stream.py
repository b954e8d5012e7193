"""Joining an Interactions stream."""

import json
from contextlib import suppress

from playground.core.values import Json, JsonObject, as_count, as_list, as_object, as_text, parse_json
from playground.errors import InputError

_CONTENT_DELTAS = ("text", "image", "audio", "video", "document")


class _Step:
    def __init__(self, start: JsonObject) -> None:
        self.start = start
        self.deltas: list[JsonObject] = []
        self.stopped = False

    def joined(self) -> JsonObject:
        step = dict(self.start)
        contents = {key: list(as_list(step.get(key))) for key in ("content", "summary")}
        fragments = []
        for delta in self.deltas:
            kind = delta.get("type")
            if kind == "arguments_delta":
                fragments.append(as_text(delta.get("arguments")))
            elif kind == "thought_summary":
                contents["summary"].append(delta.get("content"))
            elif kind == "text_annotation_delta":
                contents["content"].append({"type": "text", "text": "", "annotations": delta.get("annotations")})
            elif kind in _CONTENT_DELTAS or step.get("type") == "model_output":
                contents["content"].append(delta)
            else:  # a signature, or a built-in tool's fields
                step |= {key: value for key, value in delta.items() if key != "type"}
        step |= {key: _merge_texts(items) for key, items in contents.items() if items}
        if arguments := "".join(fragments):
            step["arguments"] = arguments
            with suppress(InputError):
                step["arguments"] = parse_json(arguments) if self.stopped else arguments
        elif step.get("type") == "function_call" and not self.stopped and not step.get("arguments"):
            step["arguments"] = ""
        return step


def _merge_texts(contents: list[Json]) -> list[Json]:
    runs: list[list[Json]] = []
    for content in contents:
        if runs and _is_plain_text(content) and _is_plain_text(runs[-1][0]):
            runs[-1].append(content)
        else:
            runs.append([content])
    merged = []
    for run in runs:
        if len(run) > 1:
            notes = [note for content in run for note in as_list(content.get("annotations"))]
            text = "".join(content["text"] for content in run)
            run = [{"type": "text", "text": text} | ({"annotations": notes} if notes else {})]
        merged += run
    return merged


def _is_plain_text(content: Json) -> bool:
    fields = as_object(content)
    plain = set(fields) <= {"type", "text", "annotations"}
    return plain and fields.get("type") == "text" and isinstance(fields.get("text"), str)


class Joiner:
    def __init__(self) -> None:
        self._fields: JsonObject = {}
        self._steps: dict[int, _Step] = {}
        self._finished = False

    def add(self, event: Json) -> None:
        event = as_object(event)
        kind, index = as_text(event.get("event_type")), as_count(event.get("index"))
        if "error" in event:
            self._fields["error"] = event["error"]
        elif kind == "step.start":
            self._steps[index] = _Step(as_object(event.get("step")))
        elif kind == "step.delta":
            step = self._steps.setdefault(index, _Step({"type": "model_output"}))
            step.deltas.append(as_object(event.get("delta")))
        elif kind == "step.stop" and index in self._steps:
            self._steps[index].stopped = True
        elif not kind and "steps" in event:  # asked to stream, the server answered whole
            self._fields, self._finished = dict(event), True
        elif kind.startswith("interaction."):
            self._fields |= as_object(event.get("interaction"))
            self._fields |= {"status": event["status"]} if "status" in event else {}
            self._finished |= kind == "interaction.completed"

    @property
    def body(self) -> JsonObject:
        steps = [self._steps[index].joined() for index in sorted(self._steps)]
        return self._fields | {"steps": steps or as_list(self._fields.get("steps"))}

    @property
    def complete(self) -> bool:
        return self._finished


def split(body: JsonObject) -> list[Json]:
    """A stream that joins to this body."""
    summary = {key: value for key, value in body.items() if key != "steps"}
    events: list[Json] = [{"event_type": "interaction.created", "interaction": summary | {"status": "in_progress"}}]
    for index, step in enumerate(map(as_object, as_list(body.get("steps")))):
        start, deltas = step, []
        if step.get("type") == "function_call":
            start = step | {"arguments": {}}
            deltas = [{"type": "arguments_delta", "arguments": json.dumps(step.get("arguments", {}))}]
        elif step.get("type") == "model_output" and step.get("content"):
            start, deltas = {key: step[key] for key in step if key != "content"}, as_list(step["content"])
        events.append({"event_type": "step.start", "index": index, "step": start})
        events += [{"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"event_type": "step.stop", "index": index})
    return [*events, {"event_type": "interaction.completed", "interaction": summary}]
