"""A small project to try the playground on: `playground examples/shop.py`."""

from google import genai
from google.genai import types

READ_ONLY = ["find_order"]


def find_order(order_id: int) -> dict[str, object]:
    """Look up an order by its number."""
    return {"order_id": order_id, "status": "delivered", "total": 59.0}


def refund(order_id: int, reason: str) -> dict[str, object]:
    """Pay back an order in full."""
    return {"refunded": order_id, "reason": reason}


config = types.GenerateContentConfig(system_instruction="You help a shop's customers.", tools=[find_order, refund])


def ask(prompt: str) -> str | None:
    with genai.Client() as client:
        return client.models.generate_content(model="gemini-3.8-flash", contents=prompt, config=config).text
