from dataclasses import dataclass

from agents import Agent, RunContextWrapper, function_tool
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_google_genai import ChatGoogleGenerativeAI


@dataclass
class User:
    name: str


@tool
def reader(runtime: ToolRuntime[User]) -> str:
    """Who is reading."""
    return runtime.context.name


@function_tool
def holder(ctx: RunContextWrapper[User]) -> str:
    """Who holds the account."""
    return ctx.context.name


librarian = create_agent(ChatGoogleGenerativeAI(model="gemini-3.5-flash"), [reader], context_schema=User)
banker = Agent(name="bank", model="gemini-3.5-flash", tools=[holder])
