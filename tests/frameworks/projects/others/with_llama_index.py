from llama_index.core.tools import FunctionTool
from llama_index.core.workflow import Context


def multiply(a: int, b: int = 2) -> int:
    """Multiply two numbers."""
    return a * b


async def recall(ctx: Context, key: str) -> str:
    """Look up a stored value."""
    return await ctx.store.get(key)


tools = [FunctionTool.from_defaults(multiply), FunctionTool.from_defaults(async_fn=recall)]
