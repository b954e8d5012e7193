"""Run a command on a pseudo-terminal, send it keys, and read the screen that pyte renders from its output."""

import errno
import os
import select
import subprocess
import sys
import termios
import time
from collections import deque
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from string import ascii_lowercase

import psutil
import pyte
import pytest

from playground.ui.panes.prompt_box import _DOUBLE_PRESS

PLAYGROUND = Path(sys.executable).with_name("playground")
TIMEOUT_SECONDS = 60
_POLL_INTERVAL_SECONDS = 0.05
KEY_SEQUENCES = {
    "enter": "\r",
    "escape": "\x1b",
    "tab": "\t",
    "shift+tab": "\x1b[Z",
    "backspace": "\x7f",
    "delete": "\x1b[3~",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "home": "\x1b[H",
    "end": "\x1b[F",
    "pageup": "\x1b[5~",
    "pagedown": "\x1b[6~",
    "f7": "\x1b[18~",
    **{f"ctrl+{letter}": chr(code) for code, letter in enumerate(ascii_lowercase, start=1)},
}


class Terminal:
    """A 120x40 terminal that runs `command` in a new session. Every failed wait reports the screen."""

    def __init__(self, command, is_controlling=True):
        self.output = bytearray()
        self._screen = pyte.Screen(120, 40)
        self._stream = pyte.ByteStream(self._screen)
        self._descendants = set()
        self._is_at_eof = False
        self._master, slave = os.openpty()
        os.set_blocking(self._master, False)
        termios.tcsetwinsize(slave, (self._screen.lines, self._screen.columns))
        if is_controlling:  # a session leader acquires the first terminal that it opens
            command = ["/bin/sh", "-c", 'exec "$@" <>"$0"', os.ttyname(slave), *command]
        try:
            self.process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, start_new_session=True)
        finally:
            os.close(slave)
        self._root = psutil.Process(self.process.pid)

    @property
    def text(self):
        rows, columns = self._screen.buffer, range(self._screen.columns)
        return "\n".join("".join(rows[y][x].data for x in columns).rstrip() for y in range(self._screen.lines))

    def fail(self, message):
        __tracebackhide__ = True
        pytest.fail(f"{message} (exit status: {self.process.poll()}). The screen:\n{self.text}")

    def read_output(self, timeout=0):
        """Render the pending output, after waiting up to `timeout` seconds for some."""
        readable, _, _ = select.select([] if self._is_at_eof else [self._master], [], [], timeout)
        while readable and not self._is_at_eof:
            try:
                data = os.read(self._master, 65536)
            except BlockingIOError:
                return
            except OSError as error:
                if error.errno != errno.EIO:  # how Linux reports that the last slave descriptor is closed
                    raise
                data = b""
            self._is_at_eof = not data
            self.output += data
            self._stream.feed(data)

    def wait_until(self, condition, description):
        """Return the first true value of `condition()`. Fail on timeout, or as soon as the process has exited."""
        __tracebackhide__ = True
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            has_exited = self.process.poll() is not None
            self.read_output()
            if value := condition():
                self._record_descendants()
                return value
            if has_exited:
                self.fail(f"The process exited while waiting for {description}")
            if time.monotonic() > deadline:
                self.fail(f"Timed out after {TIMEOUT_SECONDS} s waiting for {description}")
            self.read_output(_POLL_INTERVAL_SECONDS)

    def wait_for_text(self, *expected, absent=()):
        """Wait for one screen that contains every `expected` string and no `absent` string."""
        __tracebackhide__ = True

        def is_match():
            text = self.text
            return all(part in text for part in expected) and not any(part in text for part in absent)

        self.wait_until(is_match, f"{list(expected)}" + (f" without {list(absent)}" if absent else ""))

    def wait_until_idle(self, poll_count=5):
        """Wait until no thread of the process or its descendants has been runnable for `poll_count` polls in a row."""
        __tracebackhide__ = True
        samples = deque([True] * poll_count, maxlen=poll_count)

        def is_idle():
            samples.append(
                _has_runnable_thread(self._root) or any(map(_has_runnable_thread, self._get_live_descendants()))
            )
            return not any(samples)

        self.wait_until(is_idle, "the processes to become idle")

    def wait_for_exit(self):
        """Return the exit status."""
        __tracebackhide__ = True
        self.wait_until(lambda: self.process.returncode is not None, "the process to exit")
        return self.process.returncode

    def wait_for_descendants(self):
        """Wait until every recorded descendant has exited."""
        __tracebackhide__ = True
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while processes := self._get_live_descendants():
            if time.monotonic() > deadline:
                self.fail(f"These processes are still running: {processes}")
            self.read_output(_POLL_INTERVAL_SECONDS)

    def type_text(self, text):
        data = text.encode()
        while data:
            self.read_output()
            if self._is_at_eof or not select.select([], [self._master], [], TIMEOUT_SECONDS)[1]:
                self.fail(f"The process does not read the input {text!r}")
            data = data[os.write(self._master, data) :]

    def press_keys(self, *keys):
        """Each key is one character, or a name in `KEY_SEQUENCES`."""
        for previous_key, key in pairwise(("", *keys)):
            if previous_key == "escape":  # in one read, the two would be an Alt chord
                self.wait_until_idle()
            self.type_text(key if len(key) == 1 else KEY_SEQUENCES[key])

    def press_enter_at(self, placeholder):
        """Press Enter in the empty prompt, once it shows `placeholder` and the double-press interval has passed."""
        __tracebackhide__ = True
        self.wait_for_text(placeholder)
        time.sleep(_DOUBLE_PRESS)
        self.press_keys("enter")

    def resize(self, column_count, row_count):
        self.read_output()
        self._screen.resize(row_count, column_count)
        termios.tcsetwinsize(self._master, (row_count, column_count))

    def hang_up(self):
        """Close the master side, as closing a terminal's window does."""
        if self._master is not None:
            os.close(self._master)
            self._master, self._is_at_eof = None, True

    def close(self):
        """Kill the process and its descendants."""
        if self.process.poll() is None:
            self._root.suspend()  # so that it starts no process after they are listed
        for process in (*self._get_live_descendants(), self.process):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.hang_up()

    def _get_live_descendants(self):
        """Return the running processes that were descendants at the end of any wait, even if they are orphans now."""
        self._record_descendants()
        return [process for process in self._descendants if _is_running(process)]

    def _record_descendants(self):
        with suppress(psutil.NoSuchProcess):
            self._descendants.update(self._root.children(recursive=True))


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _has_runnable_thread(process):
    with suppress(psutil.NoSuchProcess):
        statuses = {psutil.Process(thread.id).status() for thread in process.threads()}
        return not statuses.isdisjoint({psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP})
    return True  # a thread or the process has just exited
