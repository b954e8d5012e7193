import gc
import os
from pathlib import Path

import certifi
import pytest
from hypothesis import HealthCheck, settings
from textual._compositor import Compositor

from playground.backends.connection import connect
from playground.core.session import Session
from playground.engine import Engine
from playground.engine.front_end import FrontEnd
from playground.launch import Launch
from playground.tools.toolbox import Toolbox
from tests.loopback import Loopback
from tests.support import KEY, SHARED

settings.register_profile(
    "seeded",
    derandomize=not os.environ.get("FUZZ"),
    max_examples=int(os.environ.get("FUZZ", "50")),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """With the SDK and Textual loaded, collecting garbage at the usual rate takes much of the tests' time."""
    gc.freeze()
    gc.set_threshold(50_000, 20)


@pytest.fixture(scope="session")
def one_certificate(tmp_path_factory):
    """Each HTTP client loads every certificate that it trusts, which is slow, and no test speaks TLS."""
    first = "".join(certifi.contents().partition("-----END CERTIFICATE-----")[:2])
    (file := tmp_path_factory.mktemp("tls") / "one.pem").write_text(first)
    return str(file)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, one_certificate):
    """No test sees the user's keys or files, and whatever escapes a mock meets a closed loopback port."""
    for name in os.environ:
        if (
            name.startswith(("GEMINI_", "GOOGLE_", "CONDA_"))
            or name.upper().endswith("_PROXY")
            or name == "VIRTUAL_ENV"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("SSL_CERT_FILE", one_certificate)
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:9")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home/data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home/config"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_frames_between_looks(monkeypatch):
    """Drawing is most of a screen test's time. The driver draws the screen after each key, and whenever it looks."""
    monkeypatch.setattr(Compositor, "render_update", lambda compositor, **_: compositor._dirty_regions.clear())


@pytest.fixture
def server(monkeypatch):
    loopback = Loopback()
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", loopback.url)
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", loopback.url)
    yield loopback
    loopback.close()


@pytest.fixture
def front_end():
    """That of the engines which `make_engine` makes."""
    return FrontEnd()


@pytest.fixture
async def toolbox():
    async with Toolbox() as box:
        yield box


@pytest.fixture
async def make_engine(front_end):
    """An engine on the sample tools, or on `source`. It talks to `server` if the test has one."""
    engines = []

    async def make(source="", vertex=False, mcp=(), tools=(), **settings):
        if source:
            Path("my_tools.py").write_text(source, encoding="utf-8")
        launch = Launch(connect(vertex=vertex), tools=("my_tools.py",) if source else tools, mcp=mcp)
        engines.append(engine := Engine(Session(), launch.or_samples(), front_end))
        engine.session.configure(settings)
        await engine.start()
        return engine

    yield make
    for engine in engines:
        await engine.close()


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            if name == "summary":
                terminalreporter.write_line(value)
    if not SHARED.is_dir():
        terminalreporter.write_line(
            "../shared is absent, so the tests on its third-party recordings, faults and pastes were skipped. "
            "The same behaviour was tested on this repository's own cases."
        )
