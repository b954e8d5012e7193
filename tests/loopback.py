"""A Gemini-shaped server on loopback, for tests and benchmarks."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIGNATURE = "Eg7/+/79c2lnbmF0dXJlIQ=="  # with the + and / that the SDK's types would respell


@dataclass
class Raw:
    """A response sent exactly as given. A chunk that is a function is called, so that it can wait."""

    chunks: list
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})
    drop: bool = False


@dataclass
class Seen:
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def mode(self):
        return self.body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode")

    @property
    def descriptions(self):
        declarations = [each for tool in self.body.get("tools", []) for each in tool.get("functionDeclarations", [])]
        return {each["name"]: each.get("description") for each in declarations}

    @property
    def system(self):
        return "".join(part["text"] for part in self.body.get("systemInstruction", {}).get("parts", []))

    @property
    def declared(self):
        return [each["name"] for tool in self.body.get("tools", []) for each in tool.get("functionDeclarations", [])]


def reply(*parts, finish="STOP", model="gemini-3.8-flash"):
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    candidate = {"content": {"role": "model", "parts": list(parts)}, "finishReason": finish}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}


def answer(text="Done."):
    return reply({"text": text})


def calls(*named, prefix="c"):
    parts = [
        {"functionCall": {"id": f"{prefix}{n}", "name": name, "args": args}} for n, (name, args) in enumerate(named)
    ]
    return reply(parts[0] | {"thoughtSignature": SIGNATURE}, *parts[1:])


def error(code, message="No.", details=()):
    return {"error": {"code": code, "message": message, "status": "FAILED", "details": list(details)}}


def retry_after(seconds):
    return {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}


def events(*bodies):
    return [f"data: {json.dumps(body)}\r\n\r\n" for body in bodies]


def as_interaction(body, number):
    """The Interactions form of a generateContent reply."""
    steps = []
    for part in body["candidates"][0]["content"]["parts"]:
        if "thoughtSignature" in part:
            steps.append({"type": "thought", "signature": part["thoughtSignature"]})
        if call := part.get("functionCall"):
            steps.append({"type": "function_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
        elif "text" in part:
            steps.append({"type": "model_output", "content": [{"type": "text", "text": part["text"]}]})
    status = "requires_action" if steps[-1]["type"] == "function_call" else "completed"
    return {"id": f"stored-{number}", "status": status, "model": body["modelVersion"], "steps": steps}


def interaction_events(body):
    found = [{"event_type": "interaction.created", "interaction": {"id": body["id"], "status": "in_progress"}}]
    for index, step in enumerate(body["steps"]):
        found += [
            {"event_type": "step.start", "index": index, "step": step},
            {"event_type": "step.stop", "index": index},
        ]
    return [
        *found,
        {"event_type": "interaction.completed", "interaction": {k: v for k, v in body.items() if k != "steps"}},
    ]


def as_chat(body):
    """The chat completions form of a generateContent reply."""
    parts, message = body["candidates"][0]["content"]["parts"], {"role": "assistant"}
    for part in parts:
        if call := part.get("functionCall"):
            function = {"name": call["name"], "arguments": json.dumps(call["args"])}
            signed = (
                {"extra_content": {"google": {"thought_signature": part["thoughtSignature"]}}}
                if "thoughtSignature" in part
                else {}
            )
            message.setdefault("tool_calls", []).append(
                {"id": call["id"], "type": "function", "function": function, **signed}
            )
        else:
            message["content"] = part["text"]
    finish = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": "r",
        "model": body["modelVersion"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }


def chat_events(*deltas, finish="stop"):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    return Raw(
        [*events(*chunks, {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}), "data: [DONE]\n\n"]
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        response = self.server.owner.respond(seen)
        try:
            self._send(response)
        except OSError:
            self.close_connection = True

    do_GET = do_POST

    def _send(self, response):
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in response.chunks:
            data = chunk() if callable(chunk) else chunk.encode() if isinstance(chunk, str) else chunk
            if isinstance(data, bytes) and data:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if response.drop:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        pass


class Loopback:
    """Answers from `queue`, and after that from `model`, a function of what it saw."""

    def __init__(self):
        self.queue, self.seen, self.delay = [], [], 0
        self.model = lambda seen: answer()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *responses):
        self.queue, self.seen = list(responses), []

    def respond(self, seen):
        with self._lock:
            self.seen.append(seen)
            number, body = len(self.seen), self.queue.pop(0) if self.queue else None
        body = self.model(seen) if body is None else body
        time.sleep(self.delay)
        if isinstance(body, Raw):
            return body
        if "interactions" in seen.path and "candidates" in body:
            body = as_interaction(body, number)
            if seen.body.get("stream"):
                return Raw(events(*interaction_events(body)))
        if "completions" in seen.path and "candidates" in body:
            body = as_chat(body)
            if seen.body.get("stream"):
                return chat_events(body["choices"][0]["message"])
        if "alt=sse" in seen.path and "error" not in body:
            return Raw(events(body))
        return Raw([json.dumps(body)], body.get("error", {}).get("code", 200), {"content-type": "application/json"})

    def close(self):
        self._server.shutdown()
        self._server.server_close()
