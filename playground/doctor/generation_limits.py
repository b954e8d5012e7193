"""Requests that Gemini is known to reject for a reason outside function calling. Only the gate checks these."""

import re
from collections.abc import Iterator

from playground.core.models import KNOWN_MODELS, bare, is_gemini_4, parse_version
from playground.core.wording import clip
from playground.dialects.view import Spot
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, Finding, at


def check_generation_limits(case: Case) -> Iterator[Finding]:
    view, model = case.view, bare(case.view.setup.model)
    generation = view.root.get("generationConfig")
    if re.search(r"\s", model) and not case.vertex:
        message = f"The model name `{clip(model)}` contains whitespace."
        finding = _build_finding(Spot(None), message, "Use a model id.", refusals.MODEL_NAME_FORMAT)
        yield finding._replace(reason="model-not-found")
    if (logprobs := generation.get("responseLogprobs")).value is True and is_gemini_4(model) and not case.vertex:
        refusal = refusals.LOGPROBS_IN_STREAM if case.request.stream else refusals.LOGPROBS_UNSUPPORTED
        yield _build_finding(logprobs, f"{model} returns no log probabilities.", "Remove `responseLogprobs`.", refusal)
    if model in KNOWN_MODELS and parse_version(model) == (2, 5):
        for modality in generation.get("responseModalities").each():
            if modality.text.upper() == "AUDIO":
                message = f"`responseModalities` has AUDIO, but {model} generates only text."
                yield _build_finding(modality, message, "Use a speech model.", refusals.TEXT_OUTPUT_ONLY)
    if view.background and not view.setup.stateful:
        message = "`background` is true and `store` is false, so the response could never be retrieved."
        yield _build_finding(view.background, message, "Remove one of the two.", refusals.UNEXPLAINED)


def _build_finding(field: Spot, message: str, fix: str, refusal: refusals.Refusal) -> Finding:
    return Finding(ERROR, at(field), message, fix, cause="request-failed", reason="other", refusal=refusal)
