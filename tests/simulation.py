"""A backend whose model is a function, with no HTTP beneath it, for simulations of many thousands of requests."""

from playground.backends.connection import Connection
from playground.core.kinds import Service
from playground.core.steps import Reply
from playground.dialects import with_reading
from playground.host.secrets import Secret


class Simulated:
    connection = Connection(Service.DEVELOPER, Secret("none"))

    def __init__(self, model):
        self.model, self.seen = model, []

    async def warm_up(self, api):
        pass

    async def send(self, request, timeout=0):
        self.seen.append(request)
        body = self.model(request)
        return with_reading(Reply(status=body.get("error", {}).get("code", 200), body=body))
