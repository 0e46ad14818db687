"""The study form. Its settings and texts are fields made from the paradigm's own models."""

from collections.abc import Container
from typing import Any

from django import forms

from core import settings_forms
from core.access import visible_to
from experiments import paradigms
from experiments.models import Study
from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.texts import CommonTexts
from experiments.studies import design_changes, designs, stages, study_templates
from stimuli.admin.forms import selectable_sets
from stimuli.models import StimulusSet

SETTING, TEXT = "setting_", "text_"
CHANGED_ELSEWHERE = (
    "The design was changed elsewhere after you opened this page. Copy what you need, then open "
    "the study again."
)


class StudyForm(forms.ModelForm[Study]):
    """This form creates a study with a default design. `for_study` adds the fields to edit it."""

    user: Any
    stimulus_set = forms.ModelChoiceField(
        StimulusSet.objects.none(),
        help_text="These are the images that people see.",
        empty_label="Choose one",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        if self.instance.pk:
            design = self.instance.current_design()
            self.initial = {
                **self.initial,
                "stimulus_set": design.stimulus_set_id,
                "edited_version": design.version,
                **{SETTING + name: value for name, value in design.typed_settings()},
                **{TEXT + name: value for name, value in design.typed_texts()},
            }
        if template := fields.get("paradigm_name"):
            fields["title"].widget.attrs["autofocus"] = True
            template.label = "Template"
            templates = study_templates.by_name().items()
            template.choices = [(name, each.template.title) for name, each in templates]
        if sisters := fields.get("sister_studies"):
            others = Study.objects.filter(follows=None).exclude(pk=self.instance.pk)
            sisters.queryset = visible_to(self.user, others).order_by("slug")
        if "stimulus_set" in fields:
            fields["stimulus_set"].queryset = selectable_sets(self.user)

    def clean_paradigm_name(self) -> str:
        """The user chooses a template, and the study stores that template's paradigm."""
        self.template = study_templates.by_name()[self.cleaned_data["paradigm_name"]]
        return self.template.paradigm_name

    def clean_sister_studies(self) -> list[Study]:
        """Keep any studies that a colleague chose and this user cannot see."""
        chosen = self.instance.sister_studies.all()
        unseen = chosen.exclude(pk__in=visible_to(self.user, Study.objects.all()))
        return [*self.cleaned_data["sister_studies"], *unseen]

    def clean(self) -> dict[str, Any]:
        super().clean()
        study, values = self.instance, self.cleaned_data
        if study.follows:
            values["stimulus_set"] = study.follows.current_design().stimulus_set
            values |= {k: v for k, v in self.initial.items() if k not in {*self.fields, *values}}
        if study.pk:
            paradigm = study.paradigm
            self.table_notes = settings_forms.take_uploads(self)
            settings = settings_forms.read(self, paradigm.Settings, SETTING)
            texts = settings_forms.read(self, paradigm.Texts, TEXT)
            if values.get("edited_version") != self.initial["edited_version"]:
                raise forms.ValidationError(CHANGED_ELSEWHERE)
        elif not self.errors:
            paradigm = paradigms.load(values["paradigm_name"])
            try:
                settings, texts, self.note = self.template.start(values["stimulus_set"])
            except ValueError as error:
                raise forms.ValidationError(str(error)) from error
        if not self.errors:
            assert settings
            assert texts
            self.design = (values["stimulus_set"], settings, texts)
            try:
                self.conditions = designs.check(paradigm, *self.design, study.follows)
                if study.pk:
                    rule = stages.rule_fields(study, *self.design[:2], self.conditions)
                    self.stage_sizes = rule["stage_sizes"]
            except ValueError as error:
                raise forms.ValidationError(str(error)) from error
        return values


def for_study(study: Study) -> type[StudyForm]:
    settings = settings_forms.fields_for(study.paradigm.Settings)
    fields: dict[str, forms.Field | None] = {
        "edited_version": forms.IntegerField(widget=forms.HiddenInput),
        **{SETTING + name: settings[name] for name in design_changes.used_settings(study)},
        **settings_forms.fields_for(study.paradigm.Texts, TEXT),
    }
    fields |= settings_forms.upload_fields(fields)
    if study.follows_id:
        fields["stimulus_set"] = None
    return type("StudyForm", (StudyForm,), fields)


def fieldsets(study: Study, first: list[str], places: list[str]) -> list[Any]:
    """Only what most studies change is open. The other fields are the study's own."""
    paradigm, used = study.paradigm, design_changes.used_settings(study)
    usual = [name for name in paradigm.Settings.usual if name in used]
    sections = _sections(paradigm.Settings, SETTING, {*used} - {*usual})
    opened: list[Any] = [(None, {"fields": [*first, *(SETTING + name for name in usual)]})]
    if paradigm.staging and study.current_design().stage_sizes:
        # The rule holds a staged study's sample size, so its section is open too.
        rule = {SETTING + name for name in paradigm.staging.inputs}
        for title in [title for title, names in sections.items() if names[0] in rule]:
            opened.append((title, {"fields": sections.pop(title)}))
    opened.append((None, {"fields": [f"{TEXT}consent"]}))
    sections["Places and links"] = places
    sections |= _sections(paradigm.Texts, TEXT, {*paradigm.Texts.model_fields} - {"consent"})
    folded = [
        (title, {"fields": names, "classes": ["collapse"]}) for title, names in sections.items()
    ]
    return [*opened, *folded]


def _sections(
    model: type[CommonSettings | CommonTexts], prefix: str, used: Container[str]
) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {title: [] for title in model.sections.values()}
    title = ""
    for name in model.model_fields:
        title = model.sections.get(name, title)
        if name in used:
            sections[title].append(prefix + name)
            if settings_forms.table_of(model.model_fields[name]):
                sections[title].append(settings_forms.UPLOAD + prefix + name)
    return {title: names for title, names in sections.items() if names}
