from langchain.agents import create_agent
from langchain_google_genai import ChatGoogleGenerativeAI

from library.tools import Shelf, fines, lend_book

model = ChatGoogleGenerativeAI(model="gemini-3.5-flash", temperature=0.1)
agent = create_agent(model, [lend_book, fines, Shelf()], system_prompt="You are a librarian.")


def main():
    print(agent.invoke({"messages": [("user", "Hello")]}))
