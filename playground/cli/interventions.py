"""What `run` does at a pause, where a user at the screen would inject a reply, break a request or switch the phase."""

import re
from dataclasses import dataclass
from typing import Any

import click

from playground.cli.option_groups import all_of
from playground.cli.output import notice
from playground.core.reading import Call
from playground.core.values import parse_json
from playground.core.wording import clip, names
from playground.dialects.broken_requests import WAYS_TO_BREAK
from playground.dialects.injection import FAILURES, parse_calls
from playground.engine import Engine
from playground.errors import InputError
from playground.host.files import about

intervention_options = all_of(
    click.option(
        "--inject",
        multiple=True,
        metavar="[TURN=]REPLY",
        help="Make up a reply: calls as JSON, text:WORDS, or a failure such as 503 or malformed. Repeatable.",
    ),
    click.option(
        "--tamper", multiple=True, metavar="[TURN=]HOW", help="Break a request, as in 'drop the signature'. Repeatable."
    ),
    click.option("--switch", multiple=True, metavar="TURN=PHASE", help="Switch to this phase then. Repeatable."),
    click.option(
        "--resend", type=click.IntRange(0), default=0, metavar="N", help="Send again after any failure, N times in all."
    ),
    click.option(
        "--tool-retries", multiple=True, metavar="NAME=N", help="Try a tool again after an error or a hang. Repeatable."
    ),
)


@dataclass(eq=False)
class _Planned:
    option: str
    turn: int | None  # None for the first at which it can be done
    what: str

    def __str__(self) -> str:
        return f"--{self.option} {f'{self.turn}=' if self.turn else ''}{clip(self.what, 60)}"


class Interventions:
    def __init__(self, options: dict[str, Any]) -> None:
        """Whatever can be checked is checked here, before any request is spent."""
        self.undone = [_planned(option, text) for option in ("switch", "tamper", "inject") for text in options[option]]
        self._retries = dict(map(_retries_of, options["tool_retries"]))
        self._resends: int = options["resend"]

    def prepare(self, engine: Engine) -> None:
        for name, retries in self._retries.items():
            with about("--tool-retries"):
                engine.tools.change(name, retries=retries)
        for each in self.undone:
            if each.option == "switch":
                with about(each):
                    engine.state.settings.changed({"phase": each.what})

    async def finish(self, engine: Engine) -> None:
        stop = await engine.loop.finish(lambda: self._intervene(engine))
        while stop.can_resend and self._resends:
            self._resends -= 1
            notice(f"{stop.why} Sending it again.", "warn")
            if not self._intervene(engine):
                await engine.loop.send()
            stop = await engine.loop.finish(lambda: self._intervene(engine))

    def _intervene(self, engine: Engine) -> bool:
        """Do the next thing that is planned for the request that is ready. Returns whether there was one."""
        turn = engine.state.turn.number + 1 if engine.state.turn else 1
        for each in self.undone:
            if each.turn in (turn, None) and _carry_out(each, engine):
                self.undone.remove(each)
                return True
        return False


def _carry_out(planned: _Planned, engine: Engine) -> bool:
    if planned.option == "switch":
        engine.configure({"phase": planned.what})
    elif planned.option == "inject":
        engine.controller.inject_response(*_reply_in(planned.what))
    elif engine.state.tamper or not engine.overrides.tampering_like(planned.what):
        return False  # a request takes one change, so a second waits for the next
    else:
        engine.overrides.tamper_like(planned.what)
    return True


def _planned(option: str, text: str) -> _Planned:
    numbered = re.fullmatch(r"([0-9]{1,6})\s*=(.*)", text.strip(), re.DOTALL)
    planned = _Planned(option, int(numbered[1]) if numbered else None, (numbered[2] if numbered else text).strip())
    with about(planned):
        if planned.turn == 0:
            raise InputError("turns count from 1")
        if option == "switch" and not (numbered and planned.what):
            raise InputError("write it as TURN=PHASE, as in 2=act")
        if option == "inject":
            _reply_in(planned.what)
        if option == "tamper" and not (planned.what and any(_begins_alike(planned.what, way) for way in WAYS_TO_BREAK)):
            raise InputError(f"begin with one of these, and add a function's name if you like: {names(WAYS_TO_BREAK)}")
    return planned


def _begins_alike(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _reply_in(text: str) -> tuple[str, tuple[Call, ...], str]:
    """Its text, its calls and its failure, of which it has one."""
    if text.startswith("text:") and (words := text.removeprefix("text:").strip()):
        return words, (), ""
    if text.startswith(("{", "[")):
        return "", parse_calls(parse_json(text)), ""
    if failure := next((each for each in FAILURES if text in (each, each.split()[0])), ""):
        return "", (), failure
    raise InputError(f"give calls as JSON, text:WORDS, or one of these failures: {names(FAILURES)}")


def _retries_of(text: str) -> tuple[str, int]:
    if not (written := re.fullmatch(r"(.+)=\s*([0-9]{1,6})", text.strip())):
        raise InputError(f"--tool-retries {clip(text)}: write it as NAME=N, as in search=2")
    return written[1].strip(), int(written[2])
