from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet

from core.access import visible_to
from core.tables import reading
from stimuli import features, uploads
from stimuli.backbones import DEFAULT_BACKBONE
from stimuli.models import StimulusSet

TABLE_KINDS = ".csv,.tsv,.txt,.xlsx"


class LimitedFileField(forms.FileField):
    def __init__(self, max_bytes: int, accept: str, required: bool = False, **options: Any) -> None:
        attributes = {"accept": accept, "data-max-bytes": max_bytes}
        super().__init__(widget=forms.FileInput(attributes), required=required, **options)
        self.max_bytes = max_bytes

    def validate(self, value: "UploadedFile[bytes] | None") -> None:
        super().validate(value)
        self.check_size((value and value.size) or 0)

    def check_size(self, size_bytes: int) -> None:
        if size_bytes > self.max_bytes:
            limit_gib = self.max_bytes / 1024**3
            raise forms.ValidationError(f"The upload is past the limit of {limit_gib:g} GiB.")


class LimitedMultipleFileField(LimitedFileField):
    """This field takes any number of files, which share the size limit."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.widget.allow_multiple_selected = self.widget.attrs["multiple"] = True

    def clean(self, data: Any, initial: Any = None) -> Any:
        self.check_size(sum(file.size for file in data or ()))
        return [super(LimitedMultipleFileField, self).clean(file) for file in data or ()]


class ImportForm(forms.ModelForm[StimulusSet]):
    images = LimitedFileField(
        uploads.MAX_BYTES,
        ".zip",
        required=True,
        help_text="A zip or a folder that holds a folder of images for each class.",
    )
    labels = LimitedFileField(
        reading.MAX_BYTES,
        TABLE_KINDS,
        help_text="Optional, in place of class folders. CSV or Excel, with the columns file and "
        "label. Add a column group to keep pictures of one individual out of each other's tests.",
    )
    feature_table = LimitedFileField(
        reading.MAX_BYTES,
        TABLE_KINDS,
        label="Features",
        help_text="Optional. The same columns, then one for each feature. Without it, a "
        "pretrained network gives the features when a study needs them.",
    )
    explanations = LimitedFileField(
        uploads.MAX_BYTES,
        ".zip",
        help_text="Optional. Images with the same names, to show with the feedback.",
    )
    skips_unusable = forms.BooleanField(
        required=False,
        label="Skip unusable files",
        help_text="Otherwise one unusable file stops the import. Either way, each is named.",
    )
    fit = forms.ChoiceField(
        required=False,
        label="Images of other shapes",
        choices=[
            ("auto", "Pad them, unless the padding would give their class"),
            ("pad", "Always pad them, and keep them whole"),
            ("crop", "Always crop them to fill the frame"),
        ],
    )
    exact_copies_only = forms.BooleanField(
        required=False,
        help_text="Do not take nearly identical images, such as the steps of a morph, for copies.",
    )

    class Meta:
        model = StimulusSet
        fields = ["name"]

    @property
    def fieldsets(self) -> list[Any]:
        first = ["images", "name"]
        rest = [name for name in self.fields if name not in first]
        folded = {"fields": rest, "classes": ["collapse"]}
        return [(None, {"fields": first}), ("Labels, features and other choices", folded)]

    def options(self) -> dict[str, Any]:
        return {
            "skips_unusable": self.cleaned_data["skips_unusable"],
            "fit": self.cleaned_data["fit"] or "auto",
            "joins_near_copies": not self.cleaned_data["exact_copies_only"],
        }

    def uploads(self) -> dict[str, "UploadedFile[bytes]"]:
        return {k: v for k, v in self.cleaned_data.items() if isinstance(v, UploadedFile)}


class BackboneForm(forms.Form):
    backbone = forms.CharField(
        max_length=100, initial=DEFAULT_BACKBONE, help_text="The name of any timm model."
    )
    weights = LimitedFileField(
        features.MAX_WEIGHTS_BYTES,
        ".safetensors,.pth,.pt,.bin",
        help_text="Optional. Without a file, the pretrained weights are downloaded.",
    )


def selectable_sets(user: Any) -> QuerySet[StimulusSet]:
    return visible_to(user, StimulusSet.objects.exclude(sha256=""))
