"""Every cause that the doctor can name. docs/doctor.md lists them, and a test keeps the two in step.

To add one, write a check under `@cause` in one of these modules. They are reported in the order in which they are
written, so a cause stands before those that it can bring about.
"""

from playground.doctor.cause import Cause
from playground.doctor.causes import (
    clients,
    echoes,
    modes,
    ollama,
    order,
    replies,
    results,
    schemas,
    settings,
    shape,
    turns,
    wording,
)

_MODULES = (shape, ollama, schemas, settings, clients, turns, order, echoes, modes, replies, results, wording)
CAUSES = {each.id: each for module in _MODULES for each in vars(module).values() if isinstance(each, Cause)}
