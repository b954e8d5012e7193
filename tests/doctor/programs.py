"""Small programs, each under its verdict. Their own variables start with `v_`, so that a test can rename them."""

_PYTHON_HEAD = """\
from google import genai
from google.genai import types
v_stock = {"name": "stock", "description": "Count the copies of one book."}
v_config = types.GenerateContentConfig(tools=[types.Tool(function_declarations=[v_stock])])
v_client = genai.Client()
"""
SOUND_PYTHON = (
    _PYTHON_HEAD
    + """\
v_log = [types.Content(role="user", parts=[types.Part(text="Is Emma in?")])]
while True:
    v_reply = v_client.models.generate_content(model="gemini-3.8-flash", contents=v_log, config=v_config)
    v_best = v_reply.candidates[0]
    v_wanted = [v_p.function_call for v_p in v_best.content.parts if v_p.function_call]
    if not v_wanted:
        break
    v_log.append(v_best.content)
    v_out = []
    for v_one in v_wanted:
        v_out.append(types.Part.from_function_response(id=v_one.id, name=v_one.name, response=run(v_one)))
    v_log.append(types.Content(role="user", parts=v_out))
"""
)
_CLASS = (
    _PYTHON_HEAD
    + """\
class Agent:
    def ask(self, v_words):
        self.keep({"role": "user", "parts": [{"text": v_words}]})
        while (v_reply := self.send()).function_calls:
            self.keep(v_reply.candidates[0].content)
            self.keep({"role": "user", "parts": [self.answer(v_one) for v_one in v_reply.function_calls]})
        return v_reply.text
    def __init__(self):
        self.log = []
    def keep(self, v_turn):
        self.log.append(v_turn)
    def send(self):
        return v_client.models.generate_content(model="gemini-3.8-flash", contents=self.log, config=v_config)
    def answer(self, v_one):
        return {"function_response": {"id": v_one.id, "name": v_one.name, "response": run(v_one)}}
"""
)
_SCRIPT = """\
import { GoogleGenAI } from "@google/genai";
const v_ai = new GoogleGenAI({});
const v_tools = [{ functionDeclarations: [{ name: "stock", description: "Count the copies of one book." }] }];
export async function ask(v_words: string) {
  let v_log = [{ role: "user", parts: [{ text: v_words }] }];
  for (let v_step = 0; v_step < 9; v_step++) {
    const v_reply = await v_ai.models.generateContent({ model: "gemini-3.8-flash", contents: v_log, config: { tools: v_tools } });
    const { candidates: [v_best], functionCalls: v_wanted } = v_reply;
    if (!v_wanted?.length) return v_reply.text;
    const v_out = await Promise.all(v_wanted.map(answer));
    v_log = [...v_log, v_best.content, { role: "user", parts: v_out }];
  }
}
async function answer({ id, name, args }) { return { functionResponse: { id, name, response: await run(name, args) } }; }
"""
_CALLABLE = """\
import { GoogleGenAI } from "@google/genai";
const v_gate = { tool: async () => ({ functionDeclarations: [] }), callTool: async (v_all) => run(v_all) };
const v_reply = await new GoogleGenAI({}).models.generateContent({ contents: "Open", config: { tools: [v_gate] } });
console.log(v_reply.text);
"""
_ASKS = _PYTHON_HEAD + "v_reply = v_client.models.generate_content(contents='Hi', config=v_config)\n"
_FUNCTION = '''\
from google import genai
def stock(title: str) -> int:
    """Count the copies of one book."""
v_reply = genai.Client().models.generate_content(contents="Hi", config={"tools": [stock]})
print(v_reply.text)
'''
_LANGCHAIN = '''\
from langchain_core.tools import tool
from langchain_google_genai import ChatGoogleGenerativeAI
class Shelf(BaseModel):
    marks: list[str]
@tool
def stock(shelf: Shelf, filters: dict) -> int:
    """Count the books on a shelf."""
v_model = ChatGoogleGenerativeAI(model="gemini-3.8-flash")
v_bound = v_model.bind_tools([stock])
v_bound.invoke("Hi")
'''
_CHAT_STREAM = """\
from openai import OpenAI
v_wanted = []
for v_chunk in OpenAI().chat.completions.create(model="gemini-3.8-flash", messages=[], tools=TOOLS, stream=True):
    v_wanted += v_chunk.choices[0].delta.tool_calls or []
    if v_wanted:
        run(v_wanted)
"""
_TABLE = """\
v_rows = [{"name": "f", "text": TEXT, "parameters": {"type": "object", "const": 1}}, {"name": "g", "parameters": {}}]
v_all = [types.FunctionDeclaration(name=v_row["name"], description=TEXT, KEY=v_row["parameters"]) for v_row in v_rows]
"""
_ANY = 'tool_config={"function_calling_config": {"mode": "ANY"}}, tools='
_KEEP = "    v_log.append(v_best.content)\n"


