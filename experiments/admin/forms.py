"""The study form. Its settings and texts are fields made from the paradigm's own models."""

from typing import Any

from django import forms

from experiments import designs
from experiments.models import Study
from experiments.paradigms import Paradigm
from experiments.paradigms.settings import CommonSettings
from experiments.paradigms.texts import CommonTexts
from jobs.ownership import visible_to
from stimuli import model_forms
from stimuli.admin.forms import offered_sets
from stimuli.models import StimulusSet

SETTING, TEXT = "setting_", "text_"


class StudyForm(forms.ModelForm[Study]):
    """As it stands it makes a study with its starting design; `for_paradigm` adds every field."""

    user: Any
    stimulus_set = forms.ModelChoiceField(
        StimulusSet.objects.none(), help_text="Only sets that have finished rendering are offered."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = offered_sets(self.user)
        if self.instance.pk:
            design = self.instance.current_design()
            offered |= StimulusSet.objects.filter(pk=design.stimulus_set_id)
            self.initial = {
                **self.initial,
                "stimulus_set": design.stimulus_set_id,
                "edited_version": design.version,
                **{SETTING + name: value for name, value in design.typed_settings()},
                **{TEXT + name: value for name, value in design.typed_texts()},
            }
        if sisters := self.fields.get("sister_studies"):
            others = visible_to(self.user, Study.objects.exclude(pk=self.instance.pk))
            chosen = Study.objects.filter(pk__in=self.instance.sister_studies.values("pk"))
            sisters.queryset = (others | chosen).order_by("slug")  # type: ignore[attr-defined]
        self.fields["stimulus_set"].queryset = offered  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.instance.pk:
            paradigm = self.instance.paradigm
            settings = model_forms.read(self, paradigm.Settings, SETTING)
            texts = model_forms.read(self, paradigm.Texts, TEXT)
            if self.cleaned_data.get("edited_version") != self.initial["edited_version"]:
                raise forms.ValidationError(
                    "The design was changed elsewhere after you opened this page. Copy what you "
                    "need, then open the study again."
                )
        elif not self.errors:
            paradigm = Study(paradigm_name=self.cleaned_data["paradigm_name"]).paradigm
            settings, texts, self.note = designs.start(paradigm, self.cleaned_data["stimulus_set"])
        if not self.errors:
            assert settings
            assert texts
            self.design = (self.cleaned_data["stimulus_set"], settings, texts)
            try:
                designs.check(paradigm, *self.design)
            except ValueError as error:
                raise forms.ValidationError(str(error)) from error
        return self.cleaned_data


def for_paradigm(paradigm: Paradigm) -> type[StudyForm]:
    fields = {
        "edited_version": forms.IntegerField(widget=forms.HiddenInput),
        **model_forms.fields_for(paradigm.Settings, SETTING),
        **model_forms.fields_for(paradigm.Texts, TEXT),
    }
    return type("StudyForm", (StudyForm,), fields)


def design_fieldsets(paradigm: Paradigm) -> list[Any]:
    return [*_sections(paradigm.Settings, SETTING), *_sections(paradigm.Texts, TEXT)]


def _sections(model: type[CommonSettings | CommonTexts], prefix: str) -> list[Any]:
    fieldsets: list[Any] = []
    for name in model.model_fields:
        if name in model.sections:
            fieldsets.append((model.sections[name], {"fields": [], "classes": ["collapse"]}))
        fieldsets[-1][1]["fields"].append(prefix + name)
    return fieldsets
