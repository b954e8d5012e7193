from pydantic_ai import Agent, RunContext

from .stock import Line, Shop

agent = Agent(
    "google:gemini-3.8-flash", deps_type=Shop, instructions="You sell bread.", model_settings={"temperature": 0.6}
)


@agent.instructions
def opening_hours() -> str:
    return "The shop opens at six."


@agent.tool
def price(ctx: RunContext[Shop], lines: list[Line], sliced: bool | None = None) -> float:
    """Price an order.

    Args:
        lines: The loaves.
    """
    return sum(3.5 * line["count"] for line in lines)


@agent.tool
async def address(ctx: RunContext[Shop]) -> str:
    """Where the shop is."""
    try:
        return ctx.deps.town
    except Exception:  # noqa: BLE001
        return "unknown"


def main():
    print(agent.run_sync("Hello", deps=Shop("Cork")).output)
