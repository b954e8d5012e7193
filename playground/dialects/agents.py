"""Telling a program's agents apart, and reading what ADK tells one agent of the others."""

import ast
import json
import re
from contextlib import suppress

from playground.core.steps import ADK_CONTEXT
from playground.core.values import Json, as_text, parse_json
from playground.dialects.view import RequestView, Setup, TurnView
from playground.errors import InputError

ADK_TOOLS = ("transfer_to_agent", "exit_loop")  # they only steer the agents
_NAMED = re.compile(r'Your internal name is "([^"\n]{1,100})"')  # by ADK
_RELAYED_REPLY = re.compile(r"^\[(.{1,200}?)\] (?:said:|called tool)", re.MULTILINE)
_RELAYED_RESULT = re.compile(r"\[.{1,200}?\] `(.{1,200}?)` tool returned result:(.*)", re.DOTALL)
_FENCE = re.compile(r"<<<(BEGIN|END)_QUOTED_AGENT_CONTENT>>>")
_SAME_INSTRUCTION = 0.7  # the share of words that stays when a program fills in a date or its state
_LONGEST_LITERAL = 100_000


def written_name(setup: Setup) -> str:
    """The agent's name, if its framework has written one into the instruction."""
    found = _NAMED.search(setup.system)
    return found[1] if found else ""


def tool_names(setup: Setup) -> set[str]:
    return {as_text(each.get("name")) for each in setup.declarations}


def is_same_agent(one: Setup, other: Setup) -> bool:
    """One agent may swap its tools or fill in its instruction, but does not do both at once."""
    if one.system and one.system == other.system:
        return True
    if written_name(one) or written_name(other):
        return written_name(one) == written_name(other)
    ours, theirs = tool_names(one), tool_names(other)
    if not (one.system or other.system):
        return bool(ours & theirs) or not (ours and theirs)
    first, second = (set(re.findall(r"[^\W\d]+", each.system.lower())) for each in (one, other))
    return ours == theirs and len(first & second) >= _SAME_INSTRUCTION * len(first | second)


def may_be_rewritten(old: Setup, new: Setup) -> bool:
    ours, theirs = tool_names(old), tool_names(new)
    return written_name(old) == written_name(new) and (ours == theirs or bool(ours & theirs))


def is_adk_context(turn: TurnView) -> bool:
    return turn.is_prompt and turn.text.startswith(ADK_CONTEXT)


def relayed_author(turn: TurnView) -> str:
    """The other agent whose reply this turn quotes, if it quotes one."""
    found = _RELAYED_REPLY.search(turn.text[:2000]) if turn.of_kind("text") else None
    return found[1] if found else ""


def relayed_results(view: RequestView) -> dict[str, Json]:
    """The results that other agents have had since this one last spoke, by the name of the tool."""
    results: dict[str, Json] = {}
    for turn in reversed(view.turns):
        if turn.role == "model":
            break
        for found in map(_RELAYED_RESULT.match, (part.text for part in turn.parts if is_adk_context(turn))):
            if found and found[1] not in results:
                results[found[1]] = _value_of(_FENCE.sub("", found[2]).strip())
    return results


class _UnwrapFrozendicts(ast.NodeTransformer):
    """Replaces the repr of a frozendict with a dict literal, which `ast.literal_eval` accepts."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(func=ast.Name(id="frozendict"), args=[] | [ast.Dict()], keywords=[]):
                return self.generic_visit(node.args[0]) if node.args else ast.Dict()
            case _:
                return node


def _value_of(printed: str) -> Json:
    """ADK writes a result as Python prints it."""
    if len(printed) < _LONGEST_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, InputError):
            tree = _UnwrapFrozendicts().visit(ast.parse(printed, mode="eval"))
            return parse_json(json.dumps(ast.literal_eval(tree)))
    return printed
