"""The environment variables with which `check` and `tools` change how the worker loads a module."""

PLACEHOLDER_KEY_VARIABLE = "PLAYGROUND_PLACEHOLDER_KEY"  # holds the value for each key that an import lacks
ALL_AGENTS_VARIABLE = "PLAYGROUND_READ_ALL_AGENTS"  # if it is set, the tools of sub-agents are read too
