"""Running Python as a process, without importing the large libraries again each time.

The SDK takes seconds to import. So each process is forked from one that has imported the libraries, and none of our
own code. It has its own arguments, variables, folder, streams and exit status, as a new interpreter would.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_TIMEOUT = 60
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["click", "google.genai.interactions", "httpx2", "jinja2", "jsonschema", "pytest", "uvicorn", "yaml"]
)


def fresh_python(*arguments, stdin="", **options):
    """A new interpreter, for a test of what is imported or of how Python starts."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, input=stdin, timeout=_TIMEOUT, check=False, **options
    )


def python(*arguments, stdin="", env=None, cwd="."):
    """`arguments` start with a script, with -m and a module, or with -c and code."""
    arguments = [*map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin)
        process = _FORKS.Process(target=_main, args=(arguments, dict(env or os.environ), Path(cwd).resolve(), streams))
        process.start()
        process.join(_TIMEOUT)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, _TIMEOUT)
        return subprocess.CompletedProcess(arguments, process.exitcode, streams[1].read_text(), streams[2].read_text())


def _main(arguments, variables, folder, streams):
    gc.freeze()  # or every collection would walk through the libraries
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for descriptor, file in enumerate(streams):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT | os.O_APPEND), descriptor)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115 - multiprocessing has replaced it
    del sys.modules["tests"], sys.modules[__name__]  # the program may have a package of that name
    try:
        if arguments[0] == "-m":
            sys.argv, sys.path[0] = arguments[1:], str(folder)
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        elif arguments[0] == "-c":
            sys.argv, sys.path[0] = ["-c", *arguments[2:]], ""
            exec(arguments[1], {"__name__": "__main__"})  # noqa: S102
        else:
            sys.argv, sys.path[0] = arguments, str(Path(arguments[0]).resolve().parent)
            runpy.run_path(arguments[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()  # multiprocessing would leave without them
