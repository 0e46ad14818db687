"""The teaching experiment: examples with feedback, chosen by a machine teacher, then a test."""

from typing import Any

from experiments.paradigms import Behaviour, Paradigm, Preparer
from experiments.paradigms.material import Material, Workbench

from . import scoring
from .conditions import conditions, facts, start
from .galleries import galleries
from .planning import FACTORS, draw_plan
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
    Settings,
    Texts,
    start,
    conditions,
    draw_plan,
    facts,
    _simulate,
    preparer=Preparer(
        "Teaching sets", lambda settings: settings.features, SELECTION_SETTINGS, _prepare, galleries
    ),
    factors=FACTORS,
    measures=scoring.MEASURES,
    measure=scoring.measure,
    results_page="admin:analysis_teaching_results",
)
