"""Asking the model to write something for us: cases for a suite, a description or a summary."""

from playground.core.settings import Settings
from playground.core.state import State, advance
from playground.core.steps import Prompt
from playground.dialects.requests import Request, build_request

_LOCAL_LIMIT = 300  # a small model can run on for minutes


def writing_request(settings: Settings, prompt: str) -> Request:
    """With no tools, and none of the user's own instruction or sampling settings."""
    limit = _LOCAL_LIMIT if settings.local else 0
    plain = Settings(settings.model, settings.api, stream=False, thoughts=False, max_output=limit, local=settings.local)
    return build_request(advance(State(plain), Prompt(prompt)))


def without_fence(text: str) -> str:
    text = text.strip()
    return text.partition("\n")[2].removesuffix("```").strip() if text.startswith("```") else text
