"""The teaching experiment: examples with feedback, chosen by a machine teacher, then a test."""

from typing import Any

from experiments.paradigms.common.material import FeatureStore, Image, Material
from experiments.paradigms.common.plans import TrialKind
from experiments.paradigms.interface import Behaviour, Paradigm, Preparer

from .conditions import list_conditions, placeholders
from .events import EVENT_KINDS
from .galleries import galleries
from .planning import FACTORS, draw_plan, first_test_index
from .prepared import image_hashes
from .retest import TeachingRetest
from .scoring import MEASURES, measure
from .settings import LATER_SETTINGS, SELECTION_SETTINGS, Settings
from .split import split_images
from .starting import TEMPLATES, start
from .texts import LATER_TEXTS, Texts


class TeachingSets(Preparer[Settings]):
    title = "Teaching sets"
    inputs = SELECTION_SETTINGS
    galleries = staticmethod(galleries)
    image_hashes = staticmethod(image_hashes)

    def feature_set_name(self, settings: Settings) -> str:
        return settings.features

    def run(self, settings: Settings, material: Material, store: FeatureStore) -> dict[str, Any]:
        # The late import keeps scikit-learn out of the web process.
        from .preparing import prepare

        return prepare(settings, material, store).model_dump()


class Teaching(Paradigm[Settings, Texts]):
    title = (
        "With which examples? A machine teacher picks them, people get feedback and may review "
        "them, and a test follows (Wang and Sun, 2021)."
    )
    trial_kinds = {"teach": TrialKind("Teaching"), "test": TrialKind("Test", is_scored=True)}
    event_kinds = EVENT_KINDS
    preparer = TeachingSets()
    retest = TeachingRetest()
    factors = FACTORS
    measures = MEASURES
    results_page = "admin:analysis_teaching_results"
    later_fields = LATER_SETTINGS | LATER_TEXTS

    templates = TEMPLATES

    start = start_around = staticmethod(start)
    conditions = staticmethod(list_conditions)
    draw_plan = staticmethod(draw_plan)
    placeholders = staticmethod(placeholders)
    hides_examples_from = staticmethod(first_test_index)
    measure = staticmethod(measure)

    def held_out(self, settings: Settings, material: Material) -> list[Image]:
        return split_images(settings, material).held_out

    def simulate(
        self, settings: Settings, material: Material, store: FeatureStore | None
    ) -> Behaviour:
        # The late import keeps scikit-learn out of the web process.
        from .simulation import Population

        assert store
        return Population(settings, material, store).take_part

    Settings = Settings
    Texts = Texts
