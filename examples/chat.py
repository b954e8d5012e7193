"""A program to step through: `playground proxy --step --offline -- python examples/chat.py`."""

import sys

from google import genai
from shop import config

client = genai.Client()
chat = client.chats.create(model="gemini-3.8-flash", config=config)
print("You: ", end="", flush=True)
for line in sys.stdin:
    print(chat.send_message(line.strip()).text)
    print("You: ", end="", flush=True)
