"""Writing tuned descriptions into the files that they came from."""

from pathlib import Path

from playground.errors import InputError
from playground.host.atomic_files import check_writable
from playground.host.files import about, read_bytes
from playground.probe.suite import Suite
from playground.probe.tuner import Change
from playground.tools.source_edits import Rewrite, plan_edits, write_edits
from playground.tools.toolbox import Toolbox


class TunedFiles:
    """The tools' files as they were when tuning began, since that is what the verdict is about."""

    def __init__(self, suite: Suite, toolbox: Toolbox) -> None:
        self._places, self._tools, self._toolbox = suite.places, suite.variants[0].state.tools, toolbox
        files = {Path(place.file) for place in suite.places.values() if place.file}
        self._bytes = {file: read_bytes(file) for file in files if file.is_file()}

    def check_writable(self) -> None:
        for file in self._bytes:
            check_writable(file)

    async def write(self, changes: list[Change], force: bool = False) -> list[Path]:
        """Nothing is written unless every change can be. `force` edits a file that changed during tuning."""
        rewrites = [self._rewrite(change, force) for change in changes]
        edits = await plan_edits(rewrites, self._toolbox, self._tools.values())
        write_edits(edits)
        return [edit.path for edit in edits]

    def _rewrite(self, change: Change, force: bool) -> Rewrite:
        place = self._places.get(change.tool)
        if not place or (file := Path(place.file)) not in self._bytes:
            raise InputError(f"{change.tool} has no source file here, so nothing was written")
        with about(file.name):
            if not force and read_bytes(file) != self._bytes[file]:
                raise InputError("it has changed since tuning began, so nothing was written. --force edits it anyway.")
        return Rewrite(self._tools[change.tool], place, change.before, change.after)
