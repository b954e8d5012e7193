import sqlite3

from google.adk.tools import ToolContext

database = sqlite3.connect(":memory:")


def quote(job: str, hours: float = 1.0) -> dict:
    """Price a job.

    Args:
        job: What needs doing.
    """
    return {"job": job, "euros": database.execute("select 80 * ?", [hours]).fetchone()[0]}


def note_car(plate: str, tool_context: ToolContext) -> dict:
    """Remember the customer's car."""
    tool_context.state["cars"] = [*tool_context.state.get("cars", []), plate]
    return {"cars": tool_context.state["cars"]}
