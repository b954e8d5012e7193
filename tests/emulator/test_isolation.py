"""Nothing under the emulator reaches Google. Each program runs under a guard that allows only loopback."""

import shutil
import sys

import pytest

from tests.proxy.test_any_client import BODY, NODE_LOOPBACK_ONLY, URL
from tests.support import LOOPBACK_ONLY, ROOT, cli, write

HOST = "generativelanguage.googleapis.com"
EVERY_BACKEND = f"""{LOOPBACK_ONLY}
import asyncio, os, google.auth, google.auth.transport.requests, google.oauth2.credentials
from google import genai

def ask(**options):
    client = genai.Client(**options)
    asked = {{"model": "gemini-3.8-flash", "contents": "Hi"}}
    print(client.models.generate_content(**asked).text, asyncio.run(client.aio.models.generate_content(**asked)).text)
    return client

def expired():
    names = ("refresh_token", "client_id", "client_secret")
    return google.oauth2.credentials.Credentials(None, token_uri="https://oauth2.googleapis.com/token", **dict.fromkeys(names, "x"))

ask()
ask(api_key="mine", http_options={{"base_url": "https://{HOST}"}})
ask(api_key="mine", http_options={{"base_url": "http://127.0.0.1:9/gateway"}})
ask(vertexai=True)
ask(vertexai=True, project="p", location="us-central1")
own = ask(vertexai=True, project="p", location="eu", credentials=expired())
print(own.interactions.create(model="gemini-3.8-flash", input="Hi").output_text)
os.environ.update(GOOGLE_GENAI_USE_VERTEXAI="true", GOOGLE_CLOUD_PROJECT="p", GOOGLE_CLOUD_LOCATION="global")
ask()
credentials, _ = google.auth.default()  # as the frameworks that do not use the SDK get their token
credentials.refresh(google.auth.transport.requests.Request())
print(credentials.token)
"""


def served(*command):
    return cli("serve", "--script", write("replies.yaml", "- text: Hello"), "--", *command)


def test_the_sdk_is_answered_however_it_chose_its_backend():
    done = served(sys.executable, write("app.py", EVERY_BACKEND))
    assert done.stdout.split() == [*["Hello"] * 15, "playground-dummy-key"]
    assert "Both GOOGLE_API_KEY" not in done.stderr


def test_a_python_client_that_cannot_be_redirected_is_stopped():
    write("grpc.py", "def secure_channel(target, credentials): print('opened', target)")
    source = f"""{LOOPBACK_ONLY}
import grpc, http.client, urllib.request
assert all(map(urllib.request.proxy_bypass, ["{HOST}", "us-east1-aiplatform.googleapis.com"]))
grpc.secure_channel("firestore.googleapis.com:443", None)
for attempt in (http.client.HTTPSConnection("{HOST}").connect, lambda: grpc.secure_channel("us-east1-aiplatform.googleapis.com:443", None)):
    try:
        attempt()
    except OSError as error:
        print(error)
"""
    said = cli("serve", "--allow-no-requests", sys.executable, write("app.py", source)).stdout
    assert said.count("playground stopped a connection") == 2
    assert "opened firestore" in said


def test_a_replay_that_is_not_strict_leaves_google_cloud_to_the_programs_tools():
    write("grpc.py", "def secure_channel(target, credentials): print('opened', target)")
    source = "import grpc, os; grpc.secure_channel('aiplatform.googleapis.com', None); print(list(os.environ))"
    options = ("--headless", "--no-strict", "--allow-no-requests", "--replay", ROOT / "sessions/chain.jsonl")
    said = cli("proxy", *options, sys.executable, write("app.py", source)).stdout
    assert "opened aiplatform" in said
    assert "GOOGLE_APPLICATION_CREDENTIALS" not in said


@pytest.mark.skipif(not shutil.which("node"), reason="it needs Node")
def test_node_is_redirected_or_stopped(monkeypatch):
    source = f"""
import {{ request }} from "node:https";
import {{ connect }} from "node:tls";
request("{URL}", {{ method: "POST" }}, (response) => response.pipe(process.stdout)).end('{BODY}');
await fetch("http://127.0.0.1:9/v1beta/models/m:generateContent", {{ method: "POST", body: '{BODY}' }});
connect(443, "{HOST}").on("error", (error) => console.log(error.message));
"""
    # The guard stands beneath our hook, which takes the place of what it finds.
    write("guard.cjs", NODE_LOOPBACK_ONLY)
    said = served(
        "sh", "-c", f'NODE_OPTIONS="--require ./guard.cjs $NODE_OPTIONS" node {write("app.mjs", source)}'
    ).stdout
    assert '"text": "Hello"' in said
    assert "playground stopped a connection" in said
