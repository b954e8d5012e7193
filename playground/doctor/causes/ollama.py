"""Causes in what Ollama keeps from a local model, which would otherwise take the blame."""

from collections.abc import Iterator

from playground.core.kinds import Service
from playground.core.schema import schema_of
from playground.core.validation import argument_problem
from playground.core.values import as_text
from playground.core.wording import clip
from playground.dialects.view import NOWHERE
from playground.doctor import ollama
from playground.doctor.case import Case
from playground.doctor.cause import HINT, WARNING, Finding, at, cause


@cause(
    "context-cut",
    "Ollama cut the request to fit its context",
    ollama.MORE_CONTEXT,
    explains=("undeclared-function-called", "malformed-function-call"),
    draws_400=False,
)
def context_cut(case: Case) -> Iterator[Finding]:
    if case.reply and (message := ollama.context_cut(case.view, case.reply, case.earlier_counts)):
        yield Finding(WARNING, at(case.view.history), message)


@cause(
    "schema-keywords-dropped", "Ollama keeps a part of a schema from the model", ollama.SAY_IT_IN_WORDS, draws_400=False
)
def schema_keywords_dropped(case: Case) -> Iterator[Finding]:
    reply, view = case.reply, case.view
    backend = reply.backend if reply else case.backend
    if backend is not Service.LOCAL and not (reply and ollama.is_from_ollama(reply)):
        return
    calls = [(part.name.text, part.payload.value) for turn in view.current for part in turn.of_kind("call")]
    calls += [(call.name, call.args) for call in (case.reading.calls if case.reading else ())]
    sent = zip(view.declarations, view.setup.declarations, strict=False)
    for spot, declaration in (*sent, *((NOWHERE, each) for each in case.withheld)):
        name, schema = as_text(declaration.get("name")), schema_of(declaration)
        if not (lost := ollama.schema_losses(declaration)):
            continue
        is_broken = any(argument_problem(schema, args) for called, args in calls if called == name)
        if spot or is_broken:
            shown = clip("; ".join(lost), 300)
            message = f"Ollama keeps a part of the schema of `{clip(name, 60)}` from the model: {shown}."
            yield Finding(WARNING if is_broken else HINT, at(spot), message)
