"""The environment variables that send a program's requests for Gemini to us."""

import json
import os
import re
import shlex
import tempfile
from pathlib import Path

from playground.emulator.other_routes import TOKEN_PATH
from playground.host.atomic_files import replace_files
from playground.host.environment import read_project_environment
from playground.host.places import data_folder
from playground.host.secret_detection import GOOGLE_KEY_FORMAT
from playground.host.secrets import DUMMY_KEY, KEY_VARIABLES

_HOOKS = Path(__file__).parent / "hooks"
# Each framework has a variable of its own.
_FRAMEWORK_KEYS = ("GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_GENAI_API_KEY", "GOOGLE_VERTEX_API_KEY", "LLM_GEMINI_KEY")
# Their keys have the same format as Gemini's, and the program's tools need them.
_OTHER_GOOGLE_SERVICES = r"(?i)maps|places|geocod|weather|youtube|search|cse|sheets|drive|calendar|translate|firebase"


def base_urls(url: str, for_litellm: bool) -> dict[str, str]:
    litellm = {"GEMINI_API_BASE": f"{url}/v1beta"} if for_litellm else {}
    return {"GOOGLE_GEMINI_BASE_URL": url, **litellm, "GOOGLE_VERTEX_BASE_URL": url}


def with_hooks(url: str, direct_hosts: str = "127.0.0.1") -> dict[str, str]:
    """The variables that make Python and Node load our hooks, in addition to whatever the user has in them."""

    def before(name: str, ours: str, separator: str) -> str:
        return separator.join(filter(None, [ours, os.environ.get(name)]))

    def extended(name: str, other: str) -> str:
        """Clients differ in which spelling they read first."""
        hosts = os.environ.get(name) or os.environ.get(other, "")
        return hosts if hosts.strip() == "*" else ",".join(filter(None, [hosts, direct_hosts]))  # * counts only alone

    node_hook = json.dumps(str(_HOOKS / "redirect.cjs"), ensure_ascii=False)
    return {
        "PLAYGROUND_PROXY": url,
        "PYTHONPATH": before("PYTHONPATH", str(_HOOKS), os.pathsep),
        "NODE_OPTIONS": before("NODE_OPTIONS", f"--require {node_hook}", " "),
        "NO_PROXY": extended("NO_PROXY", "no_proxy"),
        "no_proxy": extended("no_proxy", "NO_PROXY"),
    }


class EmulatorVariables:
    """Dummies take the place of the program's credentials, so it needs none, and can spend nothing.

    A replay that is not strict changes only the keys, since the program's tools may rely on Google Cloud.
    """

    def __init__(self, url: str, strict: bool, has_fixed_port: bool) -> None:
        self._url, self._strict = url, strict
        self._folder = tempfile.TemporaryDirectory(prefix="playground-")
        self._dummies = dict.fromkeys((*KEY_VARIABLES, _FRAMEWORK_KEYS[0], *_other_key_variables()), DUMMY_KEY)
        if strict:
            # A shell that the line was pasted into goes on naming the file after the server is started again.
            folder = data_folder() if has_fixed_port else Path(self._folder.name)
            file = folder / f"dummy-credentials-{url.rpartition(':')[2]}.json"
            # Of Google's kinds of credential, this is the one whose token comes from any URL that its file names.
            credentials = dict.fromkeys(("client_id", "client_secret", "refresh_token", "audience"), "playground")
            credentials |= {"type": "external_account_authorized_user", "token_url": url + TOKEN_PATH}
            replace_files({file: json.dumps(credentials).encode()})
            self._dummies["GOOGLE_APPLICATION_CREDENTIALS"] = str(file)

    @property
    def paste_line(self) -> str:
        variables = base_urls(self._url, for_litellm=True) | self._dummies
        return "export " + " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())

    @property
    def for_a_program(self) -> dict[str, str]:
        # The hooks stop a client that they cannot redirect when it looks up the host, which a proxy would hide.
        direct_hosts = "127.0.0.1,.googleapis.com" if self._strict else "127.0.0.1"
        return {
            **base_urls(self._url, for_litellm=True),
            **with_hooks(self._url, direct_hosts),
            **dict.fromkeys(_FRAMEWORK_KEYS, DUMMY_KEY),
            **self._dummies,
            "PLAYGROUND_EMULATOR": "strict" if self._strict else "lenient",
        }

    def close(self) -> None:
        self._folder.cleanup()


def _other_key_variables() -> list[str]:
    """Return the variables of the shell and of the project's `.env` that hold a key for Gemini, by name or by value."""
    variables = read_project_environment(Path.cwd()).from_file | os.environ
    values = (variables.get(name, "").strip() for name in (*KEY_VARIABLES, *_FRAMEWORK_KEYS))
    gemini_keys = {value for value in values if len(value) > 20}

    def holds_gemini_key(name: str, value: str) -> bool:
        if name in _FRAMEWORK_KEYS or re.search("GEMINI.*KEY$", name) or value in gemini_keys:
            return True
        return bool(re.fullmatch(GOOGLE_KEY_FORMAT, value)) and not re.search(_OTHER_GOOGLE_SERVICES, name)

    return [name for name, value in variables.items() if name.isidentifier() and holds_gemini_key(name, value.strip())]
