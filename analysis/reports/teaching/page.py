"""This module lays out the results, for a report and for a study's page in the admin alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from matplotlib.figure import Figure

from analysis import plotting
from analysis.reports.page import Page, Section

from . import answer, cautions, sections, tables
from . import figures as drawing
from .findings import Findings
from .sources import Source

TITLE = "Which teaching worked best?"
KEY = (
    "Points are percentage points. A difference is clear if p is at most 0.05 once it is corrected "
    "for the number of comparisons. Intervals are not corrected."
)
WIDE_FIGURES = ["learning-curves", "trials-to-criterion", "reviews"]
Figures = Mapping[str, Callable[[], Figure | None]]


def build(source: Source, title: str = "", additions: Sequence[Section] = ()) -> Page:
    """The additions follow the sections that compare the conditions."""
    found = source.found
    measure = "accuracy in the test" if found.has_test else "error rate during teaching"
    caption = f"Each condition's mean {measure}, with its 95% interval. Each pale dot is a person."
    return Page(
        title or TITLE,
        answer.paragraphs(found),
        [*source.cautions, *cautions.general(found)],
        [*sections.of_conditions(found), *additions, sections.who_counts(found)],
        [" ".join([source.method, *_method(found)])],
        lead_figures={"conditions": caption},
        key=KEY,
        simulated=[source.name] * source.is_simulated,
        wide_figures=WIDE_FIGURES,
    )


def figures(source: Source, additions: Figures | None = None) -> Figures:
    """A figure of simulated people says so, since it may be used without its page."""
    found = source.found
    applicable = {
        "conditions": (drawing.conditions, found.outcomes[found.main].groups),
        "learning-curves": (drawing.learning_curves, found.curves),
        "trials-to-criterion": (drawing.trials_to_criterion, found.attainments),
        "reviews": (drawing.review_behaviour, any(each.reviews for each in found.people)),
    }
    own = {name: partial(draw, found) for name, (draw, data) in applicable.items() if data}
    every: Figures = {**own, **(additions or {})}
    return (
        {n: partial(_marked, draw) for n, draw in every.items()} if source.is_simulated else every
    )


def _marked(draw: Callable[[], Figure | None]) -> Figure | None:
    if figure := draw():
        figure.supxlabel("Simulated participants", color=plotting.GREY)
    return figure


def _method(found: Findings) -> Iterator[str]:
    if found.attainments:
        yield (
            "Trials to criterion also count those who began the teaching and did not finish, "
            "unless they were excluded."
        )
    yield "A condition's score is the mean of its people's."
    yield "Intervals are at 95%, and are not corrected for their number."
    if any(person.teaching_set for person in found.people):
        yield (
            "People who share a teaching set are not independent, so where a condition has several "
            "sets, intervals and tests leave out one set at a time, and pair the sets that share a "
            "seed."
        )
    if found.yoked:
        yield "A donor and their yoked people are left out together."
    yield "Where people are independent, the tests are Welch's t tests."
    if found.versions and tables.NEW in found.scores:
        yield "Everyone in a version had the same new images, so the results are about those."
    yield "p is corrected by Holm's method within each column."
    yield "There is no interval or test where too few people or sets differ."
    if found.outcomes[tables.TIME].groups:
        yield (
            "Teaching time runs from the first example to the end of the teaching, less rests and "
            "waits for the network."
        )
