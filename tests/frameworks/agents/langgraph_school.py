"""LangGraph programs. The argument names one, and each line of input is a prompt."""

import sys

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_google_genai import ChatGoogleGenerativeAI
from langgraph.graph import START, MessagesState, StateGraph

model = ChatGoogleGenerativeAI(model="gemini-3.8-flash")


@tool
def find_course(student: str) -> dict:
    """Look up a student's course."""
    return {"course": "Pottery", "paid": 120}


@tool
def refund_course(course: str) -> dict:
    """Give the money back."""
    print("refunding", course)
    return {"refunded": 120}


orders = create_agent(model, [find_course, refund_course], system_prompt="You look after orders.")


@tool
def ask_orders(request: str) -> str:
    """Ask the orders desk."""
    return orders.invoke({"messages": [("user", f"A student asks: {request}")]})["messages"][-1].text


def pipeline():
    def review(state):
        draft = state["messages"][-1].text
        return {"messages": [model.invoke([("system", "You check letters."), ("user", f"Check this: {draft}")])]}

    def route(state):
        model.invoke([("system", "Name the desk that should answer."), state["messages"][-1]])

    steps = [("route", route), ("orders", orders), ("review", review)]
    return StateGraph(MessagesState).add_sequence(steps).add_edge(START, "route").compile()


GRAPHS = {
    "single": lambda: orders,
    "tool": lambda: create_agent(model, [ask_orders], system_prompt="You greet students."),
    "pipeline": pipeline,
}
graph, messages = GRAPHS[sys.argv[1]](), []
print("You: ", end="", flush=True)
for line in sys.stdin:
    messages = graph.invoke({"messages": [*messages, ("user", line.strip())]})["messages"]
    print(messages[-1].text)
    print("You: ", end="", flush=True)
