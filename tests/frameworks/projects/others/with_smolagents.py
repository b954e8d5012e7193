from smolagents import Tool, tool


@tool
def distance(start: str, end: str | None = None) -> int:
    """Kilometres between two towns.

    Args:
        start: Where from.
        end: Where to.
    """
    return 42


class Shout(Tool):
    name = "shout"
    description = "Say it louder."
    inputs = {"text": {"type": "string", "description": "What to say."}}  # noqa: RUF012
    output_type = "string"

    def forward(self, text):
        return text.upper()


shout = Shout()
