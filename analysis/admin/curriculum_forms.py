from abc import abstractmethod
from typing import Any

from django import forms

from analysis.continual import distance_files, feature_files
from analysis.continual.designers.options import DesignerOptions
from analysis.continual.options import SimulationOptions, TrainingOptions
from analysis.models import CurriculumRun
from analysis.sweeps import designer_runs, example_sets, human_studies, simulations
from analysis.sweeps.class_features import Backbone
from core import settings_forms
from core.access import visible_to
from core.tables import reading
from experiments.models import Study
from experiments.paradigms.curriculum.rankings import MAX_SOURCES
from experiments.paradigms.curriculum.settings import MAX_CURRICULA, Settings
from experiments.paradigms.interface import StartingDesign
from stimuli import features
from stimuli.admin.forms import TABLE_KINDS, LimitedFileField, selectable_sets
from stimuli.backbones import DEFAULT_BACKBONE
from stimuli.backbones.datasets import DATASETS
from stimuli.models import QuestionSet, StimulusSet

from .base import StartForm

# The web process holds an upload's arrays in memory.
MAX_FEATURES_BYTES = 1024**3
EXAMPLE_FIELDS = ("dataset", "stimulus_set", "question_set", "features_file", "distances_file")


class CurriculumRunForm(StartForm):
    planner: Any

    dataset = forms.ChoiceField(
        label="Public data set",
        required=False,
        choices=[("", "---------"), *zip(DATASETS, DATASETS, strict=True)],
    )
    stimulus_set = forms.ModelChoiceField(
        StimulusSet.objects.none(),
        label="Or a stimulus set",
        required=False,
        help_text="Learners train on the objects that people study, and are tested on the others.",
    )
    question_set = forms.ModelChoiceField(
        QuestionSet.objects.none(),
        label="Or a question set",
        required=False,
        help_text="Visual question answering. Each kind of question is a task.",
    )
    features_file = LimitedFileField(
        MAX_FEATURES_BYTES,
        ",".join([".npz", *feature_files.TABLE_SUFFIXES]),
        label="Or a features file",
        help_text="An npz file with the arrays X, y, X_test and y_test. Or a table with the "
        "columns file and label and one for each feature. A fifth of its rows are the test.",
    )
    features_name = forms.CharField(
        label="Features",
        required=False,
        max_length=100,
        help_text="For a data set or a question set, a timm model. For a stimulus set, a name from "
        "its page. Leave it empty for the set's first, or for ResNet-18.",
    )
    image_px = forms.IntegerField(
        label="Image size (px)",
        initial=example_sets.DATASET_IMAGE_PX,
        help_text="For a public data set. The paper's 224 takes about 15 times as long to extract.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["stimulus_set"].queryset = selectable_sets(self.user)  # type: ignore[attr-defined]
        finished = QuestionSet.objects.exclude(questions_sha256="").order_by("name")
        self.fields["question_set"].queryset = visible_to(self.user, finished)  # type: ignore[attr-defined]

    def prepare(self, options: TrainingOptions, data: dict[str, Any]) -> None:
        example_set = self._example_set(data)
        self.plan, self.notes = self.planner.plan(example_set, options), example_set.summary_lines()

    def start(self) -> Any:
        return self.plan.start(self.user)

    def _example_set(self, data: dict[str, Any]) -> example_sets.ExampleSet:
        if sum(bool(data.get(name)) for name in EXAMPLE_FIELDS) != 1:
            raise ValueError("Choose exactly one data set, stimulus set, question set or file.")
        if data["dataset"]:
            backbone = Backbone(data["features_name"] or DEFAULT_BACKBONE, "", data["image_px"])
            return example_sets.PublicDataset(data["dataset"], backbone=backbone)
        if data["stimulus_set"]:
            return example_sets.StimulusSetExamples(
                features.find(data["stimulus_set"], data["features_name"])
            )
        if data["question_set"]:
            return example_sets.QuestionExamples.of(data["question_set"], data["features_name"])
        if file := data["features_file"]:
            read = feature_files.read(file.name, file, MAX_FEATURES_BYTES)
            return example_sets.FeatureFile(**read.fields())
        file = data["distances_file"]
        return example_sets.DistanceFile(file.name, *distance_files.read(file.name, file.read()))


class SimulationForm(CurriculumRunForm):
    Options, planner = SimulationOptions, simulations


class DesignerForm(CurriculumRunForm):
    Options, planner = DesignerOptions, designer_runs

    distances_file = LimitedFileField(
        reading.MAX_BYTES,
        TABLE_KINDS,
        label="Or distances",
        help_text="A square table, with class names in its first row and column.",
    )


class RankingStudyForm(forms.ModelForm[Study]):
    """This form makes a draft study from a ranking. A valid form has its design as `start`."""

    title_text: str

    stimulus_set = forms.ModelChoiceField(
        StimulusSet.objects.none(),
        help_text="The images that participants will see. The set must have the ranking's classes.",
    )

    def __init__(self, user: Any, run: CurriculumRun, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.run, rankings = run, human_studies.rankings(run)
        self.fields["ranking"].choices = zip(rankings, rankings, strict=True)  # type: ignore[attr-defined]
        self.fields["stimulus_set"] = self.fields.pop("stimulus_set")
        self.fields["stimulus_set"].queryset = selectable_sets(user)  # type: ignore[attr-defined]
        self.fields["stimulus_set"].initial = run.features and run.features.stimulus_set

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            try:
                self.start = self.design(self.cleaned_data)
            except ValueError as error:
                raise forms.ValidationError(str(error)) from error
        return self.cleaned_data

    @abstractmethod
    def design(self, data: dict[str, Any]) -> StartingDesign: ...


class StudyForm(RankingStudyForm):
    title_text = "Make a human study"

    ranking = forms.ChoiceField()
    best = forms.IntegerField(min_value=0, max_value=MAX_CURRICULA // 3, initial=2)
    worst = forms.IntegerField(min_value=0, max_value=MAX_CURRICULA // 3, initial=2)
    random = forms.IntegerField(
        min_value=0,
        max_value=MAX_CURRICULA // 3,
        initial=2,
        help_text="How many curricula of each kind. The random ones are drawn from the rest.",
    )

    class Meta:
        model = Study
        fields = ["title", "slug", "places_per_condition"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not (self.run.results or [{}])[0].get("is_whole", True):
            self.fields["worst"].initial = 0

    def design(self, data: dict[str, Any]) -> StartingDesign:
        counts = {group: data[group] for group in ("best", "worst", "random")}
        groups = human_studies.choose(self.run, data["ranking"], counts)
        return human_studies.design(data["stimulus_set"], groups)


class SearchForm(RankingStudyForm):
    title_text = "Find the best order for people"

    ranking = forms.MultipleChoiceField(
        label="Rankings",
        widget=forms.CheckboxSelectMultiple,
        help_text="These give the search a head start, and the people show how far to trust each. "
        "The search scores people by α, so a ranking by α suits it better than one by F.",
    )
    participants = settings_forms.fields_for(Settings)["participants"]

    class Meta:
        model = Study
        fields = ["title", "slug"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        rankings = human_studies.rankings(self.run).items()
        self.initial["ranking"] = [label for label, (_, by) in rankings if by != "f"][:1]
        self.fields[
            "participants"
        ].help_text = (
            "Usable finishers. Two thirds search in four stages, and a third confirm the winner."
        )

    def clean_ranking(self) -> list[str]:
        if len(labels := list(dict.fromkeys(self.cleaned_data["ranking"]))) > MAX_SOURCES:
            raise forms.ValidationError(f"Choose at most {MAX_SOURCES} rankings.")
        return labels

    def design(self, data: dict[str, Any]) -> StartingDesign:
        return human_studies.design_search(
            self.run, data["ranking"], data["stimulus_set"], data["participants"]
        )
