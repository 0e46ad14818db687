"""Every figure of accuracy draws chance, and the learners for which order cannot matter, alike."""

from typing import Any

from analysis import plotting
from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.sources import Source

CHANCE: dict[str, Any] = {"color": plotting.GREY, "linestyle": "--", "linewidth": 0.8}
# The colours come from the end of the palette, since the other sources take them from its start.
REFERENCES = [("black", "-"), (plotting.COLOURS[5], "-."), (plotting.COLOURS[6], ":")]


def reference_styles(findings: Findings) -> dict[Source, dict[str, Any]]:
    return {
        source: {"color": colour, "linestyle": dashes, "linewidth": 0.8}
        for number, source in enumerate(findings.source_set.references)
        if len(source.covered())
        for colour, dashes in [REFERENCES[number % len(REFERENCES)]]
    }
