"""Checks and saves versions of a study's design, and draws plans from them."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet
from numpy.random import Generator, default_rng

from experiments.models import Design, Participation, Preparation, Study
from experiments.paradigms.common import comprehension, markup
from experiments.paradigms.common.material import Material
from experiments.paradigms.common.plans import Plan, Question
from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.survey import SurveyQuestion
from experiments.paradigms.common.texts import CommonTexts
from experiments.paradigms.interface import Donor, Paradigm
from stimuli import features
from stimuli.models import StimulusSet

from . import preparations, stages


def check(
    paradigm: Paradigm,
    stimulus_set: StimulusSet,
    settings: CommonSettings,
    texts: CommonTexts,
    follows: Study | None = None,
) -> list[str]:
    """Returns the design's conditions, or raises ValueError to say why it could not run."""
    if not stimulus_set.is_ready:
        raise ValueError(f"The stimulus set {stimulus_set} has not finished rendering.")
    if follows:
        conditions = _check_follow_up(settings, follows)
    else:
        preparer = paradigm.preparer
        feature_set = (
            features.find(stimulus_set, preparer.feature_set_name(settings)) if preparer else None
        )
        material = preparations.material_of(stimulus_set, feature_set)
        conditions = paradigm.conditions(settings, material)
    markup.check_placeholders(texts, paradigm.placeholders(settings, conditions[0]))
    return conditions


@transaction.atomic
def save(
    study: Study,
    stimulus_set: StimulusSet,
    settings: CommonSettings,
    texts: CommonTexts,
    survey: Sequence[SurveyQuestion] | None = None,
    username: str = "",
    preparation: Preparation | None = None,
) -> Design:
    """Any change makes a new version, so that people under way keep theirs.

    Without a `survey`, the latest is kept. Only an imported design brings a `preparation`.
    """
    texts = study.paradigm.fit_texts(settings, texts)
    conditions = check(study.paradigm, stimulus_set, settings, texts, study.follows)
    if study.follows is None and preparation is None:
        preparation = preparations.start(study, stimulus_set, settings)
    study.lock()
    latest = study.designs.order_by("version").last()
    if survey is None:
        survey = latest.typed_survey() if latest else []
    # Typed values are compared, since an older stored design lacks the newer fields.
    if latest and (stimulus_set, settings, texts, list(survey), conditions, preparation) == (
        *(latest.stimulus_set, latest.typed_settings(), latest.typed_texts()),
        *(latest.typed_survey(), latest.conditions, latest.preparation),
    ):
        return latest
    return study.designs.create(
        version=latest.version + 1 if latest else 1,
        stimulus_set=stimulus_set,
        stimuli_sha256=stimulus_set.sha256,
        settings=settings.model_dump(),
        texts=texts.model_dump(),
        survey=[each.model_dump() for each in survey],
        conditions=conditions,
        preparation=preparation,
        **stages.rule_fields(study, stimulus_set, settings, conditions),
        saved_by=username,
    )


def in_use(study: Study) -> QuerySet[Design]:
    """Returns the current version, and any that someone has begun."""
    begun = Q(pk__in=study.participations.values("design"))
    return study.designs.filter(begun | Q(pk=study.current_design().pk)).order_by("version")


def draw_plan(
    design: Design,
    condition: str,
    turn: int,
    material: Material,
    rng: Generator,
    first_part: Participation | None = None,
    donor: Participation | None = None,
) -> Plan:
    """Adds the questions that open and close every study to the paradigm's plan.

    A follow-up takes its first part's material. Its preview draws a first part's plan too.
    """
    settings, texts, study = design.typed_settings(), design.typed_texts(), design.study
    if donor:
        given = Donor(str(donor), donor.plan)
        plan = study.paradigm.draw_yoked_plan(settings, texts, condition, given, material, rng)
    elif study.follows is None:
        plan = study.paradigm.draw_plan(settings, texts, condition, turn, material, rng)
    else:
        first = first_part.design if first_part else study.follows.current_design()
        seen = first_part.plan if first_part else draw_plan(first, condition, turn, material, rng)
        seen = study.paradigm.decide_all(first.typed_settings(), seen, material)
        plan = study.paradigm.require_retest().draw_plan(
            settings, texts, first.typed_settings(), seen, material, rng
        )
    if settings.image_height_deg:
        plan.questions["calibration"] = Question(kind="calibration", options=[])
        plan.page["image_height_deg"] = settings.image_height_deg
    plan.questions |= {each.step: each.planned() for each in design.typed_survey()}
    checks = comprehension.parse(
        markup.fill(texts.comprehension_questions, design.placeholders(condition))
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


def sample_plan(design: Design) -> Plan:
    """Draws a plan that nobody gets, by which to describe the design. It may be undecided."""
    first = design.study.follows.current_design() if design.study.follows else design
    material = preparations.material_of_design(first)
    return draw_plan(design, first.conditions[0], 0, material, default_rng(0))


def decide_all(design: Design, plan: Plan) -> Plan:
    material = preparations.material_of_design(design)
    return design.study.paradigm.decide_all(design.typed_settings(), plan, material)


def _check_follow_up(settings: CommonSettings, first: Study) -> list[str]:
    current = first.current_design()
    taken = Q(pk__in=first.live.values("design"))
    for design in first.designs.filter(taken | Q(pk=current.pk)):
        material = preparations.material_of(design.stimulus_set)
        first.paradigm.require_retest().check(settings, design.typed_settings(), material)
    return list(current.conditions)
