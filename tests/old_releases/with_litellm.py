import json

import litellm

schema = {"type": "object", "properties": {"title": {"type": "string"}}}
tools = [
    {"type": "function", "function": {"name": "check_stock", "description": "Count copies.", "parameters": schema}}
]
history = [{"role": "user", "content": "Any Dune?"}]
for _ in range(5):
    reply = litellm.completion(model="gemini/gemini-3.8-flash", messages=history, tools=tools).choices[0].message
    history.append(reply)
    if not reply.tool_calls:
        print(reply.content)
        break
    history += [
        {"role": "tool", "tool_call_id": each.id, "content": json.dumps({"copies": 3})} for each in reply.tool_calls
    ]
