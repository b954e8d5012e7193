from google import genai
from google.genai import types

from .diary import Diary

diary = Diary()
config = types.GenerateContentConfig(
    system_instruction="You run the diary of a vet.",
    temperature=0.3,
    top_p=0.8,
    tools=[diary.free_slots, diary.book],
    tool_config={"function_calling_config": {"mode": "VALIDATED"}},
)


def main():
    client = genai.Client()
    print(client.models.generate_content(model="gemini-3.8-flash", contents="Hello", config=config).text)
