"""Finding error messages in a text, however they are escaped, wrapped or nested."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from playground.core.reading import ApiError
from playground.core.wording import clip
from playground.doctor.cause import ERROR, WARNING, Finding, FindingCode
from playground.doctor.causes import CAUSES
from playground.doctor.phrases import Squeezed
from playground.doctor.symptoms import SYMPTOMS
from playground.doctor.symptoms.symptom import Symptom

_GEMINI = re.compile(
    r"gemini|genai|generativeai|generativelanguage|aiplatform|vertex|generate_?content|google[./\\-]?adk|googleai"
    r"|ai-sdk/google|gemma|thought_?signature|firebase.?ai|malformed_function_call"
)
_OTHERS = re.compile(
    r"anthropic|claude|openai|gpt-|mistral|bedrock|cohere|groq|azure|deepseek|ollama|llama|googleapiclient|bigquery|firestore"
    r"|(?<!type\.)(?<!www\.)googleapis\.com|google\.cloud|firebase"
)
_ABOUT_CALLS = re.compile(
    r"function_?(?:call|decl|response)|(?:my|the|a)function|tool|mcp|<parameter|工具|函数|ツール|도구"
)
# Errors that are not about the request's content, with the status that each comes under.
_FAILURES = (
    (402, "prepayment credits are depleted"),
    (429, r"you exceeded your current quota"),
    (429, "resource has been exhausted"),
    (429, r"resource exhausted\.please try again"),
    (429, "quota exceeded for"),
    (429, "resource_exhausted"),
    (429, "429 too many requests"),
    (429, r"code:(?:quota_exceeded|rate_limit_exceeded|too_many_requests)"),
    (400, "api key not (?:valid|found)"),
    (400, "api key expired"),
    (400, "api_key_invalid"),
    (400, "user location is not supported"),
    (400, "unsupported model interaction"),
    (401, "missing key inputs argument"),
    (401, "no api key was provided"),
    (401, "default credentials were not found"),
    (401, "could not load the default credentials"),
    (401, "api keys are not supported by this api"),
    (401, "invalid authentication credentials"),
    (401, "multiple authentication credentials"),
    (401, "(?:401|status:|exceptions\\.)unauthenticated"),
    (403, r"permission aiplatform\.[\w.]+denied"),
    (403, "api key was reported as leaked"),
    (403, "doesn.?t allow unregistered callers"),
    (403, "insufficient authentication scopes"),
    (403, "permission_denied"),
    (404, "is not found for api version"),
    (404, r"publisher model.{1,300}?(?:was )?not found"),
    (404, r"(?:model|gemini-[\w.-]{1,60}) is no longer available"),
    (404, "code:model_not_found"),
    (404, "404 not_found"),
    (503, "currently experiencing high demand"),
    (503, "model is overloaded"),
    (503, "service is currently unavailable"),
    (503, r"503 (?:service)?unavailable"),
    (500, "an internal error has occurred"),
    (500, "internal error encountered"),
    (504, "deadline_exceeded"),
    (400, "request contains an invalid argument"),
    (400, "failed_precondition"),
    (400, "invalid_argument"),
    (400, r"\[400 bad request\]"),
)
_SHOWS_A_CALL = re.compile(
    r"function_?(?:call|response)|tool_?(?:call|result|node|use)|call_?tool|[/\\]tools?[/\\.]|\*\*[\w.]*args"
)
_MAY_BE_OTHER = "If this error comes from a tool call, which the text does not prove:"
_OTHER_HOST = re.compile(r"https?://(?![\w.-]*(?:google|localhost|127\.))[\w.-]+\S* \W?(?:HTTP\S+ )?429")
_SUCCEEDED = "generatecontent.{0,20}?http/[\\d.]+200 ok"
_STATUS = re.compile(
    r"\b(?:INVALID_ARGUMENT|RESOURCE_EXHAUSTED|PERMISSION_DENIED|NOT_FOUND|UNAVAILABLE|FAILED_PRECONDITION)\b"
)
_OPENS = re.compile(
    r"""[mM]essage\W{0,3}: ?["'`]?|\[\d{3} [A-Za-z ]+\] |(?:Error|Exception|Argument"""
    r"""|Exhausted)\]?(?: \[\w+\])?: (?:\d{3} )?|[A-Z_]{9,}\)?[.:] """
)
_CLOSES = re.compile(
    r"""["'`] ?, ?\W{0,2}(?:status|errors|code|field|details|domain|type|param)\b|["'] ?\}|, Status:| \[\{"@type"""
    r"""|\[(?:violations|field_violations|links|reason)| Learn more:| For more information"""
)
_COMPLAINT = re.compile(
    r"(?:\* )?GenerateContentRequest\.|Invalid JSON payload received|Invalid value at|Unable to submit"
)
_LONGEST_OPENING = 400
_LONGEST_LINE = 4000
_NEXT_THING = re.compile(
    r"\s*(?:$|at \S|File \"|Traceback|During handling|The above|```|\d{4}-\d\d|Open node|exit |Node\.js|>>>"
    r"|\$ |\(\S+\) )"
)
_HANDLES = re.compile(
    r"""\bin str\(|\.includes\(|\bin \w+\.message|re\.(?:search|match)|^\s*(?:if|elif|assert|raise|throw)\b"""
)
_IS_OUTPUT = re.compile(r"\s*(?:[\w.$]+(?:\(.{0,100}\))?: |[45]\d\d )")
_SHOWS_AN_ERROR = re.compile(r"\b[45]\d\d\b|[A-Z]+_[A-Z]+|Error\b")


