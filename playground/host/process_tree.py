"""Finding and ending a child process and all its descendants.

Run as a script, this is the watchdog of `host/watchdog.py`, so it imports no other module of ours.
"""

import os
import sys
import time
lazy from contextlib import suppress

lazy import psutil

MARKER_VARIABLE = "PLAYGROUND_RUN"  # descendants inherit it, so it identifies those whose parent has exited
GRACE_SECONDS = 2.0  # between SIGTERM and SIGKILL
POLL_SECONDS = 0.01
_CLOCK_TOLERANCE_SECONDS = 2.0  # Linux derives a process's creation time from a boot time in whole seconds


class ProcessTree:
    def __init__(self, marker: str, root_pid: int = 0, started_at: float = 0.0) -> None:
        """`marker` is the value of MARKER_VARIABLE in the tree. `root_pid` was in use at the time `started_at`."""
        self.marker, self.root_pid, self.started_at = marker, root_pid, started_at
        self._terminated: set[psutil.Process] = set()

    @property
    def is_terminating(self) -> bool:
        """Whether any process that got SIGTERM is still running."""
        return any(map(_is_running, self._terminated))

    def measure_cpu_seconds(self) -> float:
        """Return the CPU time of the running processes, and of the children that they have waited for."""
        seconds = 0.0
        for process in self._find_processes():
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
        return seconds

    def terminate(self) -> None:
        """Send SIGTERM to each process that has not had it yet, parents first."""
        for process in self._find_processes():
            if process not in self._terminated:
                self._terminated.add(process)
                with suppress(psutil.Error):
                    process.terminate()

    def kill(self) -> None:
        killed: set[psutil.Process] = set()
        while processes := set(self._find_processes()) - killed:  # one may have forked since the last scan
            killed |= processes
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()

    def _find_processes(self) -> list[psutil.Process]:
        children: dict[int, list[psutil.Process]] = {}
        members, root_pid = [], self._get_root_pid()
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                children.setdefault(process.ppid(), []).append(process)
                if (
                    process in self._terminated
                    or (root_pid and root_pid in (pid, os.name != "nt" and os.getpgid(pid)))
                    or process.environ().get(MARKER_VARIABLE) == self.marker
                ):
                    members.append(process)
        for process in members:  # the list grows by descendants that have cleared their environment
            members += children.pop(process.pid, [])
        return list(dict.fromkeys(members))

    def _get_root_pid(self) -> int:
        """Return the root's pid, which may also be its process group, or 0 if a later process has reused it."""
        with suppress(psutil.Error):
            if psutil.Process(self.root_pid).create_time() > self.started_at + _CLOCK_TOLERANCE_SECONDS:
                return 0
        return self.root_pid


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _end_tree_at_eof(marker: str) -> None:
    root_pid, started_at = sys.stdin.read().split() or ("0", "0")
    tree = ProcessTree(marker, int(root_pid), float(started_at))
    tree.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while tree.is_terminating and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    tree.kill()


if __name__ == "__main__":
    _end_tree_at_eof(sys.argv[1])
