"""The form in which a researcher orders a set of Fribbles."""

from typing import Any

from django import forms
from django.http import QueryDict

from core import settings_forms
from stimuli import rendering
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import StimulusSet

STRUCTURES = {
    "nod": "The NOD paper's five families",
    "families": "Families, each with appendages of its own",
    "one-appendage": "One appendage decides",
    "resemblance": "Family resemblance: three of four appendages",
    "shepard-1": "Shepard type I: one part",
    "shepard-2": "Shepard type II: exclusive or of two parts",
    "shepard-3": "Shepard type III: either of two parts, with exceptions",
    "shepard-4": "Shepard type IV: the majority of three parts",
    "shepard-5": "Shepard type V: one part, with exceptions",
    "shepard-6": "Shepard type VI: the parity of three parts",
}
LIKENESSES = {
    "": "As usual for the structure",
    "own-bodies": "Least alike: each has its own body",
    "paired-bodies": "Less alike: pairs share a body",
    "one-body": "More alike: all share one body",
    "same-stems": "Most alike: only the tips differ",
}


def _fields() -> dict[str, Any]:
    fields: dict[str, Any] = settings_forms.fields_for(Recipe)
    fields["structure"].choices = STRUCTURES
    fields["structure"].required = False
    fields["likeness"].choices = LIKENESSES
    # The recipe fills these in, according to its structure.
    for name in ("families", "instances", "likeness"):
        fields[name].required, fields[name].initial = False, None
    for name in ("families", "instances"):
        fields[name].help_text += " Leave it empty for the structure's usual number."
    return fields


class _SetForm(forms.ModelForm[StimulusSet]):
    def clean(self) -> dict[str, Any]:
        super().clean()
        if recipe := settings_forms.read(self, Recipe):
            self.instance.recipe = recipe.model_dump()
        return self.cleaned_data


RecipeForm = type("RecipeForm", (_SetForm,), _fields())
_OptionsForm = type("OptionsForm", (forms.Form,), _fields())


def estimate(options: QueryDict) -> dict[str, Any]:
    """Say what a form that is being filled in would render, or why it would be refused."""
    form = _OptionsForm(options)
    if form.is_valid() and (recipe := settings_forms.read(form, Recipe)):
        return {"text": rendering.describe_work(recipe), "is_refused": False}
    causes = [
        f"{form.fields[name].label}: {errors[0]}" if name in form.fields else errors[0]
        for name, errors in form.errors.items()
    ]
    return {"text": " ".join(causes), "is_refused": True}
