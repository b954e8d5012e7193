"""Serializing the JUnit reports of probes and drills."""

import re
from xml.etree import ElementTree

from playground.core.wording import visible
from playground.host.outputs import OutputKind
from playground.host.secrets import scrub

# Other tools write an XML declaration, or attributes such as `time`.
DRILL_REPORT = OutputKind(
    "JUnit report of drills",
    r'<testsuites>\n  <testsuite name="drills" tests="\d+" failures="\d+" errors="\d+" skipped="\d+"'
    r'(?: />|>\n    <testcase classname="drills" name="[^"]*"(?: /)?>)',
    is_editable=False,
)
PROBE_REPORT = OutputKind(
    "JUnit report of a probe",
    r'<testsuites>\n  <testsuite name="([^"]*)" tests="\d+" failures="\d+" errors="\d+">\n'
    r'    <testcase classname="\1" name="[^"]*"(?: /)?>',
    is_editable=False,
)


def serialize_junit(root: ElementTree.Element) -> str:
    """Return `root` as well-formed XML. Its attributes and texts are redacted and escaped in place."""
    for element in root.iter():
        element.attrib = {name: _sanitize_text(value) for name, value in element.attrib.items()}
        element.text = element.text and _sanitize_text(element.text)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _sanitize_text(text: str) -> str:
    """XML 1.0 cannot represent control characters, lone surrogates, U+FFFE or U+FFFF."""
    return re.sub("[\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", visible(scrub(text)))
