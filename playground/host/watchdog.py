"""Ends a child process and its descendants if playground exits first, even by SIGKILL."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from playground.host import process_tree
from playground.host.process_tree import MARKER_VARIABLE, ProcessTree


class Watchdog:
    """A process that reads a pipe from us, and ends `tree` when our exit closes that pipe.

    Create it first, start the child with `variables` in its environment, and call `close` once the child has ended.
    """

    def __init__(self) -> None:
        self.tree = ProcessTree(os.urandom(8).hex())
        self.variables = {MARKER_VARIABLE: self.tree.marker}
        self._process = subprocess.Popen(
            [sys.executable, "-P", process_tree.__file__, self.tree.marker],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # a signal to our process group must not reach it
        )

    def set_root_pid(self, pid: int) -> None:
        """With the child's pid, it and its process group are found even if they clear their environment."""
        assert self._process.stdin
        self.tree.root_pid, self.tree.started_at = pid, time.time()
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{pid} {self.tree.started_at}".encode())

    def close(self) -> None:
        """End the watchdog, and leave `tree` as it is."""
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()