class ServerError(NamedTuple):
    error: ApiError
    line: int


def _folded(text: str) -> tuple[str, list[int]]:
    """Break long lines at a space, as a terminal would. Also returns the old number of each line, counted from 1."""
    lines, numbers = list[str](), [0]
    for number, line in enumerate(text.split("\n"), 1):
        start = 0
        while len(line) - start > _LONGEST_LINE:
            end = line.rfind(" ", start + _LONGEST_LINE // 2, start + _LONGEST_LINE) + 1 or start + _LONGEST_LINE
            lines.append(line[start:end])
            start = end
        lines.append(line[start:])
        numbers += [number] * (len(lines) + 1 - len(numbers))
    return "\n".join(lines), numbers


def _goes_on(line: str, following: str) -> bool:
    """Whether a message was wrapped there. The next entry of a log is none of our business."""
    is_cut = (
        len(line) > 40
        and not line.rstrip().endswith((".", ")", "}", "]"))
        and not re.search(r"\w[=:]//?|\w=", following)
    )
    return not _NEXT_THING.match(following) and (following.startswith((" ", "\t")) or is_cut)


class Messages:
    def __init__(self, text: str, source_lines: set[int]) -> None:
        folded, self._numbers = _folded(text)
        self._text, self._source_lines = Squeezed(folded), source_lines
        self.names_gemini = bool(_GEMINI.search(self._text.text))
        # With no sign either way, the user came to this doctor for a reason.
        self.may_be_gemini = self.names_gemini or not _OTHERS.search(self._text.text)

    def _last(self, phrase: str) -> tuple[int, int] | None:
        """The first and last line of its last mention. A program that only handles an error does not show it."""
        for first, last in self._text.places(phrase):
            nearby = " ".join(self._text.lines[max(first - 3, 0) : last])[-2000:]
            is_comment = self._text.lines[first - 1].lstrip().startswith(("#", "//", "*", "/*"))
            is_shown = self._numbers[first] not in self._source_lines or (
                _SHOWS_AN_ERROR.search(nearby) if is_comment else _IS_OUTPUT.match(self._text.lines[first - 1])
            )
            if is_shown and not _HANDLES.search(self._text.lines[first - 1][:300]):
                return first, last
        return None

    def server_errors(self) -> list[ServerError]:
        """The server's errors that name a fault of the request, the latest first, and then at most one other."""
        found: dict[str, ServerError] = {}
        for cause in CAUSES.values():
            for phrase in cause.server_says if self.may_be_gemini or cause.id != "unknown-field" else ():
                if place := self._last(phrase):
                    message = self._message_at(place, phrase)
                    found.setdefault(
                        message, ServerError(ApiError(400, "INVALID_ARGUMENT", message), self._numbers[place[0]])
                    )
        errors = sorted(found.values(), key=lambda each: -each.line)[:10]
        is_googles_form = bool(self._text.match(r"error:\{code:\d{3},message:"))
        for code, phrase in _FAILURES if self.may_be_gemini else ():
            is_vague = "_" in phrase and "key" not in phrase or "bad request" in phrase
            is_credible = self.names_gemini or is_googles_form or not is_vague
            place = self._last(phrase) if is_credible and (code != 400 or not errors) else None
            if place and _OTHER_HOST.search(self._text.lines[place[0] - 1]) and code == 429:
                continue
            if place and code in (429, 500, 503) and self._follows(_SUCCEEDED, place[1]):
                return errors  # it was sent again
            if place:
                return [*errors, ServerError(self._failure(code, place, phrase), self._numbers[place[0]])]
        return errors

    def _failure(self, code: int, place: tuple[int, int], phrase: str) -> ApiError:
        around = self._unwrapped(place[0] - 8, place[1] + 60)
        message, status = self._message_at(place, phrase), _STATUS.search(around)
        if "_" in phrase and (said := re.search(r"""[mM]essage\W{0,3}: ?["']?""", around)):  # only its status matched
            message = _CLOSES.split(around[said.end() :], maxsplit=1)[0][:1000]
        limit = re.search(r"limit: 0\b[^*]{0,40}?(?=\s|$)", around)
        delay = re.search(r"(?:retryDelay\W{1,6}|retry in |retry_delay \{ ?seconds: )(\d{1,6}(?:\.\d+)?)", around)
        message += " (limit: 0)" if limit and "limit: 0" not in message else ""
        is_daily = bool(re.search(r"(?i)per.?day|quota_exceeded", around))
        return ApiError(code, status[0] if status else "", message, float(delay[1]) if delay else None, is_daily)

    def _unwrapped(self, first: int, last: int) -> str:
        """Join these lines, and take out their escapes. A path that was broken in the middle is joined again."""
        text = "\n".join(line.strip() for line in self._text.lines[max(first - 1, 0) : last])
        text = re.sub(r"""(?<=[\w.\[\]])\n(?=[\w.\[\]]*[\]_.][\w.\[\]]*[\]':])|["'`] \+\n["'`]""", "", text)
        return " ".join(re.sub(r"\\++([nrt])?", lambda match: " " if match[1] else "", text).split())

    def _message_at(self, place: tuple[int, int], phrase: str) -> str:
        first, last = place
        lines = self._text.lines
        while last < min(len(lines), place[1] + 40) and not _NEXT_THING.match(lines[last]):
            last += 1
        while first > max(1, place[0] - 40) and not _OPENS.search(lines[first - 1][:2000]) and lines[first - 2].strip():
            first -= 1
        text = self._unwrapped(first, last)
        position = Squeezed(text).offset_of(phrase)
        start = max((match.end() for match in _OPENS.finditer(text, 0, position)), default=-1)
        if start < 0:
            text = self._unwrapped(place[0], last)
            start, position = 0, Squeezed(text).offset_of(phrase)
        complaint = _COMPLAINT.search(text, max(start, position - 20_000), position + 40)
        if complaint or position - start > _LONGEST_OPENING:  # what stands before it is the program's own
            start = complaint.start() if complaint else position
        end = _CLOSES.search(text, position)
        return text[start : end.start() if end else None][:20_000].strip(" \"'`")

    def symptoms(self) -> Iterator[tuple[Symptom, Finding]]:
        is_about_calls = self.names_gemini and bool(_ABOUT_CALLS.search(self._text.text))
        for symptom in SYMPTOMS if self.may_be_gemini else ():
            phrases = symptom.phrases if is_about_calls or not symptom.is_common else ()
            places = filter(None, map(self._last, phrases))
            place = next((each for each in places if each[0] == each[1] or not symptom.is_on_one_line), None)
            if place and not (symptom.unless and self._follows(symptom.unless, place[1])):
                line = place[0] if place[1] - place[0] < 6 else place[1]
                message = f"{symptom.meaning} The text says: {self._quote(line, place[1], symptom.cause)}"
                fix, number = symptom.fix or CAUSES[symptom.cause].fix, self._numbers[line]
                finding = Finding(
                    symptom.severity, "", message, fix, cause=symptom.cause, line=number, code=FindingCode.QUOTED_ERROR
                )
                if symptom.is_common and symptom.severity == ERROR and not _SHOWS_A_CALL.search(self._text.text):
                    finding = finding._replace(severity=WARNING, message=f"{_MAY_BE_OTHER} {message}")
                yield symptom, finding

    def _follows(self, phrase: str, line: int) -> bool:
        return bool(Squeezed("\n".join(self._text.lines[line:])).match(phrase))

    def _quote(self, first: int, last: int, cause: str) -> str:
        lines = self._text.lines
        while last < min(len(lines), first + 12) and _goes_on(lines[last - 1], lines[last]):
            last += 1
        # A crash says what failed in the statement above it, and a validation error names its field there.
        above = lines[max(first - 4, 0) : first - 1]
        above = [line for line in above if re.search(r"\w", line) and not _NEXT_THING.match(line)]
        before = above[-2:] if cause == "argument-type-mismatch" else []
        text = " ".join([*map(str.strip, before), self._unwrapped(first, last)])
        text = re.sub(r"\[type=[^\]]*\]?| For further information visit \S+", "", text)
        return clip(text, 500) if len(text) < 2000 else clip(text[:250], 250) + " … " + clip(text[-250:], 250)
