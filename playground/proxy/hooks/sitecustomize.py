"""Python imports this at start-up in a program that playground has started, and in no other.

It sends requests for Gemini's hosts to the proxy, whichever HTTP library makes them. It runs in the user's own Python,
so it puts nothing of playground's on the import path, and patches a library only once the program has imported it.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys

_PROXY = os.environ.get("PLAYGROUND_PROXY", "")
_HERE = os.path.dirname(os.path.abspath(__file__))


def _redirect_to_the_proxy() -> None:
    file = os.path.join(os.path.dirname(os.path.dirname(_HERE)), "worker", "http_clients.py")
    spec = importlib.util.spec_from_file_location("_playground_http_clients", file)
    assert spec
    assert spec.loader
    clients = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(clients)
    clients.redirect(_PROXY, os.environ.get("PLAYGROUND_EMULATOR", ""))


def _run_the_one_that_this_hides() -> None:
    rest = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", rest)
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if _PROXY and __name__ == "sitecustomize":
    _redirect_to_the_proxy()
    _this = sys.modules[__name__]  # kept alive, since the other takes its name
    _run_the_one_that_this_hides()
