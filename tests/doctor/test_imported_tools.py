"""The doctor follows declarations into data files and through re-exports, and names those that it cannot follow."""

import json
from pathlib import Path

import pytest

import playground
from playground.inputs.relevance import LARGE_FILE_LENGTH
from tests.doctor.programs import PROGRAMS
from tests.support import cli, write

DECLARATION = {
    "name": "tag",
    "description": "Put tags on one note.",
    "parameters": {"type": "object", "properties": {"tags": {"type": "array", "description": "Its tags."}}},
}
JSON_TEXT, JSON_FAULT_LINE = json.dumps([DECLARATION], indent=1), 8
YAML_TEXT = """\
tools:
  - name: tag
    description: Put tags on one note.
    parameters:
      type: object
      properties:
        tags: {type: array, description: Its tags.}
"""
LITERAL = json.dumps(DECLARATION)


def build_python(setup, declarations="DECLARATIONS"):
    return (
        f"import json, os, yaml\nfrom pathlib import Path\nfrom google import genai\nfrom google.genai import types\n"
        f"{setup}\nconfig = types.GenerateContentConfig(tools=[types.Tool(function_declarations={declarations})])\n"
        'handle(genai.Client().models.generate_content(model="gemini-3.8-flash", contents="Hi", config=config))\n'
    )


def build_script(setup):
    return (
        f'import {{ GoogleGenAI }} from "@google/genai";\nimport fs from "node:fs";\nimport path from "node:path";\n'
        f"{setup}\nconst config = {{ tools: [{{ functionDeclarations: declarations }}] }};\n"
        'handle(await new GoogleGenAI({}).models.generateContent({ model: "gemini-3.8-flash", contents: "Hi", config }));\n'
    )


def list_findings(path="."):
    findings = playground.diagnose(Path(path))
    return [(found.severity, found.cause, found.file, found.line) for found in findings if found.line]


@pytest.mark.parametrize(
    "setup",
    [
        'with open("data/tools.json", encoding="utf-8") as file:\n    DECLARATIONS = json.load(file)',
        'DECLARATIONS = json.loads((Path(__file__).resolve().parent / "data" / "tools.json").read_text())',
        'DECLARATIONS = json.loads(Path(__file__).parents[1].joinpath("app/data/tools.json").read_bytes())',
        'DECLARATIONS = json.load(open(os.path.join(os.path.dirname(__file__), "data", "tools.json")))',
        'DECLARATIONS = json.load(open(os.environ["ROOT"] + "/data/tools.json"))',
        'def load(name):\n    return json.load(Path(f"data/{name}.json").open())\nDECLARATIONS = load("tools")',
        'DECLARATIONS = [types.FunctionDeclaration(**row) for row in json.load(open("data/tools.json"))]',
        (
            'DECLARATIONS = []\nfor row in json.load(open("data/tools.json")):\n'
            '    DECLARATIONS.append(types.FunctionDeclaration(name=row["name"], description=row["description"], '
            'parameters=row["parameters"]))'
        ),
        'def load(path="data/tools.json"):\n    return json.load(open(path))\nDECLARATIONS = load()',
        "from loader import DECLARATIONS",
    ],
)
def test_a_declaration_in_a_json_file_is_checked_at_its_own_line(setup):
    write("app/data/tools.json", JSON_TEXT)
    write("other/data/tools.json", "[]")
    write("app/loader.py", 'import json\nDECLARATIONS = json.load(open("data/tools.json"))\n')
    write("app/ask.py", build_python(setup))
    expected = [("error", "array-without-items", "app/data/tools.json", JSON_FAULT_LINE)]
    assert list_findings() == list_findings("app/ask.py") == expected


