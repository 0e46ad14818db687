"""The curriculum experiment: learn classes task by task, with a test on all of them after each."""

from experiments.paradigms.common.events import EventKind, check_answer
from experiments.paradigms.common.material import FeatureStore, Material
from experiments.paradigms.common.plans import Plan, TrialKind
from experiments.paradigms.common.quality_rules import (
    Automation,
    BadTiming,
    FastAnswers,
    SameButton,
    TimeAway,
)
from experiments.paradigms.common.records import EventRecord
from experiments.paradigms.interface import Behaviour, Paradigm

from .conditions import held_out, list_conditions
from .duration import outline, placeholders
from .planning import draw_plan
from .quality_rules import CatchErrors
from .retest import CurriculumRetest
from .scoring import score
from .search import CurriculumStaging
from .settings import SEARCH_SETTINGS, Settings
from .simulation import take_part
from .starting import TEMPLATES, start
from .texts import Texts
from .wording import fit_texts


def _check_flash(plan: Plan, record: EventRecord) -> None:
    if record.step not in plan.questions:
        raise ValueError(f"The plan has no flash {record.step!r}.")


class Curriculum(Paradigm[Settings, Texts]):
    title = (
        "In which order? People learn classes task by task, with a test after each, in every "
        "possible order (Singh et al., 2023)."
    )
    description = (
        "People learn classes of images task by task, and are tested on all those learnt so far. "
        "A condition is an order of the classes, with > between tasks and + within one."
    )
    picture = "experiments/pictures/orders.svg"
    templates = TEMPLATES
    trial_kinds = {
        "practice": TrialKind("Practice"),
        "test": TrialKind("Test", is_scored=True),
        "catch": TrialKind("Test"),
    }
    event_kinds = {
        "flash": EventKind(_check_flash),
        "flash_report": EventKind(check_answer, "Flash question"),
    }
    quality_rules = (
        CatchErrors(),
        FastAnswers(),
        SameButton(),
        TimeAway(),
        BadTiming[Settings](lambda settings: settings.flag_mistimed_percent),
        Automation(),
    )
    retest = CurriculumRetest()
    staging = CurriculumStaging()
    factors = {
        "curriculum_group": "The curriculum's group in the design: best, worst or random, say."
    }
    results_page = "admin:analysis_report_study"
    later_fields = SEARCH_SETTINGS

    start = start_around = staticmethod(start)
    conditions = staticmethod(list_conditions)
    draw_plan = staticmethod(draw_plan)
    placeholders = staticmethod(placeholders)
    outline = staticmethod(outline)
    fit_texts = staticmethod(fit_texts)
    held_out = staticmethod(held_out)
    score = staticmethod(score)

    def simulate(
        self, settings: Settings, material: Material, store: FeatureStore | None
    ) -> Behaviour:
        return take_part

    Settings = Settings
    Texts = Texts
