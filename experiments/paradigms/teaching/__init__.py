"""The teaching experiment: examples with feedback, chosen by a machine teacher, then a test."""

from typing import Any

from experiments.paradigms import Behaviour, Paradigm, Preparer
from experiments.paradigms.material import Material, Workbench

from . import prepared, scoring
from .conditions import conditions, facts, start
from .division import divide
from .galleries import galleries
from .planning import FACTORS, draw_plan
from .retest import retest
from .settings import SELECTION_SETTINGS, Settings
from .texts import Texts


# These two import late, which spares the web process scikit-learn.
def _prepare(settings: Settings, material: Material, workbench: Workbench) -> dict[str, Any]:
    from .preparing import prepare

    return prepare(settings, material, workbench).model_dump()


def _simulate(settings: Settings, material: Material, workbench: Workbench) -> Behaviour:
    from .learner import Population

    return Population(settings, material, workbench).behave


paradigm = Paradigm(
    "With which examples? A machine teacher picks them, people get feedback and may review "
    "them, and a test follows (Wang and Sun, 2021).",
    Settings,
    Texts,
    start,
    conditions,
    draw_plan,
    facts,
    _simulate,
    lambda settings, material: divide(settings, material).held_out,
    retest,
    preparer=Preparer(
        "Teaching sets",
        lambda settings: settings.features,
        SELECTION_SETTINGS,
        _prepare,
        galleries,
        prepared.images,
    ),
    factors=FACTORS,
    measures=scoring.MEASURES,
    measure=scoring.measure,
    results_page="admin:analysis_teaching_results",
)
