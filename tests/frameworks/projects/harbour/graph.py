from typing import Annotated

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, tool
from langchain_google_genai import ChatGoogleGenerativeAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition


class State(MessagesState):
    boat: str


@tool
def tide(port: str, hours: int | None = None) -> dict:
    """The tide at a port."""
    return {"port": port, "metres": 3}


@tool
def moor(berth: int, boat: Annotated[str, InjectedState("boat")], config: RunnableConfig) -> dict:
    """Moor the user's boat."""
    return {"berth": berth, "boat": boat, "skipper": config["configurable"].get("skipper")}


@tool
def fees(ledger: Annotated[dict, InjectedToolArg]) -> dict:
    """What is owed."""
    return ledger


@tool
def dredge() -> str:
    """Only for the harbour master."""
    return "done"


LEDGER = {"owed": 12}
llm = ChatGoogleGenerativeAI(model="gemini-3.5-flash", temperature=0.3)
with_tools = llm.bind_tools([tide, moor, fees], tool_choice="any")


def assistant(state: State):
    return {"messages": [with_tools.invoke([SystemMessage("You run a harbour."), *state["messages"]])]}


builder = StateGraph(State)
builder.add_node("assistant", assistant)
builder.add_node("tools", ToolNode([tide, moor, fees, dredge]))
builder.add_edge(START, "assistant")
builder.add_conditional_edges("assistant", tools_condition)
builder.add_edge("tools", "assistant")
graph = builder.compile()


def main():
    print(graph.invoke({"messages": [("user", "Hello")], "boat": "Tern"}))


if __name__ == "__main__":
    main()
