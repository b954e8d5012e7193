from agents import Agent, ModelSettings, RunContextWrapper, WebSearchTool, function_tool


@function_tool(name_override="convert")
def convert_currency(amount: float, to: str = "EUR") -> dict:
    """Convert dollars."""
    return {to: amount * 2}


@function_tool
async def balance(ctx: RunContextWrapper[dict], account: str) -> int:
    """The customer's balance."""
    return ctx.context[account]


agent = Agent(
    name="Bank",
    instructions=lambda context, agent: f"You are {agent.name}.",
    model="litellm/gemini/gemini-3.5-flash",
    model_settings=ModelSettings(temperature=0.5, tool_choice="convert"),
    tools=[convert_currency, balance, WebSearchTool()],
)
