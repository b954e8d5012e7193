from google import genai
from google.genai import types


def check_stock(title: str) -> dict:
    """Count a book's copies."""
    return {"title": title, "copies": 3}


config = types.GenerateContentConfig(tools=[check_stock])
client = genai.Client()
print(client.models.generate_content(model="gemini-3.8-flash", contents="Any Dune?", config=config).text)
