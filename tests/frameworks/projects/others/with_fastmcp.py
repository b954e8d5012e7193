from fastmcp import Context, FastMCP

server = FastMCP("Tides")


@server.tool(name="high_tide", annotations={"readOnlyHint": True})
async def next_high_tide(port: str, ctx: Context) -> dict:
    """When the tide is next high."""
    await ctx.report_progress(1, 1)
    return {"port": port, "at": "06:12"}


@server.tool
def flood() -> str:
    """Always fails."""
    raise ValueError("too deep")
