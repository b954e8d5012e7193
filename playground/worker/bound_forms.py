"""The special values of `--bind` and INJECTED. The app imports them at its start, without the rest of the worker."""

import re

OBJECT = re.compile(r"(.+\.py|[^\W\d]\w*(?:\.[^\W\d]\w*)*):([^\W\d]\w*(?:\.[^\W\d]\w*)*)")
WITHHELD = "[not given]"  # a value that a session had, and that the user must give again
IDEMPOTENCY_KEY = "idempotency_key"  # the parameter that a module may list in INJECTED
