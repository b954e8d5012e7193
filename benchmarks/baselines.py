"""What playground is compared with: `python baselines.py app`, `loop`, or `server PORT`."""

import sys


def app() -> None:
    from textual.app import App, ComposeResult
    from textual.widgets import Static

    class Empty(App[None]):
        def compose(self) -> ComposeResult:
            yield Static("Prompt")

    Empty().run()


def loop() -> None:
    """The loop that the SDK's documentation shows."""
    from google import genai
    from google.genai import types

    client = genai.Client()
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    declaration = types.FunctionDeclaration(name="count", description="Counts.", parameters_json_schema=schema)
    config = types.GenerateContentConfig(tools=[types.Tool(function_declarations=[declaration])])
    history = [types.Content(role="user", parts=[types.Part(text="Go")])]
    while True:
        response = client.models.generate_content(model="gemini-3.8-flash", contents=history, config=config)
        if not response.function_calls:
            return
        history.append(response.candidates[0].content)
        parts = [
            types.Part.from_function_response(id=c.id, name=c.name, response=c.args) for c in response.function_calls
        ]
        history.append(types.Content(role="user", parts=parts))


def server() -> None:
    """A bare Starlette app, which reads JSON and gives a fixed reply."""
    import uvicorn
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    async def reply(request):
        await request.json()
        return JSONResponse({"candidates": [{"content": {"role": "model", "parts": [{"text": "Done."}]}}]})

    routes = [Route("/{path:path}", reply, methods=["POST"])]
    uvicorn.run(Starlette(routes=routes), port=int(sys.argv[2]), log_level="critical")


{"app": app, "loop": loop, "server": server}[sys.argv[1]]()
