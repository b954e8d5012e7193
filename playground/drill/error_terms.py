"""Terms that show that a text reports an error. A text without them may still do so, in another language."""

import re

ERROR_TERMS = re.compile(
    r"(?i)err(?:or|eur|o\b)|exception|fail|fehler|unknown|unbekannt|inconnu|desconoc|invalid|unsupported|unavailable"
    r"|unrecogni|undeclared|unregistered|unhandled|unimplemented|unable|denied|rejected|no such"
    r"|\bno (?:tool|function|handler)"
    r"|(?:\bnot|n't)[ _](?:\w+ ){0,2}(?:found|exist|valid|know|support|availab|implement|recogni|declar|regist|defin"
    r"|allow|tool|function|have)|cannot|can't|ошибк|错误|錯誤|エラー|오류"
)
