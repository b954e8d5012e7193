"""The doctor follows a program's values, whatever they are called and however they are laid out."""

import ast
import re
import textwrap

import pytest
from google.genai import chats, live, models, types
from hypothesis import given, settings
from hypothesis import strategies as st

from playground.doctor.sdk_keywords import KEYWORDS
from playground.inputs.source import MAX_SOURCE
from tests.doctor.programs import PROGRAMS, SOUND_PYTHON
from tests.support import diagnose_file, diagnose_text, write


def verdict(text):
    return sorted({each.cause for each in diagnose_text(text)[0].findings if each.severity != "hint"})


def unread(text):
    return [
        each.message for each in diagnose_text(text)[0].findings[:-1] if each.cause == "not-checked" and not each.line
    ]


def expected(name):
    cause = name.partition(":")[0]
    return [] if cause == "sound" else [cause]


def is_python(source):
    return "const " not in source


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gets_its_verdict(name):
    assert verdict(PROGRAMS[name]) == expected(name)
    assert unread(PROGRAMS[name]) == []


MISLEADING = ["candidate", "content", "parts", "calls", "function_calls", "response", "history", "tools", "text", "x"]


def renamed(source, names):
    """The programs' own variables start with `v_`."""
    old = sorted(set(re.findall(r"\bv_\w+", source)))
    new = dict(zip(old, [*names, *(f"{names[0]}{number}" for number in range(len(old)))], strict=False))
    return re.sub(r"\bv_\w+", lambda match: new[match[0]], source)


def laid_out(source, how):
    if how == "as it is":
        return source
    if is_python(source):
        tidy = ast.unparse(ast.parse(source))
        return tidy if how == "tight" else re.sub(r"(?<=\w)\((?=\w)", "(\n", tidy).replace("    ", "\t")
    return " ".join(source.split()) if how == "tight" else re.sub(r"([({])(?=[ \w])", "\\1\n", source)


@settings(max_examples=150)
@given(st.sampled_from(list(PROGRAMS)), st.permutations(MISLEADING), st.sampled_from(["as it is", "tight", "loose"]))
def test_a_rename_or_a_reformat_never_changes_a_verdict(name, names, how):
    assert verdict(laid_out(renamed(PROGRAMS[name], names), how)) == expected(name)


def padding(source, times):
    python = 'def helper_{0}(a: int) -> int:\n    return len([a, {{"n": {0}}}])  # {1}\n'
    script = "function helper_{0}(a) {{ return [a, {{ n: {0} }}].length; }} // {1}\n"
    return "".join((python if is_python(source) else script).format(number, "so " * 300) for number in range(times))


@settings(max_examples=12)
@given(st.sampled_from(list(PROGRAMS)), st.sampled_from([0, 3, 450]), st.sampled_from([0, 450]))
def test_padding_never_changes_a_verdict(name, before, after):
    source = PROGRAMS[name]
    assert verdict(padding(source, before) + source + padding(source, after)) == expected(name)


def test_a_fault_is_found_before_hundreds_of_sound_declarations():
    tool = 'types.Tool(function_declarations=[{{"name": "{}", "description": "Count the copies of one book."}}])\n'
    text = "from google.genai import types\n" + "".join(map(tool.format, ["in stock", *(f"f{n}" for n in range(300))]))
    assert verdict(text) == ["bad-function-name"]


def test_source_past_the_limit_is_said_to_be_unread():
    assert "over the limit" in unread(SOUND_PYTHON + "#" + "." * MAX_SOURCE)[0]


FAULTY = PROGRAMS["turn-order: the turn is never kept"]


@pytest.mark.parametrize(
    "text",
    [
        textwrap.indent(FAULTY, "    "),
        f"It fails (always), and I don't see why:\n\n{FAULTY}\nAny ideas?\n",
        f"!pip install google-genai\n{FAULTY}",
        FAULTY.replace('"stock",', '"stock", ...,'),
        FAULTY.replace('"user"', "“user”"),
        FAULTY.replace("Count the", "Count “all” the").replace("\n", "\r\n"),
    ],
)
def test_source_is_read_as_people_paste_it(text):
    assert verdict(text) == ["turn-order"]


def test_a_statement_that_cannot_be_parsed_is_named_and_the_rest_is_read():
    text = f"{FAULTY}def broken(:\n    pass\n"
    line = FAULTY.count("\n") + 1
    assert (verdict(text), unread(text)) == (
        ["turn-order"],
        [f"Lines {line} to {line + 1} could not be read as Python."],
    )


def test_a_files_ending_says_its_language():
    write("ask.mjs", "ai.client.models.generateContent({ model, contents, config: { systemInstructions: 'Hi' } })")
    finding = diagnose_file("ask.mjs")[0].findings[0]
    assert (finding.cause, finding.fix) == ("unknown-field", "The SDK takes this as `systemInstruction`.")


@pytest.mark.parametrize(
    "source",
    [
        "import genai\na = [1]\n" + "a = [a, a]\n" * 200 + "c.models.generate_content(contents=a, config={'tools': a})",
        "import genai\na = []\na.append(a)\nc.models.generate_content(contents=a, config={'tools': a})",
        "import genai\na = 'xx'\nb = [1]\n" + "a = a + a\nb = b + b\n" * 200,
        "import genai\n" + "".join(f"def f{n}():\n    f{n + 1}(); f{n + 1}(); f{n + 1}()\n" for n in range(200)),
        "import genai\na = " + "b + " * 2000 + "b",
        "import genai\na[0x" + "f" * 9000 + "] += 1",
        "const a = " + "[" * 5000 + "]" * 5000,
    ],
    ids=["doubling", "circle", "growing", "calls", "long sum", "vast number", "deep"],
)
def test_a_short_program_with_vast_values_ends(source):
    assert verdict(source) == []


def test_the_keywords_are_those_of_the_installed_sdk():
    methods = (models.Models.generate_content, chats.Chats.create, chats.Chat.send_message)
    taken = {
        each.__name__: set(each.__annotations__) - {"return"}
        for each in (*methods, live.AsyncSession.send_tool_response)
    }
    for holder, keywords in KEYWORDS.items():
        assert set(keywords) <= (taken[holder] if holder.islower() else getattr(types, holder).model_fields.keys())