@pytest.mark.parametrize(
    "setup",
    [
        'import declarations from "./tools.json" with { type: "json" };',
        'const declarations = require("./tools.json");',
        'const declarations = JSON.parse(fs.readFileSync(path.join(__dirname, "tools.json"), "utf8"));',
        'const declarations = JSON.parse(await fs.promises.readFile(new URL("./tools.json", import.meta.url)));',
        "const declarations = JSON.parse(fs.readFileSync(`${process.cwd()}/tools.json`).toString());",
    ],
)
def test_a_script_is_followed_into_a_json_file(setup):
    write("tools.json", JSON_TEXT)
    write("ask.mts", build_script(setup))
    assert list_findings() == [("error", "array-without-items", "tools.json", JSON_FAULT_LINE)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_yaml_file_is_followed_however_it_was_saved(encoding):
    write("tools.yaml", YAML_TEXT.replace("\n", "\r\n").encode(encoding))
    write("ask.py", build_python('DECLARATIONS = yaml.safe_load(open("tools.yaml"))["tools"]'))
    assert list_findings() == [("error", "array-without-items", "tools.yaml", 7)]


def test_a_sound_json_file_has_no_findings_and_each_row_of_a_long_one_is_checked():
    sound = [{"name": f"count_{index}", "description": f"Count the books on shelf {index}."} for index in range(12)]
    write("tools.json", json.dumps(sound[:1]))
    write("ask.py", build_python("", '[types.FunctionDeclaration(**row) for row in json.load(open("tools.json"))]'))
    assert cli("doctor", ".").stdout == "✓ No findings.\n"
    write("tools.json", json.dumps([DECLARATION, *sound]))
    assert ("error", "array-without-items", "tools.json", 1) in list_findings()


def test_chat_completion_tools_in_a_json_file_are_checked():
    write("tools.json", json.dumps([{"type": "function", "function": DECLARATION | {"name": "tag note"}}]))
    call = 'client.chat.completions.create(model="gemini-3.8-flash", messages=[], tools=json.load(open("tools.json")))'
    write("ask.py", f"import json\n{call}\n")
    assert list_findings()[0][1:3] == ("bad-function-name", "tools.json")


@pytest.mark.parametrize(
    ("index", "setup"),
    [
        ("from .notes.tags import TAG", "from shop import TAG"),
        ("from shop.notes import TAG as RENAMED", "from shop import RENAMED as TAG"),
        ("from .notes import *", "from shop import *"),
        ("from . import notes", "import shop\nTAG = shop.notes.TAG"),
        ("", "import shop.notes.tags\nTAG = shop.notes.tags.TAG"),
        ("from .notes import TAG\ndef get_tool():\n    return TAG", "from shop import get_tool\nTAG = get_tool()"),
    ],
)
def test_a_declaration_is_followed_through_python_packages(index, setup):
    write("shop/__init__.py", f"{index}\n")
    write("shop/notes/__init__.py", "from .tags import TAG\nimport shop\n")
    write("shop/notes/tags.py", f"\nTAG = {LITERAL}\n")
    write("ask.py", build_python(setup, "[TAG]"))
    assert list_findings() == list_findings("ask.py") == [("error", "array-without-items", "shop/notes/tags.py", 2)]


@pytest.mark.parametrize(
    ("index", "setup"),
    [
        ('export { tag } from "./tags.js";', 'import { tag } from "./tools";'),
        ('export * from "./tags";', 'import { tag } from "./tools/index.js";'),
        ('export { tag as default } from "./tags";', 'import tag from "./tools";'),
        ('export * as notes from "./tags";', 'import { notes } from "./tools";\nconst tag = notes.tag;'),
        ('import { tag as own } from "./tags";\nexport { own as tag };', 'import { tag } from "./tools";'),
        ('module.exports = require("./tags");', 'const { tag } = require("./tools");'),
    ],
)
def test_a_declaration_is_followed_through_an_index_script(index, setup):
    write("tools/index.ts", index)
    write("tools/tags.ts", f"\nexport const tag = {LITERAL};\n")
    write("ask.ts", build_script(f"{setup}\nconst declarations = [tag];"))
    assert list_findings() == [("error", "array-without-items", "tools/tags.ts", 2)]


@pytest.mark.parametrize(
    ("setup", "label"),
    [
        ("from vendor.tools import DECLARATIONS", "`vendor.tools.DECLARATIONS`"),
        ('DECLARATIONS = json.load(open("absent.json"))', "the file `absent.json`"),
        ('DECLARATIONS = json.load(open("missing.json"))', "the file `missing.json`"),
        ("DECLARATIONS = [registry.lookup(7)]", "`registry.lookup()`"),
        ("DECLARATIONS = [types.FunctionDeclaration(**fetch())]", "`fetch()`"),
        (
            'DECLARATIONS = [{"name": "tag", "description": "Put tags on one note.", "parameters": Note.schema()}]',
            "the schema of `tag`, from `Note.schema()`",
        ),
    ],
)
def test_a_tool_that_cannot_be_followed_is_named(setup, label):
    write("ask.py", build_python(setup))
    (finding,) = playground.diagnose(Path())
    assert (finding.cause, finding.file, finding.line) == ("not-checked", "ask.py", 6)
    assert label in finding.message


@pytest.mark.parametrize(
    "call",
    [
        'client.models.generate_content(contents="Hi", config=vendor.build())',
        'client.models.generate_content(contents="Hi", config=types.GenerateContentConfig(**vendor.build()))',
        'create_react_agent("google_genai:gemini-3.8-flash", vendor.build())',
        'ChatGoogleGenerativeAI(model="gemini-3.8-flash").bind_tools(vendor.build()).invoke("Hi")',
        'Agent(model="gemini-3.8-flash", tools=[google_search, vendor.build()])',
    ],
)
def test_a_config_or_a_frameworks_tools_from_a_library_are_named(call):
    write("ask.py", f"import vendor  # has the tools\nhandle({call})\n")
    (finding,) = playground.diagnose(Path())
    assert (finding.cause, finding.message.rpartition(": ")[2]) == ("not-checked", "`vendor.build()`.")


def test_a_helper_is_named_only_if_no_caller_shows_its_tools():
    send = 'handle(client.models.generate_content(model="gemini-3.8-flash", contents="Hi", config={"tools": tools}))'
    write("llm.py", f"def ask(tools):\n    {send}\n")
    assert list_findings() == [("hint", "not-checked", "llm.py", 2)]
    tool = '{"function_declarations": [{"name": "count", "description": "Count the copies of one book."}]}'
    write("main.py", f"from llm import ask\nask([{tool}])\n")
    assert list_findings() == []


@pytest.mark.parametrize("name", PROGRAMS)
def test_skipping_the_irrelevant_functions_of_a_large_file_changes_no_verdict(name):
    source, is_python = PROGRAMS[name], "const " not in PROGRAMS[name]
    template = "def pad_{}(a):\n    return a  # {}\n" if is_python else "function pad_{}(a) {{ return a; }} // {}\n"
    padding = "".join(template.format(index, "x" * 200) for index in range(LARGE_FILE_LENGTH // 200))
    suffix = ".py" if is_python else ".ts"
    write(f"small/app{suffix}", source)
    write(f"large/app{suffix}", source + padding)
    small, large = ([found[:2] for found in list_findings(path) if found[0] != "hint"] for path in ("small", "large"))
    assert large == small


def test_a_large_file_with_no_function_calling_and_a_bundle_are_not_parsed():
    write("router.py", 'PROVIDER = "gemini"\ndef route(tools):\n    return tools\n' * 1000)
    write("chunk.js", 'var a="gemini",tools=[1];' * 2000)
    write("ask.py", PROGRAMS["sound: a loop"])
    done = cli("doctor", ".")
    assert "Searched 3 source files, and parsed the 1 " in done.stderr
    assert "minified, so were not parsed: chunk.js" in done.stdout


REGISTRY = "DECLARATIONS = []\ndef register(declaration):\n    DECLARATIONS.append(declaration)\n"
VALID_LITERAL = '{"name": "count", "description": "Count the copies of one book."}'


@pytest.mark.parametrize(
    ("registry", "plugin", "setup"),
    [
        (REGISTRY, f"from registry import register\nregister({LITERAL})", "from registry import DECLARATIONS"),
        (
            (
                "DECLARATIONS = []\ndef tool(declaration):\n    def wrap(function):\n"
                "        DECLARATIONS.append(declaration)\n        return function\n    return wrap"
            ),
            f"from registry import tool\n@tool({LITERAL})\ndef tag(tags): ...",
            "from registry import DECLARATIONS",
        ),
        (
            (
                "class Registry:\n    def __init__(self):\n        self.rows = []\n"
                "    def add(self, row):\n        self.rows.append(row)\nshared = Registry()"
            ),
            f"from registry import shared\nshared.add({LITERAL})",
            "from registry import shared\nDECLARATIONS = shared.rows",
        ),
        (
            f"DECLARATIONS = [{VALID_LITERAL}]",
            f"from registry import DECLARATIONS\nDECLARATIONS.append({LITERAL})",
            "from registry import DECLARATIONS",
        ),
    ],
)
def test_a_declaration_that_another_module_registers_is_checked(registry, plugin, setup):
    write("registry.py", registry)
    write("plugin.py", plugin)
    write("ask.py", build_python(f"import plugin\n{setup}"))
    assert [found[2:] for found in list_findings() if found[0] == "error"] == [("plugin.py", 2)]


def test_a_declaration_that_a_bare_script_import_registers_is_checked():
    write("registry.ts", "export const declarations: object[] = [];")
    write("plugin.ts", f'import {{ declarations }} from "./registry";\ndeclarations.push({LITERAL});')
    write("ask.ts", build_script('import "./plugin";\nimport { declarations } from "./registry";'))
    assert [found[2:] for found in list_findings() if found[0] == "error"] == [("plugin.ts", 2)]


@pytest.mark.parametrize(
    ("registry", "declarations"),
    [
        ("DECLARATIONS = []", "DECLARATIONS"),
        ("DECLARATIONS = []", f"[{VALID_LITERAL}, *DECLARATIONS]"),
        (f"{REGISTRY}register({VALID_LITERAL})", "DECLARATIONS"),
        (
            f'DECLARATIONS = {{"count": {VALID_LITERAL}}}\ndef add(name, row):\n    DECLARATIONS[name] = row',
            "list(DECLARATIONS.values())",
        ),
    ],
)
def test_a_registry_that_is_filled_at_run_time_is_named(registry, declarations):
    write("registry.py", registry)
    write("ask.py", build_python("from registry import DECLARATIONS\nload_plugins()", declarations))
    (finding,) = playground.diagnose(Path())
    assert (finding.cause, finding.file) == ("not-checked", "ask.py")
    assert "added to a registry" in finding.message


@pytest.mark.parametrize("call_count", [0, 12])
def test_a_registry_in_the_same_file_is_named_if_a_registration_is_not_followed(call_count):
    calls = "".join(f"register({VALID_LITERAL.replace('count', f'count_{index}')})\n" for index in range(call_count))
    write("ask.py", build_python(REGISTRY + calls if call_count else "DECLARATIONS = []\nload_plugins(DECLARATIONS)"))
    assert ["added to a registry" in found.message for found in playground.diagnose(Path())].count(True) == 1


def test_a_constant_list_and_the_values_of_a_constant_mapping_are_complete():
    write("tables.py", f'ROWS = [{VALID_LITERAL}]\nBY_NAME = {{"tag": {LITERAL}}}')
    write("ask.py", build_python("from tables import BY_NAME, ROWS", "[*ROWS, *BY_NAME.values()]"))
    assert [(found[0], *found[2:]) for found in list_findings()] == [("error", "tables.py", 2)]


@pytest.mark.parametrize(
    ("declarations", "label"),
    [
        ("[row[0] for row in itertools.accumulate(rows)]", "a value that is computed at run time"),
        ("[row for _, row in vendor.load().items()]", "`vendor.load()`"),
        ("vendor.Session().list_tools().tools", "`list_tools()`"),
        ("json.load(stream)", "`json.load()`"),
        ("list(vendor.TABLE.values())", "`vendor.TABLE`"),
    ],
)
def test_a_hint_names_a_call_or_a_variable_of_the_source(declarations, label):
    write("ask.py", build_python("import itertools, vendor", declarations))
    (finding,) = playground.diagnose(Path())
    assert finding.message.rpartition(": ")[2] == f"{label}."


@pytest.mark.parametrize("text", [f"[{VALID_LITERAL},]", f"[{VALID_LITERAL}] // one tool"])
@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("ask.py", build_python('DECLARATIONS = json.load(open("tools.json"))')),
        ("ask.py", build_python('DECLARATIONS = [dict(row) for row in json.loads(Path("tools.json").read_text())]')),
        ("ask.ts", build_script('const declarations = JSON.parse(fs.readFileSync("tools.json", "utf8"));')),
        ("ask.ts", build_script('import declarations from "./tools.json";')),
    ],
)
def test_a_file_that_the_programs_json_parser_rejects_is_an_error(file, source, text):
    write("tools.json", text)
    write(file, source)
    (finding,) = playground.diagnose(Path())
    assert (finding.severity, finding.file) == ("error", file)
    assert "tools.json is not valid JSON at line 1" in finding.message


@pytest.mark.parametrize("parser", ["json5.load", "yaml.safe_load"])
def test_a_lenient_parser_accepts_a_trailing_comma(parser):
    write("tools.json", f"[{LITERAL},]")
    write("ask.py", build_python(f'import json5\nDECLARATIONS = {parser}(open("tools.json"))'))
    assert list_findings() == [("error", "array-without-items", "tools.json", 1)]
