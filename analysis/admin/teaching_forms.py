from typing import Any

from django import forms

from analysis.models import TeachingSimulation
from analysis.teaching.options import Options
from core import settings_forms
from stimuli import features
from stimuli.admin.forms import selectable_sets
from stimuli.models import StimulusSet


class TeachingSimulationForm(forms.ModelForm[TeachingSimulation]):
    user: Any
    stimulus_set = forms.ModelChoiceField(StimulusSet.objects.none())
    features_name = forms.CharField(
        label="Features",
        required=False,
        help_text="A name from the stimulus set's page. Leave it empty for the set's first, or for "
        "ResNet-18 if it has none.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = selectable_sets(self.user)
        self.fields["stimulus_set"].queryset = offered  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        super().clean()
        options = settings_forms.read(self, Options)
        if options and not self.errors:
            stimulus_set = self.cleaned_data["stimulus_set"]
            if options.target_class not in ("", *(classes := stimulus_set.class_counts())):
                self.add_error("target_class", f"The set's classes are {', '.join(classes)}.")
            try:
                self.feature_set = features.find(stimulus_set, self.cleaned_data["features_name"])
            except ValueError as error:
                self.add_error("features_name", str(error))
            self.instance.options = options.model_dump()
        return self.cleaned_data
