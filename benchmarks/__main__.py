"""Prints each figure as a row of the table in docs/performance.md. Name a module of this package for a part."""

import compileall
import os
import sys
import tempfile

from benchmarks import commands, drills, emulator, growth, project, reloading, screen, watching
from benchmarks.harness import HERE

compileall.compile_dir(HERE.parent / "playground", quiet=1)  # as an installed package would be
with tempfile.TemporaryDirectory() as folder:
    for name in [name for name in os.environ if name.startswith(("GEMINI_", "GOOGLE_"))]:
        del os.environ[name]
    os.environ.update(
        HOME=folder, XDG_DATA_HOME=f"{folder}/data", XDG_CONFIG_HOME=f"{folder}/config", OLLAMA_HOST="127.0.0.1:9"
    )
    os.chdir(folder)
    print("| What | Measured | Baseline or limit | Ratio | Target |\n|---|---|---|---|---|")
    for module in (screen, commands, watching, reloading, emulator, drills, project, growth):
        is_wanted = module.__name__.rpartition(".")[2] in sys.argv or len(sys.argv) == 1
        for figure in module.figures() if is_wanted else ():
            print(figure, flush=True)
