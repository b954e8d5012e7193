"""A text field that is safe for any text."""

from rich.text import Text
from textual.widgets import TextArea

from playground.core.wording import visible


class SafeTextArea(TextArea):
    """Shows a control character as a mark, and leaves it in the text."""

    def get_line(self, line_index: int) -> Text:
        line = self.document.get_line(line_index)
        if visible(line) != line:
            line = "".join(each if visible(each) == each else "\ufffd" for each in line)
        return Text(line, end="", no_wrap=True)
