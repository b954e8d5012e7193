"""Which panes are shown. The cells get the width, and the side panes give way first."""

from collections.abc import Collection

from playground.ui.view_state import Pane

# The least that each is of use with, which playground.tcss gives them too. The timeline's is a whole small terminal's.
_LEAST_WIDTH = {Pane.TIMELINE: 78, Pane.INSPECTOR: 42, Pane.TOOLS: 32}
_OPEN_UNASKED_FROM = {Pane.INSPECTOR: 150, Pane.TOOLS: 190}


def open_unasked(width: int) -> set[Pane]:
    return {pane for pane, least in _OPEN_UNASKED_FROM.items() if width >= least}


def shown_panes(width: int, focus: Pane, opened: Collection[Pane]) -> set[Pane]:
    """The pane with the focus, and then as many as fit of the timeline and the side panes that are `opened`."""
    first: Pane = Pane.TIMELINE if focus is Pane.PROMPT else focus
    # Beside the tool list, the inspector shows the tool under the cursor.
    wanted = {Pane.TIMELINE, *opened, *([Pane.INSPECTOR] if focus is Pane.TOOLS else [])}
    shown: set[Pane] = {first}
    room = width - _LEAST_WIDTH[first]
    for pane, least in _LEAST_WIDTH.items():
        if pane in wanted and pane is not first and least <= room:
            shown.add(pane)
            room -= least
    return shown
