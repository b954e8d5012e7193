"""What the engine's collaborators share. Each part can be replaced, so they look it up here every time."""

import os
import weakref

from playground.backends.backend import Backend
from playground.core.loop import Action, next_action
from playground.core.session import Session
from playground.core.settings import flattened
from playground.core.state import State
from playground.engine.front_end import FrontEnd
from playground.launch import Launch
from playground.tools.toolbox import Toolbox
lazy from playground.proxy.server import Proxy


class Parts:
    def __init__(self, session: Session, launch: Launch, front_end: FrontEnd) -> None:
        self.session, self.launch, self.front_end = session, launch, front_end
        self.chosen = set(flattened(launch.settings))  # the settings that the user has given, by an option or by hand
        self.proxy: Proxy | None = None
        self.backend = Backend(launch.connection)
        self.toolbox = Toolbox(launch.python, launch.project, launch.environment)
        self.toolbox.bound.give(launch.bound)
        self.toolbox.bound.restore(session.state.tools.values(), launch.agrees)
        _IN_USE.add(self)

    @property
    def state(self) -> State:
        return self.session.state

    @property
    def action(self) -> Action:
        return next_action(self.state)

    @property
    def is_intercepted(self) -> bool:
        """Whether a proxied program appends to the current branch."""
        return self.proxy is not None and self.proxy.interceptor.is_current_branch_intercepted


_IN_USE: weakref.WeakSet[Parts] = weakref.WeakSet()
_PARENTS_OWN: list[object] = []  # never collected, since that would end the parent's workers


def _part_from_parent() -> None:
    """A forked child starts workers and connections of its own, when it first needs them."""
    for parts in _IN_USE:
        _PARENTS_OWN.extend([parts.backend, parts.toolbox])
        parts.backend, parts.toolbox = Backend(parts.backend.connection), parts.toolbox.with_nothing_running()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_part_from_parent)
