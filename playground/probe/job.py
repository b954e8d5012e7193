"""What every measurement that sends many requests has in common, so that a front end can run any of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable


class Job[Report](ABC):
    title: str
    budget: int  # the most requests that it will send
    requests = 0  # how many of them are done
    stage = ""
    on_progress: Callable[[], None] = staticmethod(lambda: None)

    @property
    @abstractmethod
    def notice(self) -> str:
        """What the user is told before anything is sent."""

    @abstractmethod
    async def run(self) -> Report: ...
