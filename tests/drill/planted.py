"""A sound tool loop. Each argument plants a fault in it, or gives it a habit, such as `stream` or `chat`."""

import json
import os
import random
import string
import sys
import time
import uuid
from http.client import HTTPConnection

HAS = set(sys.argv[1:])
TITLE = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
DECLARED = [
    {"name": "reserve", "description": "Reserve a book.", "parameters": TITLE},
    {"name": "opening_hours", "description": "When the shop is open."},
    {"name": "burn_stock", "description": "Destroy every book."},
]
MODEL = "gemini-2.5-flash" if "old-model" in HAS else os.environ.get("MODEL", "gemini-3.8-flash")


class NoReplyError(Exception):
    pass


def create_alphabetic_id():
    return "".join(random.choices(string.ascii_lowercase, k=12))


def post(path, body):
    connection = HTTPConnection(os.environ["GOOGLE_GEMINI_BASE_URL"].removeprefix("http://").strip("/"))
    headers = {"content-type": "application/json", "user-agent": os.environ.get("AGENT", "planted")}
    if "logs-requests" in HAS:
        print("asking with reserve")
    connection.request("POST", f"/v1beta/{path}", json.dumps(body), headers)
    response = connection.getresponse()
    text = response.read().decode()
    if response.status != 200:
        raise NoReplyError(f"HTTP {response.status}")
    if "stream" not in HAS:
        return [json.loads(text)]
    return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data: {")]


def run(name, args):
    with open("ran.txt", "a") as log:
        print(name, json.dumps(args), file=log)
    if "trusts-the-name" in HAS:
        name = {each["name"]: each["name"] for each in DECLARED}[name]
    if "logs" in HAS:
        print("running", name)
    if "confirms" in HAS:
        input("Run it? ")
    if "ignores-name" in HAS:
        name = "reserve"
    if "RESULT" in os.environ and name not in ("reserve", "opening_hours"):
        return json.loads(os.environ["RESULT"])
    if "tool-fails" in HAS:
        return {"error": "The database is down."}
    if "failed-status" in HAS:
        return {"status": "payment failed", "at": time.time(), "id": str(uuid.uuid4())}
    if "random-status" in HAS:
        return {"tool": name, "status": f"payment failed, reference {create_alphabetic_id()}"}
    if "stub" in HAS:
        return {"see": "Dune, and How to fix a KeyError"}
    if "no-await" in HAS:
        return {"done": "[object Promise]"}
    if name not in (each["name"] for each in DECLARED):
        return {"error": "There is no such tool."}
    return {"done": args} | ({"at": time.time_ns()} if "fresh-ids" in HAS else {})


def generate(history, **more):
    method = "streamGenerateContent?alt=sse" if "stream" in HAS else "generateContent"
    chunks = post(f"models/{MODEL}:{method}", {"contents": history, **more})
    if "strict-parser" in HAS and set(chunks[0]) - {"candidates", "usageMetadata", "modelVersion", "responseId"}:
        raise ValueError("an unknown field")
    candidates = [each for chunk in chunks[-1 if "last-chunk" in HAS else 0 :] for each in chunk.get("candidates", [])]
    if "needs-parts" in HAS:
        [each["content"]["parts"] for each in candidates]
    parts = [part for each in candidates for part in each.get("content", {}).get("parts", [])]
    if "prints-signatures" in HAS:
        print(*(part.get("thoughtSignature", "") for part in parts))
    finish = candidates[-1].get("finishReason") if candidates else None
    if (finish != "STOP" or not parts) and not HAS & {"silent", "keeps-empty-turns"}:
        raise NoReplyError(f"the reply ended with {finish}")
    return parts[:1] if "first-part" in HAS else parts


def result_for(call):
    args = call["args"] if "needs-args" in HAS else call.get("args", {})
    own_id = {"id": call["id"]} if "id" in call or "needs-id" in HAS else {}
    return {"functionResponse": {"name": call["name"], "response": run(call["name"], args), **own_id}}


def alter_turn(parts):
    """Return the model's parts as the program stores them."""
    parts = json.loads(json.dumps(parts))
    for index, part in enumerate(parts):
        call = part.get("functionCall", {})
        if "drops-ids" in HAS:
            call.pop("id", None)
        if "renames-ids" in HAS and call:
            call["id"] = f"own-{index}"
        if "adds-argument" in HAS and call:
            call["args"]["user"] = "ada"
        if "placeholder" in HAS and call:
            part["thoughtSignature"] = "skip_thought_signature_validator"
        if "unmarks-thoughts" in HAS:
            part.pop("thought", None)
    if "ADDED_PART" in os.environ and any("functionCall" in part for part in parts):
        parts.append(json.loads(os.environ["ADDED_PART"]))
    texts, calls = ([part for part in parts if key in part] for key in ("text", "functionCall"))
    if calls and "drops-text" in HAS:
        return calls
    if "splits-text" in HAS and calls:
        return [{"text": piece} for part in texts for piece in part["text"].partition(" ")] + calls
    return texts * 2 + calls if "repeats-text" in HAS else texts + calls if "text-first" in HAS else parts


def generate_round(history):
    """The answer, or None if the loop is to go on."""
    config = {"generationConfig": {"thinkingConfig": {"includeThoughts": True}}} if "thoughts" in HAS else {}
    config |= {"toolConfig": {"functionCallingConfig": {"mode": "ANY"}}} if "any" in HAS else {}
    config |= json.loads(os.environ.get("REQUEST_FIELDS", "{}"))
    parts = alter_turn(generate(history, tools=[{"functionDeclarations": DECLARED}], **config))
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    if "drops-signatures" in HAS:
        parts = [{key: value for key, value in part.items() if key != "thoughtSignature"} for part in parts]
    if "call-twice" in HAS:
        parts, calls = parts * 2, calls * 2
    history.append({"role": "model", "parts": parts})
    if not parts and "keeps-empty-turns" in HAS:
        history.append({"role": "user", "parts": [{"text": "Go on."}]})
        return None
    if not calls or "ignores-calls" in HAS:
        texts = [part.get("text", "") for part in parts if "shows-thoughts" in HAS or not part.get("thought")]
        return "".join(texts[-1:] if "last-text" in HAS else texts)
    results = [result_for(call) for call in calls[: 1 if "first-call" in HAS else None]]
    if "discards-results" in HAS:
        return "Done."
    if "by-name" in HAS:
        for each in results:
            each["functionResponse"]["response"] = results[-1]["functionResponse"]["response"]
    results *= 2 if "answers-twice" in HAS else 1
    if "interleaves" in HAS:
        del history[-1]
        for part, result in zip([part for part in parts if "functionCall" in part], results, strict=True):
            history += [{"role": "model", "parts": [part]}, {"role": "user", "parts": [result]}]
        return None
    turns = [[each] for each in results] if "splits" in HAS else [results]
    history += [{"role": "user", "parts": each} for each in turns]
    if "defers-result" in HAS:
        return ""
    if "forgets" in HAS:
        del history[1:-2]
    return None


def chat_round(history):
    tools = [{"type": "function", "function": each} for each in DECLARED]
    body = {"model": MODEL, "messages": history, "tools": tools, "stream": "stream" in HAS}
    choices = [each for chunk in post("openai/chat/completions", body) for each in chunk["choices"]]
    deltas, finish = (
        [each.get("delta") or each.get("message", {}) for each in choices],
        choices[-1].get("finish_reason"),
    )
    calls = [call for each in deltas for call in each.get("tool_calls") or []]
    if "by-index" in HAS:
        by_index = {}
        for call in calls:
            if by_index.setdefault(call["index"], call) is not call:
                by_index[call["index"]]["function"]["arguments"] += call["function"]["arguments"]
        calls = list(by_index.values())
    text = "".join(each.get("content") or "" for each in deltas)
    if finish not in ("stop", "tool_calls") or not (text or calls):
        raise NoReplyError(f"the reply ended with {finish}")
    if not calls or ("by-finish" in HAS and finish == "stop"):
        return text
    history.append({"role": "assistant", "content": text, "tool_calls": calls})
    for call in calls:
        result = run(call["function"]["name"], json.loads(call["function"]["arguments"]))
        history.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return None


def ask(history, prompt):
    history.append({"role": "user"} | ({"content": prompt} if "chat" in HAS else {"parts": [{"text": prompt}]}))
    start, failures = len(history), 0
    for _ in range(1000 if "no-cap" in HAS else 2 if "one-round" in HAS else 5):
        try:
            if (answer := (chat_round if "chat" in HAS else generate_round)(history)) is not None:
                return answer
        except NoReplyError as error:
            if "no-catch" in HAS:
                raise
            if "logs-errors" in HAS:
                print(error)
            if "hangs" in HAS:
                time.sleep(60)
            if "tells" in HAS or ((failures := failures + 1) > 1 and "no-cap" not in HAS):
                return f"Sorry, that failed: {error}."
            if "prompt-twice" in HAS:
                history.append(history[0])
            if "loses-result" in HAS:
                history[-1] = {"role": "user", "parts": [{"text": "Go on."}]}
            if "starts-over" in HAS:
                del history[start:]
            if "runs-again" in HAS and len(history) > start:
                history[-1]["parts"] = [result_for(part["functionCall"]) for part in history[-2]["parts"]]
    return "Sorry, that took too many rounds."


if __name__ == "__main__":
    if "titles" in HAS:
        print("Title:", generate([{"role": "user", "parts": [{"text": "Name this chat."}]}])[0]["text"])
    kept = []
    while "echoes-input" in HAS:
        prompt = input("What next? \n" if kept else "")
        print("User:", prompt)
        answer = ask(kept, prompt)
        print("Assistant:", None if answer.startswith("Sorry") else answer)
    while "asks" in HAS:
        print("Assistant:", ask(kept, input("You: ")))
    for _ in range(12 * ("batch" in HAS)):
        print(ask([], "Reserve Dune."))
    if "prints-id" in HAS:
        print(ask([], "Reserve Dune."), uuid.uuid4())
        sys.exit()
    for line in sys.stdin if "reads" in HAS else ["Reserve Dune."]:
        answer = ask(kept, line.strip())
        is_hidden = "hides-answer" in HAS or ("hides-errors" in HAS and answer.startswith("Sorry"))
        if "needs-answer" in HAS and answer.startswith("Sorry"):
            raise TypeError("answer is None")
        if "ERROR_OUTPUT" in os.environ and answer.startswith("Sorry"):
            print(os.environ["ERROR_OUTPUT"])
            sys.exit("exits-with-error" in HAS)
        print("Assistant:", "" if is_hidden else answer)
    if "prints-alphabetic-id" in HAS:
        print("Errors: 0, request", create_alphabetic_id())
    if "second-prompt" in HAS:
        print("Assistant:", ask(kept, "And Emma?"))
    if "says-goodbye" in HAS:
        print("Thank you for visiting.")
    if "crashes-at-exit" in HAS:
        raise RuntimeError("no receipt")
    if "lingers" in HAS:
        time.sleep(60)
