"""What a drill needs of a program's request. Each function says why the request will not do, or else nothing."""

from playground.core.kinds import Mode
from playground.core.models import family
from playground.dialects import dialect_of
from playground.dialects.requests import Request
from playground.drill.records import Named, Need


def route(*apis: str) -> Need:
    def need(request: Request, named: Named) -> str:
        titles = " and ".join(dialect_of(api).title for api in apis)
        return "" if request.api in apis else f"Only {titles} gives this, and the program uses {request.dialect.title}."

    return need


def stream(request: Request, named: Named) -> str:
    return "" if request.stream else "The program does not stream."


def thoughts(request: Request, named: Named) -> str:
    return "" if request.view.setup.thoughts else "The program does not ask for thoughts."


def signatures(request: Request, named: Named) -> str:
    model = request.view.setup.model
    return "" if family(model).needs_signatures else f"Only Gemini 3 and later do this, and the model is {model}."


def words(request: Request, named: Named) -> str:
    if request.view.setup.mode is Mode.ANY:
        return "In mode ANY the model only calls."
    return "The program asks for JSON, so the model writes no prose." if request.view.json_output else ""


def free_decoding(request: Request, named: Named) -> str:
    mode = request.view.setup.mode
    return f"Mode {mode} holds the model to the declarations." if mode.takes_names else ""


def call_without_arguments(request: Request, named: Named) -> str:
    return "" if any(not call.args for call in named) else "Name a call that has no arguments, as in --call 'NAME={}'."


def call_with_arguments(request: Request, named: Named) -> str:
    return "" if any(call.args for call in named) else "None of the named calls has an argument."
