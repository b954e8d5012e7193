"""Restrict a Python process to loopback and Unix sockets, and make the repository's tool sources read-only for it.

Python imports this at startup, through PYTHONPATH. The proxy's own sitecustomize precedes it on the path, and runs it.
"""

import errno
import os
import sys

_ALLOWED_HOSTS = ("127.0.0.1", b"127.0.0.1")
_LOG_PATH = os.environ["NETWORK_GUARD_LOG"]
_SOURCE_DIRECTORIES = tuple(
    os.path.realpath(os.path.join(__file__, "../../../..", name)) + os.sep for name in ("sample_tools", "examples")
)


def _check_network_access(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):  # a Unix address is a path
        host = arguments[1][0]
    else:
        return
    if host not in _ALLOWED_HOSTS:
        with open(_LOG_PATH, "a") as log:  # the test fails even if the process handles the exception
            print(event, host, file=log)
        raise PermissionError(f"{event}: {host!r} is not 127.0.0.1")


def _check_file_access(event, arguments):
    """Random keys can edit a tool's description and write it back to its source."""
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        path = arguments[0]
    elif event == "os.rename":
        path = arguments[1]
    else:
        return
    if not isinstance(path, int) and os.path.realpath(os.fsdecode(path)).startswith(_SOURCE_DIRECTORIES):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)


sys.addaudithook(_check_network_access)
sys.addaudithook(_check_file_access)
