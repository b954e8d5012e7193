"""Starts the worker as a package of its own, so that the user's environment need not have ours."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    package = types.ModuleType("_playground_worker")
    package.__path__ = [folder]
    sys.modules[package.__name__] = package
    importlib.import_module("_playground_worker.serve").main()
