"""Replies from a script. The request's own history says which is due, so many clients can share one script."""

import base64
import hashlib
import json
import os
from collections import OrderedDict
from functools import lru_cache
from pathlib import Path

from playground.core.endings import SCRIPT_ERROR_PREFIX
from playground.core.kinds import Mode
from playground.core.reading import Call
from playground.core.schema import schema_of
from playground.core.validation import argument_problem
from playground.core.values import canonical, compact
from playground.core.wording import clip, count, names, suggestion
from playground.dialects.auxiliary import AuxiliaryKind, classify_auxiliary_request
from playground.dialects.dialect import Draft
from playground.dialects.requests import Request
from playground.dialects.view import RequestView
from playground.emulator.generic import build_generic_response, matches_output_format
from playground.emulator.progress import progress_of
from playground.emulator.script import ReplyScript, Round, find_matching_key, read_script
from playground.emulator.source import Asked, HttpFailure, NoReplyError, ReplySource
from playground.errors import InputError
from playground.host.stamps import Stamp, stamp_of

_MOST_HISTORIES = 2000

type _RoundId = tuple[str, int]  # the script's key, and the index in its list


class Scripted(ReplySource):
    name, label = "the script", "scripted"

    def __init__(self, script: ReplyScript) -> None:
        self._has_served_script = self._has_served_calls = self._has_served_generic = False
        self._served_rounds: set[_RoundId] = set()
        self._set_script(script)

    def _set_script(self, script: ReplyScript) -> None:
        self._script = script
        drafts = (round_.draft for rounds in script.values() for round_ in rounds if round_.draft)
        self._function_names = frozenset(call.name for draft in drafts for call in draft.calls)
        self._failures_served = OrderedDict[bytes, int]()  # by the history that they were served to
        self._displaced_rounds: dict[_RoundId, str] = {}  # each with its error message

    def is_auxiliary(self, request: Request) -> bool:
        return self._classify_unscripted(request.view) is not None

    def describe_unused(self) -> str:
        if self._has_served_generic and not self._has_served_script:
            return (
                f"No reply of {self.name} was served: every request was taken for an auxiliary one, and got a generic "
                "response. Check that the program sends its tools, and that the script's text fits its output schema."
            )
        for (key, index), message in self._displaced_rounds.items():
            # Every prompt matches the empty key, so that match is no evidence against a program that got other calls.
            if (key, index) not in self._served_rounds and (key or not self._has_served_calls):
                return message
        return ""

    def _record_displaced_round(self, view: RequestView) -> None:
        """Record the scripted calls, if any, that `view` matched before it got a generic response."""
        progress = progress_of(view)
        key, index = find_matching_key(self._script, progress.prompt), progress.replies
        if view.names or key is None or index >= len(self._script[key]):
            return
        round_ = self._script[key][index]
        if round_.draft and round_.draft.calls:
            self._displaced_rounds.setdefault(
                (key, index),
                f"The scripted call to {names(call.name for call in round_.draft.calls)} ({round_.origin}) was never "
                f"served. The prompt {compact(clip(progress.prompt))} matched it, but that request declared no "
                "function and got a generic response. Check that the program sends its tools. If the request is "
                "auxiliary, give it a text reply under a longer key that only its prompt contains.",
            )

    def _classify_unscripted(self, view: RequestView) -> AuxiliaryKind | None:
        """Return the kind of an auxiliary request, unless the script has a reply that fits it."""
        if not (kind := classify_auxiliary_request(view, self._function_names)):
            return None
        progress = progress_of(view)
        key = find_matching_key(self._script, progress.prompt)
        if key is not None and progress.replies < len(rounds := self._script[key]):
            return None if _fits_request(rounds[progress.replies], view) else kind
        # A script with no calls may be for a program whose main requests look like this one.
        return kind if self._function_names or kind is AuxiliaryKind.SCHEMA_CALL else None

    async def reply_to(self, asked: Asked) -> Draft | HttpFailure:
        view = asked.whole.view
        if kind := self._classify_unscripted(view):
            self._has_served_generic = True
            self._record_displaced_round(view)
            if kind is AuxiliaryKind.STRUCTURED:
                asked.warn(
                    "A request for structured output declared no function, and the script had no reply that fits its "
                    "schema, so it got a generic response. To serve text that does not fit, add `unchecked: true`."
                )
            return build_generic_response(view, kind)
        current_round = self._round_for(asked)
        self._has_served_script = True
        self._has_served_calls |= bool(current_round.draft and current_round.draft.calls)
        if current_round.failures and (failure := self._next_failure(current_round, asked)):
            return failure
        if segment := _get_next_segment(current_round, view.continuation_token.text):
            return segment
        assert current_round.draft
        # The declarations of a cache are out of our sight.
        for call in () if current_round.unchecked or view.cache else current_round.draft.calls:
            if problem := why_impossible(call, view):
                raise NoReplyError(
                    f"{SCRIPT_ERROR_PREFIX} is stale ({current_round.origin}): {problem} To serve that call anyway, "
                    "give its reply `unchecked: true`."
                )
        return current_round.draft

    def _round_for(self, asked: Asked) -> Round:
        progress = progress_of(asked.whole.view)
        key, shown = find_matching_key(self._script, progress.prompt), compact(clip(progress.prompt))
        if key is None:
            keys = names(compact(clip(key, 40)) for key in self._script)
            raise NoReplyError(
                f"{SCRIPT_ERROR_PREFIX} has no reply to the prompt {shown}, which holds none of: {keys}."
            )
        first, *later = rounds = self._script[key]
        if progress.replies >= len(rounds):
            done = count(progress.replies, "round")
            raise NoReplyError(f"{SCRIPT_ERROR_PREFIX} has no reply left for {shown}, after {done} of results.")
        if later and first.draft and not (first.draft.calls or progress.replies or progress.is_first_prompt):
            asked.warn(
                f"Each new prompt starts its list again, so its first reply was served ({first.origin}). To answer "
                "prompts differently, make the script a mapping from text in the prompt to a list."
            )
        self._served_rounds.add((key, progress.replies))
        return rounds[progress.replies]

    def _next_failure(self, current_round: Round, asked: Asked) -> HttpFailure | Draft | None:
        """A retry has the history of the request that failed. If no reply follows, the last failure stays."""
        identity = [asked.whole.history, bool(asked.whole.view.names)]  # a title request may have the agent's history
        history = hashlib.sha256(canonical(identity).encode()).digest()
        served = self._failures_served.pop(history, 0)
        self._failures_served[history] = served + 1
        if len(self._failures_served) > _MOST_HISTORIES:
            self._failures_served.popitem(last=False)
        if served < len(current_round.failures):
            return current_round.failures[served]
        return None if current_round.draft else current_round.failures[-1]


