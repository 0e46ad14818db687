"""Runs axe, which finds faults of accessibility, on a page in a browser."""

from .processes import ROOT

SOURCE = (ROOT / "frontend/node_modules/axe-core/axe.min.js").read_text()
RUN = "axe.run({ resultTypes: ['violations'] }).then((all) => all.violations)"


def serious_findings(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(SOURCE)
    serious = [each for each in page.evaluate(RUN) if each["impact"] in ("serious", "critical")]
    return [(each["id"], each["nodes"][0]["html"]) for each in serious]
