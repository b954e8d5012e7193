"""The doctor follows values through the syntax of Python 3.12 to 3.15."""

import ast
import re

import pytest

from playground.inputs.source import Language, read_program
from tests.doctor.programs import PROGRAMS, SOUND_PYTHON
from tests.support import diagnose_file, write

PYTHON_PROGRAMS = {name: source for name, source in PROGRAMS.items() if "const " not in source}
STATEMENTS = [
    "merged = {**row for row in rows}",
    "flat = [*row for row in rows], {*row for row in rows}, (*row for row in rows)",
    "async def collect(): return {**row async for row in rows}",
    "lazy import json\nlazy from . import sibling",
    "message = t'Hello {name!r:>{width}} {name=}'",
    "type Tree[T = int, *Ts = *tuple[int], **P = [int]] = T | list[Tree[T]]\ndef walk(tree: Tree): ...",
    "def first[T: (int, str) = int](*items: *tuple[T]) -> T: ...\nclass Box[T](Base[T]): item: T",
    "try: run()\nexcept KeyError, ValueError: pass",
    "try: run()\nexcept* KeyError as group: print(group)",
    "match row:\n case {'a': [first, *rest], **others} | Point(1, y=first) if first: pass\n case None | _: pass",
    "table = frozendict({'a': 1}, b=2) | frozendict(rows) | frozendict()",
]


class FreezeDicts(ast.NodeTransformer):
    def visit_Dict(self, node):
        return ast.Call(ast.Name("frozendict"), [self.generic_visit(node)])


def find_causes(source):
    findings = diagnose_file(write("program.py", source))[0].findings
    return sorted({finding.cause for finding in findings if finding.severity != "hint"})


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_statement_is_parsed_and_adds_no_finding(statement):
    assert read_program([statement], Language.PYTHON)[1] == set()
    assert find_causes(f"{statement}\n{SOUND_PYTHON}") == []


@pytest.mark.parametrize("name", PYTHON_PROGRAMS)
def test_lazy_imports_and_frozendicts_do_not_change_the_findings(name):
    source = PYTHON_PROGRAMS[name]
    expected = find_causes(source)
    assert find_causes(re.sub(r"(?m)^(?=import |from (?!__future__))", "lazy ", source)) == expected
    assert find_causes(ast.unparse(FreezeDicts().visit(ast.parse(source)))) == expected


INVALID_NAME = "{'name': 'count the stock', 'description': 'Count the copies of one book.'}"


@pytest.mark.parametrize(
    "statement",
    [
        f"v_all = [*group for group in [[{INVALID_NAME}]]]",
        f"v_all = list(*group for group in [[{INVALID_NAME}]])",
        "v_all = [frozendict({'description': 'Count the copies of one book.'}, name='count the stock')]",
        f"match {{'rows': [{INVALID_NAME}]}}:\n case {{'rows': v_all}}: pass",
    ],
)
def test_a_declaration_is_followed_to_the_request(statement):
    expected = find_causes(SOUND_PYTHON.replace("[v_stock]", f"[{INVALID_NAME}]"))
    assert expected
    assert find_causes(f"{statement}\n{SOUND_PYTHON.replace('[v_stock]', 'v_all')}") == expected


@pytest.mark.parametrize("hint", ["dict[str, int]", "frozendict[str, int]", "Counts", "Table[int]"])
def test_a_dict_field_is_found_behind_a_type_alias(hint):
    source = f'''
from langchain_core.tools import tool
from langchain_google_genai import ChatGoogleGenerativeAI
from pydantic import BaseModel
type Counts = Table[int]
type Table[T] = dict[str, T]
class Order(BaseModel):
    counts: {hint}
@tool
def place(order: Order):
    """Place an order."""
ChatGoogleGenerativeAI(model="gemini-3.8-flash").bind_tools([place])
'''
    assert find_causes(source) == ["schema-empty"]
