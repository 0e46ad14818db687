"""Comprehension questions, which researchers type as a Markdown task list."""

import re
from dataclasses import dataclass, field

OPTION = re.compile(r"(?:[-*+]\s*)?\[\s*([xX]?)\s*\]\s*(.+)")
FORMAT = "Write each question on a line, then its answers as “- [x] right” and “- [ ] wrong”."


@dataclass
class ComprehensionQuestion:
    prompt: str
    options: list[str] = field(default_factory=list)
    right_options: list[str] = field(default_factory=list)


def parse(text: str) -> list[ComprehensionQuestion]:
    questions: list[ComprehensionQuestion] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        option = OPTION.fullmatch(line)
        if not option:
            questions.append(ComprehensionQuestion(line))
        elif not questions:
            raise ValueError(f"“{line}” comes before any question. {FORMAT}")
        else:
            questions[-1].options.append(option[2])
            if option[1]:
                questions[-1].right_options.append(option[2])
    for question in questions:
        if len(question.options) < 2 or len(question.right_options) != 1:
            raise ValueError(f"“{question.prompt}” needs two or more answers, one right. {FORMAT}")
        if len(set(question.options)) < len(question.options):
            raise ValueError(f"“{question.prompt}” offers the same answer twice.")
    return questions


def validate(text: str) -> str:
    parse(text)
    return text
