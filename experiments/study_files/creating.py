"""Creates a study from a template and a config, so that a lab can keep the study in a script."""

from typing import NamedTuple

import pydantic
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction

from core.errors import InputError
from core.options import describe_errors
from experiments.models import Study
from experiments.paradigms.common.survey import read_survey
from experiments.privacy import audit
from experiments.studies import designs, drafts
from experiments.studies.study_templates import StudyTemplate
from stimuli.models import StimulusSet

from .config import Config


class Outcome(NamedTuple):
    study: Study
    is_new: bool
    # The note says where the design had to differ from the template.
    note: str


@transaction.atomic
def get_or_create(
    slug: str,
    stimulus_set: StimulusSet,
    template: StudyTemplate,
    config: Config,
    owner: User | None,
) -> Outcome:
    """A study of this name is kept if it is the same. A refusal raises ValueError."""
    fields = {"title": slug} | config.study_fields
    study = Study(slug=slug, paradigm_name=template.paradigm_name, owner=owner, **fields)
    try:
        study.full_clean(validate_unique=False)
        settings, texts, note = template.start(stimulus_set, config.settings)
        texts = study.paradigm.Texts(**dict(texts) | config.texts)
    except ValidationError as error:
        name, [problem, *_] = next(iter(error.message_dict.items()))
        raise InputError(
            f"{f'The name {slug!r}' if name == 'slug' else name}: {problem}"
        ) from error
    except pydantic.ValidationError as error:
        raise InputError(describe_errors(error)) from error
    try:
        survey = read_survey(config.survey)
    except pydantic.ValidationError as error:
        raise InputError(f"In the survey, {describe_errors(error)}") from error

    earlier = Study.objects.filter(slug=slug).first()
    # A repeat is saved too and then undone, since saving may adjust a design.
    with transaction.atomic():
        study.slug = drafts.unique_name(Study, "slug", slug)
        study.save()
        designs.save(study, stimulus_set, settings, texts, survey, audit.COMMAND_LINE)
        if earlier is None:
            return Outcome(study, True, note)
        differences = _differences(
            earlier, study, [*config.study_fields, *(["owner"] if owner else [])]
        )
        transaction.set_rollback(True)
    if differences:
        raise InputError(
            f"There is already a study {slug!r}, which differs in {', '.join(differences[:5])}. "
            "It was left as it is. Choose another name, or change that study in the admin."
        )
    return Outcome(earlier, False, note)


def _differences(earlier: Study, wanted: Study, field_names: list[str]) -> list[str]:
    if (earlier.paradigm_name, earlier.follows_id) != (wanted.paradigm_name, None):
        return ["its paradigm"]
    old, new = (
        {
            "its stimuli": design.stimulus_set_id,
            **dict(design.typed_settings()),
            **dict(design.typed_texts()),
            "its survey": design.typed_survey(),
            **{name: getattr(design.study, name) for name in field_names},
        }
        for design in (earlier.current_design(), wanted.current_design())
    )
    return [name for name in new if old[name] != new[name]]
