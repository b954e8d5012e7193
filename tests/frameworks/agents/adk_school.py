"""ADK programs with several agents. The argument names one, and each line of input is a prompt."""

import asyncio
import sys

from google.adk.agents import Agent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.runners import InMemoryRunner
from google.adk.tools import exit_loop
from google.adk.tools.agent_tool import AgentTool
from google.genai import types


def find_course(student: str) -> dict:
    """Look up a student's course."""
    return {"course": "Pottery", "paid": 120}


def refund_course(course: str) -> dict:
    """Give the money back."""
    print("refunding", course)
    return {"refunded": 120}


def agent(name, instruction, **options):
    return Agent(name=name, model="gemini-3.8-flash", instruction=instruction, **options)


def orders():
    return agent("orders", "You look after orders.", description="Refunds.", tools=[find_course, refund_course])


def writer():
    return agent("writer", "Write a notice.")


def critic():
    return agent("critic", "Judge the notice.", tools=[exit_loop])


ROOTS = {
    "transfer": lambda: agent("support", "You greet students.", sub_agents=[orders()]),
    "tool": lambda: agent("support", "You greet students.", tools=[AgentTool(orders())]),
    "loop": lambda: LoopAgent(name="editing", sub_agents=[writer(), critic()], max_iterations=2),
    "parallel": lambda: SequentialAgent(
        name="all", sub_agents=[ParallelAgent(name="both", sub_agents=[writer(), orders()]), critic()]
    ),
}


async def main():
    runner = InMemoryRunner(agent=ROOTS[sys.argv[1]](), app_name="school")
    chat = await runner.session_service.create_session(app_name="school", user_id="ada")
    print("You: ", end="", flush=True)
    for line in sys.stdin:
        said = types.Content(role="user", parts=[types.Part(text=line.strip())])
        async for event in runner.run_async(user_id="ada", session_id=chat.id, new_message=said):
            if event.is_final_response() and event.content:
                print(f"{event.author}:", "".join(part.text or "" for part in event.content.parts))
        print("You: ", end="", flush=True)


asyncio.run(main())
