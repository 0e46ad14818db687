"""Comprehension questions, which researchers type as a Markdown task list."""

import re
from dataclasses import dataclass, field

OPTION = re.compile(r"(?:[-*+]\s*)?\[\s*([xX]?)\s*\]\s*(.+)")
FORMAT = "Write each question on a line, then its answers as “- [x] right” and “- [ ] wrong”."


@dataclass
class Check:
    prompt: str
    options: list[str] = field(default_factory=list)
    right_options: list[str] = field(default_factory=list)


def parse(text: str) -> list[Check]:
    checks: list[Check] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        option = OPTION.fullmatch(line)
        if not option:
            checks.append(Check(line))
        elif not checks:
            raise ValueError(f"“{line}” comes before any question. {FORMAT}")
        else:
            checks[-1].options.append(option[2])
            if option[1]:
                checks[-1].right_options.append(option[2])
    for check in checks:
        if len(check.options) < 2 or len(check.right_options) != 1:
            raise ValueError(f"“{check.prompt}” needs two or more answers, one right. {FORMAT}")
        if len(set(check.options)) < len(check.options):
            raise ValueError(f"“{check.prompt}” offers the same answer twice.")
    return checks


def validate(text: str) -> str:
    parse(text)
    return text
