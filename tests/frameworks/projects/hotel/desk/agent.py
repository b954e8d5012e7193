from google.adk.agents import Agent, SequentialAgent
from google.adk.tools import ToolContext


def book_room(nights: int, state: str, tool_context: ToolContext) -> dict:
    """Book a room in a state."""
    tool_context.state["nights"] = tool_context.state.get("nights", 0) + nights
    return {"guest": tool_context.state["guest"], "nights": tool_context.state["nights"], "state": state}


def order_meal(dish: str) -> dict:
    """Send a meal up."""
    return {"dish": dish}


def audit(callback_context, llm_request):
    return None


root_agent = Agent(
    name="desk",
    model="gemini-3.5-flash",
    instruction="Serve {guest}.",
    tools=[book_room],
    before_model_callback=audit,
    sub_agents=[Agent(name="kitchen", tools=[order_meal])],
)
steps = SequentialAgent(
    name="steps", sub_agents=[Agent(name="one", tools=[book_room]), Agent(name="two", tools=[order_meal])]
)
