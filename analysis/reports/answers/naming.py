"""This module rewords a section about people, where a program gave their answers."""

import re
from dataclasses import replace

from analysis.reports.page import Picture, Section

# A word that is part of a file's name, or that is already called simulated, is left alone.
NOUN = re.compile(
    r"(?<!simulated )(?<![/.-])\b(people's|people|person)\b(?![/.-]\w)", re.IGNORECASE
)
SIMULATED = {
    "people's": "simulated participants'",
    "people": "simulated participants",
    "person": "simulated participant",
}
COUNT_LINE = re.compile(r"\d+% of [\d,]+ \w+ right")


def as_simulated(text: str) -> str:
    def noun(match: re.Match[str]) -> str:
        name = SIMULATED[match[0].lower()]
        return name.capitalize() if match[0][0].isupper() else name

    return NOUN.sub(noun, text)


def section_as_simulated(section: Section) -> Section:
    """Cells, classes and images keep their names, since those are the lab's own text."""

    def picture(own: Picture) -> Picture:
        lines = [as_simulated(each) if COUNT_LINE.fullmatch(each) else each for each in own.lines]
        return replace(own, lines=lines)

    return replace(
        section,
        title=as_simulated(section.title),
        paragraphs=list(map(as_simulated, section.paragraphs)),
        cautions=list(map(as_simulated, section.cautions)),
        figures={name: as_simulated(caption) for name, caption in section.figures.items()},
        tables=[
            replace(
                each, title=as_simulated(each.title), header=list(map(as_simulated, each.header))
            )
            for each in section.tables
        ],
        galleries={as_simulated(k): list(map(picture, v)) for k, v in section.galleries.items()},
    )
