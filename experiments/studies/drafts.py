"""New drafts: from a template, as a copy, or as a follow-up."""

import itertools
from typing import Any

from django.db import transaction
from django.db.models import Model

from experiments.models import Design, Study
from experiments.paradigms.interface import StartingDesign
from stimuli.models import StimulusSet

from . import designs, preparations

# What a copy has of a study besides its design. Pay and recruitments are each study's own.
CARRIED = (
    "paradigm_name",
    "places_per_condition",
    "reservation_minutes",
    "longest_break_minutes",
    "min_delay_hours",
    "max_delay_hours",
)
MAX_NAME_LENGTH = 50


def free_name(model: type[Model], field: str, wanted: str) -> str:
    """That one, or else it with the first number that makes it unique."""
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (wanted[: MAX_NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    return next(n for n in names if not model._default_manager.filter(**{field: n}).exists())


def carried(study: Study) -> dict[str, Any]:
    return {name: getattr(study, name) for name in CARRIED}


@transaction.atomic
def copy(original: Study, new: Study, username: str) -> None:
    """Saves `new`, which has its names and its owner, with the design and any follow-up."""
    for name, value in carried(original).items():
        setattr(new, name, value)
    new.save()
    _save_again(new, original.current_design(), username)
    if later := original.second_part:
        _save_again(new_follow_up(new, carried(later)), later.current_design(), username)


def follow_up_design(first: Study) -> tuple[StimulusSet, StartingDesign]:
    """Raises ValueError if the first part leaves too few images unseen."""
    design, retest = first.current_design(), first.paradigm.require_retest()
    settings = retest.start(design.typed_settings(), preparations.material_of(design.stimulus_set))
    outcome = {"primary_outcome": "Accuracy after the delay, compared between conditions."}
    settings, texts = settings.model_copy(update=outcome), design.typed_texts()
    texts = texts.model_copy(update=retest.wording)
    designs.check(first.paradigm, design.stimulus_set, settings, texts, first)
    return design.stimulus_set, StartingDesign(settings, texts)


@transaction.atomic
def add_follow_up(first: Study, delays: dict[str, int], username: str) -> Study:
    stimulus_set, start = follow_up_design(first)
    later = new_follow_up(first, carried(first) | delays)
    designs.save(later, stimulus_set, start.settings, start.texts, username=username)
    return later


def new_follow_up(first: Study, fields: dict[str, Any]) -> Study:
    """Without its design."""
    return Study.objects.create(
        follows=first,
        owner=first.owner,
        title=f"{first.title[:180]} (follow-up)",
        slug=free_name(Study, "slug", f"{first.slug[:40]}-follow-up"),
        currency=first.currency,
        **fields,
    )


def _save_again(study: Study, design: Design, username: str) -> None:
    content = design.typed_settings(), design.typed_texts(), design.typed_survey()
    designs.save(study, design.stimulus_set, *content, username)
