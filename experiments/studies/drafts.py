"""New drafts: from a template, as a copy, or as a follow-up."""

import itertools
from typing import Any

from django.db import transaction
from django.db.models import Model

from experiments.models import Design, Study
from experiments.paradigms.interface import StartingDesign
from stimuli.models import StimulusSet

from . import designs, preparations

# A copy gets these fields as well as the design. Pay and recruitments are never copied.
COPIED_FIELDS = (
    "paradigm_name",
    "places_per_condition",
    "reservation_minutes",
    "longest_break_minutes",
    "min_delay_hours",
    "max_delay_hours",
)
MAX_NAME_LENGTH = 50


def unique_name(model: type[Model], field: str, wanted: str) -> str:
    """Returns the wanted name, with a number added if that is needed to make it unique."""
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (wanted[: MAX_NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    return next(n for n in names if not model._default_manager.filter(**{field: n}).exists())


def copied_fields(study: Study) -> dict[str, Any]:
    return {name: getattr(study, name) for name in COPIED_FIELDS}


@transaction.atomic
def copy(original: Study, new: Study, username: str) -> None:
    """Saves `new`, whose names and owner are set, with the original's design and follow-up."""
    for name, value in copied_fields(original).items():
        setattr(new, name, value)
    new.save()
    _save_again(new, original.current_design(), username)
    if later := original.second_part:
        _save_again(new_follow_up(new, copied_fields(later)), later.current_design(), username)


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
    later = new_follow_up(first, copied_fields(first) | delays)
    designs.save(later, stimulus_set, start.settings, start.texts, username=username)
    return later


def new_follow_up(first: Study, fields: dict[str, Any]) -> Study:
    """Creates a follow-up study. The caller must then save a design for it."""
    return Study.objects.create(
        follows=first,
        owner=first.owner,
        title=f"{first.title[:180]} (follow-up)",
        slug=unique_name(Study, "slug", f"{first.slug[:40]}-follow-up"),
        currency=first.currency,
        **fields,
    )


def _save_again(study: Study, design: Design, username: str) -> None:
    content = design.typed_settings(), design.typed_texts(), design.typed_survey()
    designs.save(study, design.stimulus_set, *content, username)
