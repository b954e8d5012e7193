"""What a script must know to trim and summarize results as the session did."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from playground.core import oversize, trimming
from playground.core.kinds import Oversize
from playground.core.literals import prose
from playground.core.state import CallState
from playground.dialects.client_code import ClientCode
from playground.dialects.text_requests import writing_request
from playground.export.plan import Plan


class Rule(NamedTuple):
    how: str
    limit: int  # in bytes


_CARRIED: tuple[Callable[..., object], ...] = (trimming.size_of, trimming.trimmed, trimming.cut)
_WHOLE = Rule(Oversize.WARN.value, 0)


class Shortening:
    """The session's last settings are the script's rule. A call that went otherwise is listed as an exception."""

    def __init__(self, plan: Plan, code: ClientCode) -> None:
        self._settings, self._code = plan.final.settings, code
        limit = oversize.limit_of(self._settings)
        is_on = limit and self._settings.oversize is not Oversize.WARN
        self.rule = Rule(self._settings.oversize.value, limit) if is_on else _WHOLE
        self.exceptions = [rule for call in plan.calls if (rule := self.find_exception(call.state))]
        self._ways = {rule.how for rule in (self.rule, *self.exceptions)}

    def find_exception(self, call: CallState) -> Rule | None:
        if not call.result:
            return None
        if not call.shortened:
            is_large = self.rule != _WHOLE and oversize.is_oversized(self._settings, call.result)
            return _WHOLE if is_large else None
        done = Rule(call.shortened.how.value, call.shortened.limit)
        is_trimmed_error = call.result.failed and done.limit == self.rule.limit  # the script only trims those too
        return None if done == self.rule or is_trimmed_error else done

    @property
    def is_needed(self) -> bool:
        return self._ways != {Oversize.WARN}

    @property
    def summarizes(self) -> bool:
        return Oversize.SUMMARIZE in self._ways

    @property
    def trimming_source(self) -> str:
        return "\n\n".join([inspect.getsource(each) for each in _CARRIED])

    @property
    def constants(self) -> dict[str, Any]:
        request = writing_request(self._settings, "")
        envelope = {key: value for key, value in request.body.items() if key != request.dialect.history_key}
        return {
            "SUMMARY_MODEL": request.model,
            "SUMMARY_CONFIG": self._code.config(self._code.written(self._code.arguments(envelope), [])),
            "SUMMARY_PROMPT": prose(oversize.SUMMARY_PROMPT),
            "SUMMARY_NOTE": prose(oversize.SUMMARY_NOTE),
            "LONGEST_TO_SUMMARIZE": oversize.LONGEST_TO_SUMMARIZE,
            "BYTES_PER_WORD": oversize.BYTES_PER_WORD,
        }