def _with(source, old, new):
    assert source.count(old) == 1, old
    return source.replace(old, new)


PROGRAMS = {
    "sound: a loop": SOUND_PYTHON,
    "sound: a class": _CLASS,
    "sound: a script": _SCRIPT,
    "sound: a callable tool": _CALLABLE,
    "sound: automatic calling": _FUNCTION,
    "sound: LangChain": _LANGCHAIN,
    "sound: a chat stream": _CHAT_STREAM,
    "sound: the parts are kept": _with(
        SOUND_PYTHON, "(v_best.content)", '({"role": "model", "parts": v_best.content.parts})'
    ),
    "sound: a helper that is out of sight keeps the turn": _with(SOUND_PYTHON, _KEEP, "    remember(v_log, v_reply)\n"),
    "sound: a helper is given the history": _with(SOUND_PYTHON, _KEEP, "    add_last_turn(v_log)\n"),
    "sound: the turn is converted": _with(SOUND_PYTHON, "(v_best.content)", "(to_turn(v_reply))"),
    "sound: the caller has kept the turn": _PYTHON_HEAD
    + """\
def answer(v_log, v_reply):
    v_out = [{"function_response": {"name": v_c.name, "response": {}}} for v_c in v_reply.function_calls]
    v_log.append({"role": "user", "parts": v_out})
    return v_client.models.generate_content(contents=v_log, config=v_config)
""",
    "sound: the signature is copied": _with(
        SOUND_PYTHON,
        "(v_best.content)",
        "(types.ModelContent([types.Part(function_call=v_p.function_call, thought_signature=v_p.thought_signature) for v_p in v_best.content.parts]))",
    ),
    "sound: the mode is lifted": _with(SOUND_PYTHON, "tools=", _ANY) + "    v_config.tool_config = None\n",
    "sound: the schema is cleaned": _with(
        SOUND_PYTHON,
        'book."}\n',
        'book.", "parameters": {"type": "object", "$schema": "x"}}\ndel v_stock["parameters"]["$schema"]\n',
    ),
    "sound: the reply goes elsewhere": _ASKS + "print(v_reply.text)\nhandle(v_reply)\n",
    "sound: the calls are read before the finish reason": _with(
        SOUND_PYTHON, "if not v_wanted:", 'if v_best.finish_reason == "STOP":'
    ),
    "sound: an agent with no tools": 'from google.adk import Agent\nv_root = Agent(model="gemini-3.8-flash", tools=[])\n',
    "sound: a cache that may be None": _with(SOUND_PYTHON, "tools=", "cached_content=options.cache, tools="),
    "sound: search in place of the functions": _PYTHON_HEAD
    + """\
v_tools = []
if wants_search:
    v_tools.append({"google_search": {}})
else:
    v_tools.append({"function_declarations": [v_stock]})
handle(v_client.models.generate_content(contents="Hi", config={"tools": v_tools}))
""",
    "sound: records that look like parts": _PYTHON_HEAD
    + 'save({"type": "call", "function_call": v_call}, {"role": "system", "parts": [{"text": "Be brief."}]})\n',
    "sound: a class in a branch": "import genai\nif ready:\n    class Shop:\n        if open:\n            size = 1\n",
    "sound: a counter": _with(
        SOUND_PYTHON,
        "    for v_one in v_wanted:\n",
        "    v_at = 0\n    while v_at < 9:\n        v_one = v_reply.function_calls[v_at]\n",
    ),
    "sound: the signature is set afterwards": _with(
        SOUND_PYTHON,
        _KEEP,
        "    v_p = types.Part.from_function_call(name=v_wanted[0].name, args={})\n    v_p.thought_signature = v_sig\n"
        "    v_log.append(types.Content(role='model', parts=[v_p]))\n",
    ),
    "sound: a base class keeps the turn": _with(_CLASS, "self.keep(v_reply.", "self.remember(v_reply."),
    "sound: a result schema from elsewhere": _PYTHON_HEAD
    + "types.FunctionDeclaration(name=v_t.name, description=v_t.text, response=v_t.schema)\n",
    "sound: a table that is sent as JSON Schema": _PYTHON_HEAD + _TABLE.replace("KEY", "parameters_json_schema"),
    "schema-unsupported: a table that is sent as parameters": _PYTHON_HEAD + _TABLE.replace("KEY", "parameters"),
    "sound: a schema is cleaned out of sight": _PYTHON_HEAD
    + "v_s = {'type': 'object', 'properties': {}, 'const': 1}\nclean(v_s)\ntypes.FunctionDeclaration(name='f', description=TEXT, parameters=v_s)\n",
    "sound: a converter with a branch for each role": _PYTHON_HEAD
    + """\
def convert(v_m):
    v_out = []
    if v_m.is_result:
        v_out.append(types.Part.from_function_response(name=v_m.name, response={}))
    else:
        v_out.append(types.Part(text=v_m.text))
    return types.Content(role="model", parts=v_out) if v_m.is_reply else types.Content(role="user", parts=v_out)
""",
    "sound: another library's message": _PYTHON_HEAD
    + 'show({"role": "assistant", "parts": [{"type": "text", "text": "Hi"}]})\n',
    "sound: a pattern reads the call": _ASKS
    + "for v_p in v_reply.candidates[0].content.parts:\n    match v_p:\n        case types.Part(function_call=v_one):\n            pass\nprint(v_reply.text)\n",
    "sound: a runner gets the tools": _PYTHON_HEAD
    + "v_client.models.generate_content(contents='Hi')\nrun_agent(v_config)\n",
    "sound: a finish reason is mapped to an enum": _CHAT_STREAM
    + """\
    def translate(v_why):
        if v_why == "tool_calls":
            return Reason.STOP
        return Reason.OTHER
    record(translate(v_chunk.choices[0].finish_reason))
""",
    "sound: a turn for each result is unpacked into one": _with(
        SOUND_PYTHON,
        "v_out.append(types.Part.from_function_response(id=v_one.id, name=v_one.name, response=run(v_one)))",
        "v_p = types.Part.from_function_response(id=v_one.id, name=v_one.name, response=run(v_one))\n"
        "        v_out.extend(types.Content(role='user', parts=[v_p]).parts)",
    ),
    "sound: the results of each recorded turn stay together": _PYTHON_HEAD
    + """\
for v_call in v_reply.function_calls:
    v_out = []
    for v_p in v_call.recorded.parts:
        v_out.append(types.Part.from_function_response(name=v_p.name, response={}))
    v_log.append(types.Content(role="user", parts=v_out))
""",
    "sound: a turn goes to a framework's queue": _PYTHON_HEAD
    + "v_queue.put_turn(types.Content(role='tool', parts=[types.Part.from_function_response(name='f', response={})]))\n",
    "sound: the program makes a call of its own": SOUND_PYTHON
    + "v_own = types.Content(role='model', parts=[types.Part(function_call=types.FunctionCall(name='ask', args=v_form))])\n",
    "sound: a converter chooses the role by the part": _PYTHON_HEAD
    + """\
def wrap(v_p):
    return types.ModelContent(parts=[v_p]) if v_p.function_call else types.UserContent(parts=[v_p])
v_log = [wrap(types.Part(function_call=types.FunctionCall(name="stock", args={})))]
""",
    "sound: only a value that is not a list is wrapped": _PYTHON_HEAD
    + """\
def wrap(v_all):
    if not isinstance(v_all, list):
        return [types.UserContent(parts=v_all)]
    return v_all
v_log = wrap([types.Content(role="user", parts=[types.Part(text="Hi")])])
""",
    "sound: a table that renames keys": _PYTHON_HEAD
    + 'v_keys = {"function_declarations": "functionDeclarations", "url_context": "urlContext"}\n',
    "sound: a method's description in another format": _PYTHON_HEAD
    + 'v_all = [{"name": "query", "api_mode": "stream", "parameters": {"type": "object", "properties": {"rows": {"type": "array"}}}}]\n',
    "sound: another library's parts, of either class": _PYTHON_HEAD
    + "v_all = [Message(parts=[ToolCallPart(args=v_a) if v_a else TextPart(content='Hi')])]\n",
    "sound: the first part is read once the text has raised": _ASKS
    + "try:\n    print(v_reply.text)\nexcept ValueError:\n    run(v_reply.candidates[0].content.parts[0].function_call)\n",
    "bad-call-payload: JSON text": _with(_SCRIPT, "await run(name, args)", "JSON.stringify(await run(name, args))"),
    "sound: a newer keyword": _with(SOUND_PYTHON, "tools=", "patience=3, tools="),
    "turn-order: the turn is never kept": _with(SOUND_PYTHON, _KEEP, ""),
    "turn-order: it is only printed": _with(SOUND_PYTHON, _KEEP, "    print(v_best.content)\n"),
    "turn-order: it goes to another list": _with(SOUND_PYTHON, _KEEP, "    v_other.append(v_best.content)\n"),
    "turn-order: in a class": _with(_CLASS, "self.keep(v_reply.candidates[0].content)", "pass"),
    "turn-order: in a script": _with(_SCRIPT, "v_best.content, ", ""),
    "signature-missing: in a script": _with(
        _SCRIPT, "v_best.content,", '{ role: "model", parts: v_wanted.map((v_one) => ({ functionCall: v_one })) },'
    ),
    "unknown-field: a signature inside the call": _with(
        _SCRIPT,
        "v_best.content,",
        '{ role: "model", parts: v_best.content.parts.map((v_p) => ({ functionCall: { name: "stock", thoughtSignature: v_p.thoughtSignature } })) },',
    ),
    "response-count-mismatch: a turn for each": _with(
        _SCRIPT, '{ role: "user", parts: v_out }', '...v_out.map((v_p) => ({ role: "user", parts: [v_p] }))'
    ),
    "response-count-mismatch: the first alone": _with(
        SOUND_PYTHON, "for v_one in v_wanted:", "if v_one := v_wanted[0]:"
    ),
    "response-id-or-name-mismatch: in a helper": _with(_CLASS, '"id": v_one.id, ', ""),
    "any-mode-loop: by hand": _with(SOUND_PYTHON, "tools=", _ANY),
    "any-mode-loop: automatic": _with(
        _FUNCTION, "[stock]", '[stock], "tool_config": {"function_calling_config": {"mode": "ANY"}}'
    ),
    "any-mode-loop: a callable tool": _with(
        _CALLABLE, "[v_gate] }", '[v_gate], toolConfig: { functionCallingConfig: { mode: "ANY" } } }'
    ),
    "builtin-with-functions: LangChain": _with(
        _LANGCHAIN.replace("3.8", "2.5"), "[stock]", '[stock, {"google_search": {}}]'
    ),
    "response-id-or-name-mismatch: Live": _PYTHON_HEAD
    + 'v_live.send_tool_response(function_responses=[types.FunctionResponse(id=v_one.id, name="", response={})])\n',
    "call-made-not-run: only the text": _ASKS + "print(v_reply.text)\n",
    "call-made-not-run: only the first part": _ASKS
    + "v_p = v_reply.candidates[0].content.parts[0]\nrun(v_p.function_call)\n",
    "call-made-not-run: STOP ends the loop": _with(
        SOUND_PYTHON,
        "    v_wanted = [",
        "    if v_best.finish_reason == types.FinishReason.STOP:\n        break\n    v_wanted = [",
    ),
    "call-made-not-run: a chat stream": _with(
        _CHAT_STREAM, "if v_wanted:", 'if v_chunk.choices[0].finish_reason == "tool_calls":'
    ),
    "call-arguments-joined: by index": _CHAT_STREAM
    + "    for v_p in v_chunk.choices[0].delta.tool_calls:\n        v_all[v_p.index]['arguments'] += v_p.function.arguments\n",
    "tools-not-sent: a function is never passed": _with(_FUNCTION, ', config={"tools": [stock]}', "")
    + "run(v_reply.function_calls)\n",
    "tools-not-sent: the bound model is unused": _with(_LANGCHAIN, "v_bound.invoke", "v_model.invoke"),
    "tools-not-sent: a misspelled key": _with(_FUNCTION, '"tools"', '"tool"'),
    "unknown-field: a misspelled keyword": _with(SOUND_PYTHON, "contents=", "content="),
    "unknown-field: a misspelled setting": _with(SOUND_PYTHON, "tools=", 'system_instructions="Be brief", tools='),
    "unknown-field: a setting beside the config": _with(
        _SCRIPT, "contents: v_log,", "contents: v_log, toolConfig: {},"
    ),
    "tool-result-is-error: a Literal": "from typing import Literal\n"
    + _with(_FUNCTION, "title: str", 'title: Literal["a"] | None'),
    "sound: a Literal that the program runs": "from typing import Literal\n"
    + _with(_FUNCTION, "title: str", 'title: Literal["a"]')
    .replace("[stock]}", '[stock], "automatic_function_calling": {"disable": True}}')
    .replace(".text", ".function_calls"),
    "callable-not-convertible: no hint": _with(_FUNCTION, "title: str", "title"),
    "callable-not-convertible: a wrapper": _with(_FUNCTION, "title: str", "**v_any"),
    "schema-empty: a dict inside a model": _with(_LANGCHAIN, "list[str]", "dict[str, str] | None"),
    "enum-invalid: through a variable": _with(
        _SCRIPT.replace("const v_ai", "const v_sizes = [1, 2];\nconst v_ai"),
        'book." }',
        'book.", parameters: { type: Type.OBJECT, properties: { size: { type: Type.INTEGER, enum: v_sizes } } } }',
    ),
}
