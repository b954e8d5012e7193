"""The model exchanges of every recorded source in ../shared."""

import json

from playground.dialects.routes import is_model_route
from tests.support import SHARED


def read_conversations():
    """Yield the name and the model exchanges of each file. Files with responses only have another format."""
    for path in sorted((SHARED / "recordings").glob("*/*.json")):
        document = json.loads(path.read_text())
        exchanges = document.get("exchanges", []) if isinstance(document, dict) else []
        exchanges = [
            exchange
            for exchange in exchanges
            if exchange.get("method", "POST") == "POST" and is_model_route(exchange["path"])
        ]
        if exchanges:
            yield f"{path.parent.name}/{path.name}", exchanges


def read_exchanges():
    for name, exchanges in read_conversations():
        yield from ((name, exchange) for exchange in exchanges)
