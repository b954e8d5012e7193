"""Taking off what terminals, loggers and bug trackers put around a text. Every line keeps its number."""

import re
from typing import NamedTuple

from playground.inputs.source import LANGUAGES, Language

# The escape character often gets lost or spelled out on the way.
_COLOUR = re.compile(
    r"\x1b\[[0-?]*[@-~]|(?:\\x1b|\\u001b|\\033|\^\[|␛|\ufffd)\[[\d;]*[mK]|\[\d{1,2}(?:;\d{1,3}){1,5}m|\[0m"
)
_TIME = (
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| [AP]M)?\]?"
)
_LEVEL = r"\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL)\]?(?::[\w.]+:|:| +[-|])?"
_PREFIX = re.compile(
    rf"^(?:(?:>(?!>)|[│┃]|[\w.:-]{{1,60}} {{1,30}}\||\[[\w.:/ -]{{1,60}}\](?= )|{_TIME}(?: \S+ [\w.-]+\[[\w.]+\]:)?"
    rf"|(?:stdout|stderr) [FP]|E(?=   )|{_LEVEL}(?= )) ?){{1,6}}",
    re.MULTILINE,
)
_BOX_EDGE = re.compile(r"[│┃]$", re.MULTILINE)
_ENVELOPE = re.compile(r"(?<=')request\.(?=tools\[|contents\[|\w+_config)")  # of the API behind Google's coding tools
_SPELLED = {"&quot;": '"', "&#39;": "'", "&#x27;": "'", "&gt;": ">", "&lt;": "<", "\\u0027": "'", "\\u0060": "`"}
_SPELLED |= {"“": '"', "”": '"', "\xa0": " "}
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[ \t]*([\w+#-]*)[ \t]*$", re.MULTILINE)
_OUTPUT_BEGINS = re.compile(
    (
        r"^(?:.{0,40}Traceback \(most recent|={5,}| *File \".{1,300}\", line |(?:Uncaught )?[\w.$]*(?:Error"
        r"|Exception)(?: \[\w+\])?: |\$ \w|>>> )"
    ),
    re.MULTILINE,
)
_STATEMENT = re.compile(
    r"^[ \t]{0,40}(?:lazy )?(?:from [\w.]+ import |import (?:[\w.]+(?:$|,| as )|.{1,200} from ['\"]|\{$)"
    r"|(?:async )?def \w+[(\[]|(?:export )?(?:const|let|var) [^=\n]{1,200}="
    r"|(?:export )?(?:async )?function \w+\(|for .{1,200} in .{1,200}:$|while .{1,200}[:{]$|await [\w.]+\("
    r"|[\w.]{1,60} = (?:await |new )?(?:[a-z]\w*\.[\w.]+\(|[A-Z]\w*\(|[\[{])|\w{1,60}\.(?:append|push)\()",
    re.MULTILINE,
)
_OF_SCRIPTS = re.compile(
    r"^[ \t]{0,40}(?:(?:export |async )*(?:const|let|var|function|interface) |import .{1,200} from ['\"]|import \{|// )"
    r"|(?:[;{]|\}\))$|\) => |\(\{ ?\w+[:,]",
    re.MULTILINE,
)
_OF_PYTHON = re.compile(
    r"^[ \t]{0,40}(?:lazy )?(?:from [\w.]+ import |import [\w.]+(?:$|,| as )|(?:async )?def |# )"
    r"|:$|[(, ]\w+=[^=> ]| = [\[{]$|\": [\[{]$",
    re.MULTILINE,
)


class Block(NamedTuple):
    start: int
    end: int
    language: Language | None  # if it is source


def cleaned(text: str) -> str:
    text = _COLOUR.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    for spelled, meant in _SPELLED.items():
        text = text.replace(spelled, meant)
    return _ENVELOPE.sub("", _BOX_EDGE.sub("", _PREFIX.sub("", text)))


def blocks_of(text: str) -> list[Block]:
    """The text in parts, each of them either source code or not. A traceback quotes source, but is none."""
    parts, position, opened = list[tuple[int, int, str | None]](), 0, None
    for fence in _FENCE.finditer(text):
        parts.append((position, fence.start(), opened))
        position, opened = fence.end(), fence[1].lower() if opened is None else None
    blocks = []
    for start, end, label in [*parts, (position, len(text), opened)]:
        output = _OUTPUT_BEGINS.search(text, start, end)
        middle = output.start() if output else end
        blocks += [Block(start, middle, language_of(text[start:middle], label)), Block(middle, end, None)]
    return [block for block in blocks if block.end > block.start]


def language_of(text: str, label: str | None = None) -> Language | None:
    """`label` is that of a code fence. What then cannot be parsed is read as a log."""
    if not (_STATEMENT.search(text) or re.match(r"\s*(?:await )?[a-z]\w*\.(?:models|chats)\.\w+\(", text)):
        return None
    if label in LANGUAGES:
        return LANGUAGES[label or ""]
    is_script = len(_OF_SCRIPTS.findall(text)) > len(_OF_PYTHON.findall(text))
    return Language.SCRIPT if is_script else Language.PYTHON
