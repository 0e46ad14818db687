"""A study's design gives a plan its conditions and its length, before anyone has taken part."""

from analysis.reports.teaching import tables
from experiments.models import Design, Study
from experiments.paradigms.curriculum import curricula
from experiments.paradigms.curriculum.settings import Settings as CurriculumSettings
from experiments.paradigms.teaching.arms import LIST
from experiments.paradigms.teaching.settings import Settings

from .options import Outline, Search

PARADIGMS = ("curriculum", "teaching")
SCORES = {
    tables.NEW: "accuracy on new images",
    tables.TAUGHT: "accuracy on taught images",
    tables.ERROR_RATE: "the share of teaching trials without an error",
}


def from_study(study: Study) -> Outline:
    """Describe the study's latest design, or raise ValueError."""
    if study.follows_id:
        raise ValueError(f"The study {study} is a follow-up. Plan {study.follows} instead.")
    if study.paradigm_name not in PARADIGMS:
        raise ValueError(f"Only {' and '.join(PARADIGMS)} studies can be planned, and not {study}.")
    if not (design := study.designs.order_by("version").last()):
        raise ValueError(f"The study {study} has no design yet.")
    return from_design(design)


def from_design(design: Design) -> Outline:
    name = f"{design} of {design.study}"
    settings = design.typed_settings()
    if isinstance(settings, CurriculumSettings):
        return Outline(
            name=name,
            paradigm="curriculum",
            minutes=design.minutes,
            task_sizes=list(map(len, curricula.parse(design.conditions[0]))),
            curricula=design.conditions if settings.curricula else None,
            search=_search(settings) if settings.allocation == "staged" else None,
        )
    assert isinstance(settings, Settings)
    arms, score = settings.arms, tables.score_columns([settings])[0]
    shares_sets = any(
        not (arm.is_adaptive or arm.yoked or arm.teacher in ("random", LIST)) for arm in arms
    )
    return Outline(
        name=name,
        paradigm="teaching",
        minutes=design.minutes,
        conditions=len(arms) if len(arms) > 1 else None,
        yoked_controls=sum(arm.yoked for arm in arms),
        teaching_sets=settings.teaching_sets if shares_sets else 0,
        score=SCORES[score],
        has_test=score in tables.TESTS,
        has_criterion=bool(settings.criterion_trials),
    )


def _search(settings: CurriculumSettings) -> Search:
    return Search(
        participants=settings.participants,
        confirmation_participants=settings.confirmation_participants,
        has_named_control=bool(settings.control.strip()),
        has_rankings=bool(settings.machine_rankings.strip()),
        scores_every_test=settings.search_score == "mean",
    )
