"""A span's messages, in the GenAI conventions or in OpenInference's, as a generateContent request and its reply."""

from playground.core.values import Json, JsonObject, as_list, as_object, as_response, as_text
from playground.dialects.foreign import read_declarations
from playground.inputs.spans import listed, structured

_FINISHES = {
    "length": "MAX_TOKENS",
    "content_filter": "SAFETY",
    "stop": "STOP",
    "tool_call": "STOP",
    "tool_calls": "STOP",
}


def from_messages(attributes: JsonObject, lacks: dict[str, None]) -> tuple[JsonObject, JsonObject]:
    """The request's body, and the candidate that answered it."""
    inputs, outputs = _messages(attributes, "input"), _messages(attributes, "output")
    if _is_redacted(inputs):
        return {"contents": []}, {}
    flattened = (as_object(each.get("tool")) for each in _unflattened(attributes, "llm.tools"))
    tools = [
        *listed(attributes, "gen_ai.tool.definitions"),
        *(structured(each.get("json_schema")) for each in flattened),
    ]
    system = listed(attributes, "gen_ai.system_instructions")
    system += [part for each in inputs if each.get("role") == "system" for part in _parts(each)]
    contents: list[JsonObject] = []
    calls: list[JsonObject] = []  # those that have no result yet
    for message in (each for each in inputs if each.get("role") != "system"):
        content = _content(message, calls, lacks)
        if contents and all("functionResponse" in part for part in (*contents[-1]["parts"], *content["parts"])):
            contents[-1]["parts"] += content["parts"]
        else:
            contents.append(content)
    body: JsonObject = {"contents": contents}
    if declarations := read_declarations(tools).declarations:
        body["tools"] = [{"functionDeclarations": declarations}]
    if system:
        body["systemInstruction"] = {"parts": [{"text": as_text(each.get("content"))} for each in system]}
    if declarations and (mode := attributes.get("playground.mode")):
        body["toolConfig"] = {"functionCallingConfig": {"mode": mode}}
    elif contents:
        lacks["settings"] = None
    said = as_list(structured(attributes.get("gen_ai.response.finish_reasons"))) or [
        attributes.get("llm.finish_reason")
    ]
    finish = _FINISHES.get(as_text(said[0]).lower(), as_text(said[0]).upper() or "STOP")
    content = {"content": _content(outputs[0] | {"role": "assistant"}, [], lacks)} if outputs else {}
    return body, {**content, "finishReason": finish} if outputs or finish != "STOP" else {}


def _parts(message: JsonObject) -> list[JsonObject]:
    """pydantic-ai also records text that the model is not given."""
    return [part for part in listed(message, "parts") if part.get("visible") is not False]


def _is_redacted(messages: list[JsonObject]) -> bool:
    """With its content switched off, pydantic-ai still writes the kind of each part."""
    return any(part.get("type") == "text" and "content" not in part for each in messages for part in _parts(each))


def _content(message: JsonObject, calls: list[JsonObject], lacks: dict[str, None]) -> JsonObject:
    parts: list[JsonObject] = []
    marks: list[JsonObject] = []  # the parts that stand for what is left out
    role = "model" if message.get("role") in ("assistant", "model") else "user"
    for part in _parts(message):
        kind = "built-in tool" if part.get("builtin") else part.get("type")
        identity = {"id": part["id"]} if part.get("id") else {}
        if kind == "tool_call":
            calls.append(identity | {"name": part.get("name"), "args": structured(part.get("arguments")) or {}})
            signed = {"thoughtSignature": part["thought_signature"]} if part.get("thought_signature") else {}
            parts.append({"functionCall": calls[-1], **signed})
        elif kind == "tool_call_response":
            # A result has no name here. Some libraries make up ids, so where none fits, the order decides.
            call = next((each for each in calls if each.get("id") == part.get("id")), calls[0] if calls else None)
            calls[:] = [each for each in calls if each is not call]
            answered = call or identity | {"name": part.get("name")}
            named = {key: answered[key] for key in ("id", "name") if key in answered}
            response = as_response(structured(part.get("response", part.get("result"))))
            parts.append({"functionResponse": named | {"response": response}})
        elif kind in ("text", "reasoning", "thinking"):
            parts.append({"text": as_text(part.get("content")), **({"thought": True} if kind != "text" else {})})
        else:
            lacks["parts"] = None
            parts.append({"text": f"({kind} content, which is left out)"})
            marks.append(parts[-1])
    if role == "model" and len(marks) < len(parts):  # our words must not pass for a part of its answer
        parts = [part for part in parts if part not in marks]
    return {"role": role, "parts": parts}


def _unflattened(attributes: JsonObject, prefix: str) -> list[JsonObject]:
    """OpenInference writes a list as `prefix.0.key.key`."""
    tree: JsonObject = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}."):
            *parents, last = key.removeprefix(f"{prefix}.").split(".")[:12]
            branch = tree
            for parent in parents:
                branch[parent] = branch = as_object(branch.get(parent))
            branch[last] = value
    return _in_order(tree)


def _in_order(numbered: Json) -> list[JsonObject]:
    return [as_object(value) for _, value in sorted(as_object(numbered).items(), key=lambda each: each[0].zfill(9))]


def _messages(attributes: JsonObject, side: str) -> list[JsonObject]:
    """The input or output messages in the form of the GenAI conventions, converted from OpenInference's if need be."""
    if given := listed(attributes, f"gen_ai.{side}.messages"):
        return given
    messages: list[JsonObject] = []
    for message in (as_object(each.get("message")) for each in _unflattened(attributes, f"llm.{side}_messages")):
        contents = [{"text": message.get("content")}]
        contents += (as_object(each.get("message_content")) for each in _in_order(message.get("contents")))
        parts = [
            {"type": "reasoning" if each.get("type") == "reasoning" else "text", "content": each["text"]}
            for each in contents
            if each.get("text")
        ]
        if message.get("role") == "tool" or "tool_call_id" in message:
            answered = {"id": message.get("tool_call_id"), "name": message.get("name")}
            parts = [{"type": "tool_call_response", **answered, "response": parts[0]["content"] if parts else ""}]
        for call in (as_object(each.get("tool_call")) for each in _in_order(message.get("tool_calls"))):
            signed = {"id": call.get("id"), "thought_signature": call.get("reasoning_signature")}
            parts.append({"type": "tool_call", **as_object(call.get("function")), **signed})
        messages.append({"role": message.get("role"), "parts": parts})
    return messages
