"""Checks and saves versions of a study's design, and draws plans from them."""

from django.db import transaction
from numpy.random import Generator

from stimuli import features
from stimuli.models import StimulusSet

from . import preparing
from .models import Design, Study
from .paradigms import Paradigm, Start, comprehension, markup
from .paradigms.material import Material
from .paradigms.plans import Plan, Question
from .paradigms.settings import CommonSettings
from .paradigms.texts import CommonTexts


def start(paradigm: Paradigm, stimulus_set: StimulusSet) -> Start:
    return paradigm.start(preparing.material_of(stimulus_set, features.find(stimulus_set, "")))


def check(
    paradigm: Paradigm, stimulus_set: StimulusSet, settings: CommonSettings, texts: CommonTexts
) -> list[str]:
    """The design's conditions. Raises ValueError, for the researcher, if it could not run."""
    if not stimulus_set.is_ready:
        raise ValueError(f"The stimulus set {stimulus_set} has not finished rendering.")
    preparer = paradigm.preparer
    feature_set = features.find(stimulus_set, preparer.features(settings)) if preparer else None
    conditions = paradigm.conditions(settings, preparing.material_of(stimulus_set, feature_set))
    markup.check_placeholders(texts, paradigm.facts(settings, conditions[0]))
    return conditions


@transaction.atomic
def save(
    study: Study, stimulus_set: StimulusSet, settings: CommonSettings, texts: CommonTexts
) -> Design:
    """Any change makes a new version, so people under way keep theirs."""
    content = {
        "stimulus_set": stimulus_set,
        "stimuli_sha256": stimulus_set.sha256,
        "settings": settings.model_dump(),
        "texts": texts.model_dump(),
        "conditions": check(study.paradigm, stimulus_set, settings, texts),
        "preparation": preparing.start(study.paradigm_name, stimulus_set, settings, study.owner),
    }
    study.lock()
    latest = study.designs.order_by("version").last()
    if latest and all(getattr(latest, name) == value for name, value in content.items()):
        return latest
    design = study.designs.create(version=latest.version + 1 if latest else 1, **content)
    # Its number is not reused: someone may be reading its consent text at this moment.
    if latest and not latest.participations.exists():
        latest.delete()
    return design


def draw_plan(
    design: Design, condition: str, turn: int, material: Material, rng: Generator
) -> Plan:
    """The paradigm's plan, between the questions that open and close every study."""
    settings, texts = design.typed_settings(), design.typed_texts()
    plan = design.study.paradigm.draw_plan(settings, texts, condition, turn, material, rng)
    checks = comprehension.parse(
        markup.fill(texts.comprehension_questions, design.facts(condition))
    )
    for number, each in enumerate(checks, start=1):
        plan.questions[f"comprehension-{number}"] = Question(
            kind="comprehension",
            prompt=each.prompt,
            options=each.options,
            answer=each.right_options[0],
        )
    points = [str(point) for point in range(1, settings.rating_points + 1)]
    plan.questions["rating"] = Question(kind="rating", options=points)
    return plan
