from typing import Literal

from langchain.tools import ToolRuntime, tool
from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field


class Loan(BaseModel):
    isbn: str = Field(description="Thirteen digits.")
    weeks: int = 2
    desk: Literal["front", "back"] | None = None


@tool("lend", args_schema=Loan)
async def lend_book(isbn: str, weeks: int = 2, desk: str | None = None) -> dict:
    """Lend a book to the reader."""
    return {"isbn": isbn, "weeks": weeks}


@tool
def fines(year: int, runtime: ToolRuntime) -> float:
    """What the reader owes."""
    return runtime.context.fines


class Shelf(BaseTool):
    name: str = "shelf"
    description: str = "Find the shelf of a subject."

    def _run(self, subject: str) -> str:
        return f"{subject} is upstairs"
