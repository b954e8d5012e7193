from pathlib import Path

from google.adk.agents import Agent
from google.adk.tools import AgentTool
from google.genai import types

from .tools import note_car, quote

billing = Agent(name="billing", model="gemini-3.8-flash", description="Handles invoices.")
mechanic = Agent(name="mechanic", model="gemini-3.8-flash", description="Explains faults.")
root_agent = Agent(
    name="garage",
    model="gemini-3.5-flash",
    instruction=(Path(__file__).parent / "instruction.md").read_text(),
    tools=[quote, note_car, AgentTool(mechanic)],
    sub_agents=[billing],
    generate_content_config=types.GenerateContentConfig(temperature=0.4),
)


def main():
    import asyncio

    from google.adk.runners import InMemoryRunner

    asyncio.run(InMemoryRunner(root_agent).run_debug("Hello"))
