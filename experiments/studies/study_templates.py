"""The templates from which a new study starts: each paradigm's own design, and its others."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from django.utils.text import slugify

from experiments import paradigms
from experiments.paradigms.interface import StartingDesign, Template
from stimuli import features
from stimuli.models import StimulusSet

from . import preparations


class StudyTemplate(NamedTuple):
    paradigm_name: str
    template: Template

    @property
    def heading(self) -> str:
        return self.template.title.removesuffix(self.summary).rstrip(". ")

    @property
    def summary(self) -> str:
        """This is all of the title after its first sentence."""
        return "".join(re.split(r"(?<=[.?]) ", self.template.title, maxsplit=1)[1:])

    def start(self, stimulus_set: StimulusSet, chosen: Mapping[str, Any] = {}) -> StartingDesign:
        """Raises ValueError if the template cannot be fitted to the set and the chosen settings."""
        feature_set = features.find(stimulus_set, str(chosen.get("features", "")))
        return self.template.start(preparations.material_of(stimulus_set, feature_set), chosen)


def by_name() -> dict[str, StudyTemplate]:
    """A paradigm's own design has the paradigm's name."""
    found = {}
    for paradigm_name in paradigms.PARADIGMS:
        paradigm = paradigms.load(paradigm_name)
        own = {paradigm_name: Template(paradigm.title, paradigm.start_around, paradigm.picture)}
        for name, template in {**own, **paradigm.templates}.items():
            found[name] = StudyTemplate(paradigm_name, template)
    return found


def find(text: str) -> StudyTemplate:
    """Finds a template by its name, or by its title or that title's first words."""
    templates, wanted = by_name(), slugify(re.sub(r"[_/]", " ", text))
    if wanted in templates:
        return templates[wanted]
    matches = [
        each
        for each in templates.values()
        if f"{slugify(each.template.title)}-".startswith(f"{wanted}-")
    ]
    if len(matches) != 1:
        raise ValueError(f"There is no template {text!r}. Use {', '.join(templates)}.")
    return matches[0]