class ScriptFile(Scripted):
    """It is read again whenever it has been saved. A save with a mistake leaves the last good script in use."""

    def __init__(self, path: Path) -> None:
        self._path, self.name = path, path.name
        self._stamp = self._read_stamp()
        super().__init__(read_script(path))

    async def reply_to(self, asked: Asked) -> Draft | HttpFailure:
        if (stamp := self._read_stamp()) != self._stamp:
            self._stamp = stamp
            try:
                self._set_script(read_script(self._path))
            except InputError as error:
                asked.warn(f"The script was not reloaded, so its last good version answers. {error}")
        return await super().reply_to(asked)

    def _read_stamp(self) -> Stamp:
        return stamp_of(self._path) if os.path.isfile(self._path) else []  # a pipe is read only once


def _fits_request(current_round: Round, view: RequestView) -> bool:
    """Return whether a model could give the reply of `current_round` to an auxiliary request."""
    if not (draft := current_round.draft):
        return True
    if draft.calls:
        return all(call.name in view.names for call in draft.calls)
    if current_round.unchecked or draft.finish != "STOP":
        return True
    return not view.names and matches_output_format(
        "".join(part.text for part in (*current_round.segments, draft)), view
    )


def _get_next_segment(current_round: Round, token: str) -> Draft | None:
    """Return the segment that follows the one with the continuation `token`, or None if the last reply is next."""
    tokens = [base64.b64encode(b"playground-%07d" % index).decode() for index in range(len(current_round.segments))]
    for previous_token, segment, next_token in zip(["", *tokens], current_round.segments, tokens, strict=False):
        if token == previous_token:
            return segment._replace(continuation_token=next_token)
    return None


def why_impossible(call: Call, view: RequestView) -> str:
    """Why Gemini could not have made this call in reply to this request, if it could not."""
    setup = view.setup
    if call.name not in view.names:
        declared = f"It declares {names(view.names)}." if view.names else "It declares no function."
        return f"the request does not declare {call.name}. {declared}{suggestion(call.name, view.names)}"
    if setup.mode is Mode.NONE:
        return f"it calls {call.name}, but the request has mode NONE."
    if setup.mode.takes_names and setup.allowed and call.name not in setup.allowed:
        return f"it calls {call.name}, but the request allows only {names(setup.allowed)}."
    problem = _argument_problem(json.dumps([setup.declarations[view.names.index(call.name)], call.args]))
    return f"the arguments of {call.name} break the declared schema: {problem}." if problem else ""


@lru_cache(maxsize=256)
def _argument_problem(declaration_and_arguments: str) -> str:
    declaration, arguments = json.loads(declaration_and_arguments)
    return argument_problem(schema_of(declaration), arguments, accepts_broken_schema=True)
