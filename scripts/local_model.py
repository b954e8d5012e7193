"""Runs a command beside an Ollama that serves SmolLM2-1.7B-Instruct (Hugging Face, Apache 2.0) as `smol`.

The first run installs Ollama from conda-forge with micromamba, and downloads and converts 3.4 GB of weights. All of it
stays in .local-model, or in LOCAL_MODEL_FOLDER.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(os.environ.get("LOCAL_MODEL_FOLDER") or Path(__file__).parent.parent / ".local-model")
OLLAMA = FOLDER / "ollama/bin/ollama"
WEIGHTS = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Ollama finds calls in a reply by the way in which the template writes past ones.
MODELFILE = '''FROM ./smol
PARAMETER stop <|im_end|>
TEMPLATE """<|im_start|>system
{{ or .System "You are a helpful assistant." }}
{{- if .Tools }}

These functions are available:
<tools>[{{ range $n, $tool := .Tools }}{{ if $n }}, {{ end }}{{ $tool }}{{ end }}]</tools>

When one is needed, your whole reply must be:
<tool_call>[{"name": "function_name", "arguments": {"argument": "value"}}]</tool_call>
When none is needed, or its result has arrived, reply in plain text.
{{- end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "assistant" }}<|im_start|>assistant
{{ if .ToolCalls }}<tool_call>[{{ range $n, $call := .ToolCalls }}{{ if $n }}, {{ end }}
{{- "" }}{"name": "{{ $call.Function.Name }}", "arguments": {{ $call.Function.Arguments }}}{{ end }}]</tool_call>
{{- else }}{{ .Content }}{{ end }}<|im_end|>
{{ else if ne .Role "system" }}<|im_start|>user
{{ if eq .Role "tool" }}Function result: {{ end }}{{ .Content }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''


def run(*command: object, **options: object) -> None:
    subprocess.run([*map(str, command)], check=True, cwd=FOLDER, **options)


def install() -> None:
    FOLDER.mkdir(exist_ok=True)
    if not OLLAMA.exists():
        if not shutil.which("micromamba"):
            sys.exit("This needs micromamba, to install Ollama from conda-forge.")
        run("micromamba", "create", "-y", "-p", FOLDER / "ollama", "-c", "conda-forge", "ollama=*=cpu*")
    if not (FOLDER / "smol/model.safetensors").exists():
        run(sys.executable, "-m", "venv", "hub")
        run("hub/bin/pip", "install", "--quiet", "huggingface_hub")
        run(
            "hub/bin/hf",
            "download",
            WEIGHTS,
            "--local-dir",
            "smol",
            "--include",
            "*.json",
            "--include",
            "model.safetensors",
        )


def main() -> int:
    install()
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    environment = os.environ | {"OLLAMA_HOST": host, "OLLAMA_MODELS": str(FOLDER / "models"), "OLLAMA_NO_CLOUD": "1"}
    quiet = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([OLLAMA, "serve"], **quiet) as server:
        try:
            while server.poll() is None and subprocess.run([OLLAMA, "list"], check=False, **quiet).returncode:
                time.sleep(0.2)
            if subprocess.run([OLLAMA, "show", "smol"], check=False, **quiet).returncode:
                (FOLDER / "Modelfile").write_text(MODELFILE)
                run(OLLAMA, "create", "smol", "-q", "q4_K_M", "-f", "Modelfile", env=environment)
            return subprocess.run(sys.argv[1:], env=environment | {"LOCAL_MODEL_HOST": host}, check=False).returncode
        finally:
            server.terminate()


sys.exit(main())
