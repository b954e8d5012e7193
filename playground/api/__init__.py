"""The Python API: a front end on the engine that blocks, so that the same calls work in a script and in Jupyter."""
