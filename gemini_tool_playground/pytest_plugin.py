"""The pytest fixtures. pytest imports this module in every run, so the rest waits until one is used."""

import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

# Not `lazy import`: pytest reads every attribute of a plugin, and our imports must run inside `_name_borrowed`.
if TYPE_CHECKING:
    from playground.api.emulated_gemini import Gemini

_OUR_PACKAGE = Path(__file__).parent.parent / "playground" / "__init__.py"
_our_modules: dict[str, ModuleType] = {}  # kept aside while the name belongs to the project


class GeminiWarning(UserWarning):
    """Gemini would refuse a request, or might, or would fail silently."""


class _Emulators:
    """Those of one test. Each takes the place of the one before it."""

    def __init__(self, folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
        self._folder = folder
        # The test's own, so that its changes to a variable and ours are undone in the right order.
        self._setenv = monkeypatch.setenv
        self._running = ExitStack()
        self._started: list[Gemini] = []

    def script(self, script: object) -> Gemini:
        with _name_borrowed():
            from playground.api.emulated_gemini import in_geminis_place, scripted

            return self._start(in_geminis_place(scripted(self._located(script)), self._setenv))

    def replay(self, session: str | os.PathLike[str], strict: bool = True) -> Gemini:
        with _name_borrowed():
            from playground.api.emulated_gemini import in_geminis_place, replaying

            return self._start(in_geminis_place(replaying(self._located(session), strict), self._setenv))

    def rerun(
        self,
        recording: str | os.PathLike[str],
        command: Sequence[str | os.PathLike[str]],
        folder: str | os.PathLike[str] = ".",
        typed: Sequence[str] = (),
        varying: Sequence[str] = (),
        timeout: float = 120,
        expected_status: int = 0,
    ) -> None:
        with _name_borrowed():
            from playground.api.rerun import rerun

            path, directory = self._located(recording), self._folder / folder
            self._started.append(rerun(path, command, directory, typed, varying, timeout, expected_status))
        if problems := self.take_refusals():
            pytest.fail(problems, pytrace=False)

    def _located(self, given: object) -> object:
        if isinstance(given, str | os.PathLike) and os.path.exists(self._folder / given):
            return self._folder / given
        return given

    def _start(self, emulation: AbstractContextManager[Gemini]) -> Gemini:
        self.stop()
        self._started.append(self._running.enter_context(emulation))
        return self._started[-1]

    def stop(self) -> None:
        self._running.close()

    def take_refusals(self) -> str:
        """It also gives the warnings that have come since it was last called."""
        refusals = [each for gemini in self._started for each in gemini.refusals]
        for gemini in self._started:
            with warnings.catch_warnings():
                warnings.simplefilter("always", GeminiWarning)  # or `-W error` would fail a replay that is not strict
                for warning in gemini.warnings:
                    warnings.warn(warning, GeminiWarning, stacklevel=1)
            gemini.refusals, gemini.warnings = [], []
        return "\n".join(refusals)


_EMULATORS = pytest.StashKey[_Emulators]()


@pytest.fixture
def _gemini_emulators(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator[_Emulators]:
    emulators = request.node.stash[_EMULATORS] = _Emulators(request.path.parent, monkeypatch)
    yield emulators
    emulators.stop()
    if refusals := emulators.take_refusals():  # made while another fixture was torn down
        pytest.fail(refusals, pytrace=False)


@pytest.fixture
def gemini_script(_gemini_emulators: _Emulators) -> Callable[[object], Gemini]:
    """Call it with a script of replies, or its path. A request that Gemini would refuse then fails the test."""
    return _gemini_emulators.script


@pytest.fixture
def gemini_replay(_gemini_emulators: _Emulators) -> Callable[..., Gemini]:
    """Call it with a session file. The program's Gemini clients then get the recorded replies, and need no key."""
    return _gemini_emulators.replay


@pytest.fixture
def gemini_rerun(_gemini_emulators: _Emulators) -> Callable[..., None]:
    """Call it with a capture and a command. It fails the test unless the program sends the recorded requests again."""
    return _gemini_emulators.rerun


def _refusals_of(item: pytest.Item) -> str:
    emulators = item.stash.get(_EMULATORS, None)
    return emulators.take_refusals() if emulators else ""


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """This follows a test that has passed. Failing in a fixture's teardown would leave it marked as passed."""
    if refusals := _refusals_of(item):
        pytest.fail(refusals, pytrace=False)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    """A test that has failed by itself most likely did so because of the refusal, so it is shown beside it."""
    if call.excinfo and (refusals := _refusals_of(item)):
        item.add_report_section(call.when, "Gemini emulator", refusals)


@contextmanager
def _name_borrowed() -> Iterator[None]:
    """Make `playground` mean our package for a moment, if the project has a module of that name."""
    found = importlib.util.find_spec("playground")
    if found and found.origin and _OUR_PACKAGE.samefile(found.origin):
        yield
        return
    theirs, previous_filter = _take_modules(), sys.get_lazy_imports_filter()
    try:
        # A lazy import of ours would otherwise be resolved later, when the name is the project's again.
        sys.set_lazy_imports_filter(lambda importer, name, fromlist: name.partition(".")[0] != "playground")
        sys.modules.update(_our_modules)
        if not _our_modules:
            spec = importlib.util.spec_from_file_location("playground", _OUR_PACKAGE)
            assert spec
            assert spec.loader
            sys.modules["playground"] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules["playground"])
        yield
    finally:
        sys.set_lazy_imports_filter(previous_filter)
        _our_modules.update(_take_modules())
        sys.modules.update(theirs)


def _take_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "playground"}
