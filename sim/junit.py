"""Verdicts as JUnit XML, for CI servers."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from hyperloom.sim.verification import Verdict


def to_junit(verdicts: Sequence[Verdict]) -> bytes:
    failures = sum(verdict.failure is not None for verdict in verdicts)
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="hyperloom", tests=str(len(verdicts)), failures=str(failures))
    for verdict in verdicts:
        case = SubElement(suite, "testcase", classname=f"{verdict.simulator}.{verdict.name}", name=verdict.run)
        if verdict.failure is not None:
            text = re.sub(r"[\x00-\x08\x0b-\x1f]", "?", verdict.failure)  # XML has no way to spell these
            SubElement(case, "failure", message=text.partition("\n")[0]).text = text
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"
