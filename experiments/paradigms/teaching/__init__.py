"""The teaching experiment: examples with feedback, chosen by a machine teacher, then a test."""

from typing import Any

from experiments.paradigms.common.material import FeatureStore, Image, Material
from experiments.paradigms.common.plans import Plan, TrialKind
from experiments.paradigms.common.quality_rules import COMMON_RULES, BadTiming
from experiments.paradigms.interface import Behaviour, Paradigm, Preparer, Tutor

from .conditions import list_conditions
from .details import first_test_index
from .duration import outline, placeholders
from .events import EVENT_KINDS
from .galleries import galleries
from .instructions import fit_texts
from .planning import FACTORS, donor_condition, draw_plan, draw_yoked_plan
from .prepared import image_hashes
from .retest import TeachingRetest
from .scoring import MEASURES, TRIAL_COLUMNS, describe_trials, measure
from .settings import LATER_SETTINGS, SELECTION_SETTINGS, Settings
from .showing import trials_to_show
from .split import split_images
from .starting import TEMPLATES, start
from .texts import LATER_TEXTS, Texts
from .tutor import TeachingTutor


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

        return prepare(settings, material, store).model_dump(exclude_defaults=True)


class Teaching(Paradigm[Settings, Texts]):
    title = (
        "With which examples? A machine teacher picks them, people get feedback and may review "
        "them, and a test follows (Wang and Sun, 2021)."
    )
    description = (
        "People learn to tell classes of images apart from examples whose answers they are told. "
        "The conditions and the procedure below say which examples they get, and what is tested."
    )
    trial_kinds = {
        "pretest": TrialKind("Pre-test"),
        "study": TrialKind("Teaching"),
        "teach": TrialKind("Teaching"),
        "test": TrialKind("Test", is_scored=True),
        # Taught images can be known by heart, so they are kept out of accuracy and the bonus.
        "old_test": TrialKind("Test"),
    }
    quality_rules = (
        *COMMON_RULES,
        BadTiming[Settings](lambda each: each.flag_mistimed_percent if each.is_timed else None),
    )
    event_kinds = EVENT_KINDS
    preparer = TeachingSets()
    retest = TeachingRetest()
    factors = FACTORS
    measures = MEASURES
    trial_columns = TRIAL_COLUMNS
    results_page = "admin:analysis_teaching_results"
    later_fields = LATER_SETTINGS | LATER_TEXTS

    picture = "experiments/pictures/examples.svg"
    templates = TEMPLATES

    start = start_around = staticmethod(start)
    conditions = staticmethod(list_conditions)
    draw_plan = staticmethod(draw_plan)
    placeholders = staticmethod(placeholders)
    outline = staticmethod(outline)
    hides_examples_from = staticmethod(first_test_index)
    fit_texts = staticmethod(fit_texts)
    donor_condition = staticmethod(donor_condition)
    draw_yoked_plan = staticmethod(draw_yoked_plan)
    trials_to_show = staticmethod(trials_to_show)
    measure = staticmethod(measure)
    describe_trials = staticmethod(describe_trials)

    def tutor(self, settings: Settings, plan: Plan, material: Material) -> Tutor:
        return TeachingTutor(settings, plan, material)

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
