"""The settings that a call site passes. Each that cannot be read becomes a difference from the program."""

from __future__ import annotations

import ast
from typing import Any

from .call_sites import MORE, CallSites, Kind, Site
from .found import Difference, Findings, calling_config
from .static_values import UNREAD

NO_SETTINGS = {"tools", "http_options", "automatic_function_calling", "automatic_continuation"}
RESPONSE_SCHEMA = "its response_schema is not sent. Add it with --set generationConfig.responseSchema=JSON"
# For each field of a request, what it is called in a sentence, and our setting that can take its place.
_NAMES = {
    "model": ("model", "model"),
    "system_instruction": ("instruction", "system"),
    "tool_config": ("mode", "mode"),
    "tool_choice": ("mode", "mode"),
    "temperature": ("temperature", "temperature"),
}
_GIVEN_LATE = {"model", "model_settings", "instructions", "output_type", "toolsets", "run_config", "tool_choice"}
_OF_OTHER_APIS = {"model", "system_instruction", "tool_choice", "temperature", "top_p", "seed", MORE}


def add_settings(findings: Findings, site: Site, sites: CallSites) -> None:
    if site.kind in (Kind.OTHER, Kind.BINDING):
        findings.differs(
            f"line {site.line} sets the model up only when the program runs, so its instruction, mode and own form "
            "of the declarations were not read"
        )
        findings.differs("its model was not read", "model")
        return
    fields = {name: value for name, value in site.fields.items() if name not in NO_SETTINGS}
    if site.kind is Kind.OTHER_API:
        fields = {name: value for name, value in fields.items() if name in _OF_OTHER_APIS}
        text = f"line {site.line} uses another API, which --api {site.api} chooses here"
        findings.differences.append(Difference(text, "api", value=site.api))
    for name, value in fields.items():
        if name == MORE:
            findings.differs(f"the config of line {site.line} may gain a mode, tools or other settings when it runs")
        elif value is UNREAD:
            label, setting = _NAMES.get(name, (name, ""))
            findings.differs(f"its {label} is worked out when line {site.line} runs, and was not read", setting)
        elif name == "tool_choice":
            findings.settings["toolConfig"] = calling_config(value)
        elif name == "response_schema":
            findings.differs(RESPONSE_SCHEMA)
        else:
            findings.settings[name] = value
    if "model" not in fields:
        add_model(findings, sites, site.whole)
    if site.api == "openai":
        add_system_message(findings, sites, site.owner)


def add_model(findings: Findings, sites: CallSites, config: Any) -> None:
    """A config names no model, so it is that of the requests that send this config, or that may."""
    requests = [site for site in sites.requests if config is not None and site.whole is config]
    requests = requests or [site for site in sites.requests if site.whole is UNREAD and "tools" not in site.fields]
    requests = requests or [site for site in sites.requests if site.whole is None and len(sites.requests) == 1]
    models = [site.fields["model"] for site in requests]
    if models and all(type(model) is str and model == models[0] for model in models):
        findings.settings["model"] = models[0]
    elif models:
        findings.differs(f"its model is worked out when line {requests[0].line} runs, and was not read", "model")
    else:
        findings.differs("its config names no model, and no request in this file does", "model")


def add_late_settings(findings: Findings, sites: CallSites, variable: str) -> None:
    """As in `agent.run(prompt, model_settings=...)` and `Runner.run(agent, prompt, run_config=...)`."""
    for call in (node for node in ast.walk(sites.tree) if isinstance(node, ast.Call)):
        subjects = [getattr(call.func, "value", None), *call.args[:1]]
        given = [each.arg for each in call.keywords if each.arg in _GIVEN_LATE]
        if given and any(getattr(each, "id", "") == variable for each in subjects):
            findings.differs(f"what line {call.lineno} adds when it runs ({', '.join(given)}) is not sent")


def add_system_message(findings: Findings, sites: CallSites, asker: str) -> None:
    """Where the instruction is one of the messages, it is taken only if the file has no other."""
    messages = sites.system_messages()
    if not messages:
        return
    text, line, owner = messages[0]
    if text is UNREAD or any(other != text for other, _, _ in messages):
        findings.differs(
            f"its instruction is chosen when the program runs (see line {line}), and was not read", "system"
        )
        return
    findings.settings["systemInstruction"] = text
    if owner not in ("", asker):
        findings.notes.append(f"the instruction is taken from the system message on line {line}")
