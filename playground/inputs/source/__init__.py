"""Reading Python, JavaScript and TypeScript with a parser, and following their values. Nothing is run."""

import ast
from enum import Enum

from playground.doctor.program import Program
from playground.inputs.source.project_files import ProjectFiles
from playground.inputs.source.python import parse_python
from playground.inputs.source.statements import follow
lazy from playground.inputs.source.script import parse_script

MAX_SOURCE = 4_000_000  # a syntax tree takes about a hundred times the memory of its source


class Language(Enum):
    PYTHON = "Python"
    SCRIPT = "JavaScript or TypeScript"


ENDINGS = {
    ".py": Language.PYTHON,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"), Language.SCRIPT),
}
UNPARSED_ENDINGS = (".go", ".java", ".kt", ".cs", ".rs", ".rb", ".php", ".dart", ".swift", ".vue", ".svelte")
# By the label of a code fence.
LANGUAGES = {ending[1:]: language for ending, language in ENDINGS.items()}
LANGUAGES |= {"python": Language.PYTHON, "javascript": Language.SCRIPT, "typescript": Language.SCRIPT}


def parse(source: str, language: Language) -> tuple[list[ast.stmt], set[int]]:
    """Returns the statements, and the lines that were left out."""
    if language is Language.PYTHON:
        return parse_python(source)
    return parse_script(source)


def read_program(blocks: list[str], language: Language, files: ProjectFiles | None = None) -> tuple[Program, set[int]]:
    """Return what consecutive blocks of lines do, and the lines that could not be read. Each block is parsed alone."""
    statements, left_out, line_count = [], set(), 0
    for block in blocks:
        block_statements, block_left_out = parse("\n" * line_count + block, language)
        statements += block_statements
        left_out |= block_left_out
        line_count += block.count("\n") + 1
    program, too_deep = follow(statements, language is Language.SCRIPT, files or ProjectFiles())
    return program, left_out | too_deep
