"""Reading the source in a text: the whole of it if it is a program, and otherwise the blocks that are."""

import textwrap
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from playground.core.wording import names, size
from playground.doctor.evidence import Unread
from playground.doctor.program import Program
from playground.inputs.pastes.blocks import blocks_of, cleaned, language_of
from playground.inputs.source import MAX_SOURCE, Language, read_program
from playground.inputs.source.project_files import ProjectFiles


@dataclass
class Source:
    text: str
    program: Program = field(default_factory=Program)
    lines: set[int] = field(default_factory=set)  # those that were read as source
    unread: list[Unread] = field(default_factory=list)

    def read(self, source: str, language: Language, files: ProjectFiles | None = None) -> None:
        """`source` has its lines where they are in the text."""
        if left_out := self._read_blocks([source], language, files):
            self.unread.append(Unread(f"{_ranges(left_out)} could not be read as {language.value}."))

    def read_cells(self, line_counts: list[int], language: Language, files: ProjectFiles | None) -> None:
        """Read the text as a notebook's code cells, which have `line_counts` lines each."""
        lines, spans = self.text.split("\n"), [*pairwise(accumulate(line_counts, initial=0))]
        left_out = self._read_blocks(["\n".join(lines[start:end]) for start, end in spans], language, files)
        for start, end in spans:
            if cell_lines := {line - start for line in left_out if start < line <= end}:
                message = f"{_ranges(cell_lines)} of this cell could not be read as {language.value}."
                self.unread.append(Unread(message, start + min(cell_lines)))

    def _read_blocks(self, blocks: list[str], language: Language, files: ProjectFiles | None) -> set[int]:
        source = "\n".join(blocks)
        if len(source) - source.count("\n") > MAX_SOURCE:
            message = f"The source is over the limit of {size(MAX_SOURCE)}, so it was not read as a program."
            self.unread.append(Unread(message))
            return set()
        program, left_out = read_program(blocks, language, files)
        self.program.add(program)
        self.lines |= {number for number, line in enumerate(source.split("\n"), 1) if line.strip()} - left_out
        return left_out


def source_in(text: str, language: Language | None, files: ProjectFiles | None = None) -> Source:
    """`language` is that of the file's name. What looks like a log's prefix or a curly quote may be sound source."""
    whole = Source(text.replace("\r\n", "\n").replace("\r", "\n"))
    if language := language or language_of(whole.text):
        whole.read(whole.text, language, files)
        if not whole.unread:
            return whole
    source = Source(cleaned(text))
    blocks = blocks_of(source.text)
    for language in Language:
        pieces, position = [], 0
        for block in (each for each in blocks if each.language is language):
            pieces += [
                "\n" * source.text.count("\n", position, block.start),
                textwrap.dedent(source.text[block.start : block.end]),
            ]
            position = block.end
        if pieces:
            source.read("".join(pieces), language, files)
    return source


def _ranges(lines: set[int]) -> str:
    firsts, lasts = (sorted(each for each in lines if each + step not in lines) for step in (-1, 1))
    spans = [f"{first} to {last}" if last > first else str(first) for first, last in zip(firsts, lasts, strict=True)]
    return f"Line{'s' * (len(lines) > 1)} {names(spans, 6)}"
