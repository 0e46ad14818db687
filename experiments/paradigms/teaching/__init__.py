"""The teaching experiment: examples with feedback, chosen by a machine teacher, then a test."""

from typing import Any

from experiments.paradigms import Behaviour, Paradigm, Preparer
from experiments.paradigms.common.material import FeatureStore, Material

from . import prepared, scoring
from .conditions import conditions, facts, start
from .division import divide
from .galleries import galleries
from .planning import FACTORS, draw_plan
from .retest import retest
from .settings import SELECTION_SETTINGS, Settings
from .texts import Texts


# These two import late, which spares the web process scikit-learn.
def _prepare(settings: Settings, material: Material, workbench: FeatureStore) -> dict[str, Any]:
    from .preparing import prepare

    return prepare(settings, material, workbench).model_dump()


def _simulate(settings: Settings, material: Material, workbench: FeatureStore) -> Behaviour:
    from .learner import Population

    return Population(settings, material, workbench).behave


paradigm = Paradigm(
    title="With which examples? A machine teacher picks them, people get feedback and may review "
    "them, and a test follows (Wang and Sun, 2021).",
    Settings=Settings,
    Texts=Texts,
    start=start,
    conditions=conditions,
    draw_plan=draw_plan,
    facts=facts,
    simulate=_simulate,
    held_out=lambda settings, material: divide(settings, material).held_out,
    retest=retest,
    preparer=Preparer(
        title="Teaching sets",
        features=lambda settings: settings.features,
        inputs=SELECTION_SETTINGS,
        run=_prepare,
        galleries=galleries,
        images=prepared.images,
    ),
    factors=FACTORS,
    measures=scoring.MEASURES,
    measure=scoring.measure,
    results_page="admin:analysis_teaching_results",
)
