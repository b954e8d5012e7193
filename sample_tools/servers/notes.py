"""A small MCP server that keeps notes in memory.

playground --mcp "python sample_tools/servers/notes.py"
python sample_tools/servers/notes.py 8000    # streamable HTTP at http://127.0.0.1:8000/mcp
"""

import base64
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ImageContent, ToolAnnotations

server = MCPServer("notes")
_notes = {"welcome": "Notes last until the server stops."}
_READ_ONLY = ToolAnnotations(read_only_hint=True)
_PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8ff9f010004ff01ff5d7d02870000000049454e44ae426082"
)


@server.tool(annotations=_READ_ONLY)
def read_note(title: str) -> dict[str, str]:
    """Read the text of the note with this title."""
    if title not in _notes:
        raise ToolError(f"No note is titled {title}. The titles are: {', '.join(_notes)}.")
    return {"title": title, "text": _notes[title]}


@server.tool()
def write_note(title: str, text: str) -> dict[str, int]:
    """Save a note, replacing any with the same title."""
    _notes[title] = text
    return {"notes": len(_notes)}


@server.tool(annotations=_READ_ONLY, structured_output=False)
def note_colour() -> ImageContent:
    """Show the colour of the note paper, as an image."""
    return ImageContent(type="image", data=base64.b64encode(_PIXEL).decode(), mime_type="image/png")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
