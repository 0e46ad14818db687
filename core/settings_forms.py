"""Derives Django form fields from pydantic models, so that each option is defined once."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import pydantic
from django import forms
from django.core.files.uploadedfile import UploadedFile
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from core.errors import InputError
from core.options import describe
from core.tables import stored

Model = TypeVar("Model", bound=pydantic.BaseModel)
# A table's file field has this before the name of the table's own field.
UPLOAD = "upload_"


class LinesField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 5, "cols": 40})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]


class NumbersField(forms.CharField):
    """The user types a list of integers, with commas, semicolons or spaces between them."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        words = (value or "").replace(",", " ").replace(";", " ").split()
        return [forms.IntegerField().clean(word) for word in words]


class TextField(forms.CharField):
    def to_python(self, value: Any) -> Any:
        # Browsers post CRLF, which would make every untouched text look edited.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class TableInput(forms.Textarea):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        # The admin's script sends the text as a file, since Django limits a form's other fields.
        if (file := files.get(name)) is None:
            return super().value_from_datadict(data, files, name)
        file.seek(0)
        return file.read(stored.MAX_FILE_BYTES).decode(errors="replace")


class TableField(TextField):
    """The user pastes a table, or edits the one that is stored."""

    widget = TableInput(
        {"rows": 8, "cols": 70, "wrap": "off", "spellcheck": "false", "class": "rows"}
    )

    def __init__(self, table: stored.StoredTable, **options: Any) -> None:
        # A pasted header may begin with an empty cell.
        super().__init__(required=False, strip=False, **options)
        self.table = table

    def clean(self, value: Any) -> str:
        if not (text := super().clean(value)).strip():
            return ""
        try:
            self.table.read(str(self.label), text)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return str(text)


class TableUploadField(forms.FileField):
    """This field cleans a file to its table as text, and to notes on how it was read."""

    widget = forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"})

    def __init__(self, field: TableField) -> None:
        super().__init__(
            required=False,
            label=f"Or upload {str(field.label).lower()}",
            help_text="A CSV or Excel file, which replaces the table above.",
        )
        self.table = field.table

    def clean(self, data: "UploadedFile[bytes] | None", initial: Any = None) -> Any:
        if (file := super().clean(data)) is None:
            return None
        try:
            return self.table.to_text(file.name, file.read(stored.MAX_FILE_BYTES + 1))
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


def table_of(info: FieldInfo) -> stored.StoredTable | None:
    return next((each for each in info.metadata if isinstance(each, stored.StoredTable)), None)


def upload_fields(fields: Mapping[str, forms.Field | None]) -> dict[str, forms.Field]:
    return {
        UPLOAD + name: TableUploadField(field)
        for name, field in fields.items()
        if isinstance(field, TableField)
    }


def take_uploads(form: Any) -> dict[str, list[str]]:
    """Put each uploaded table in its text field, and return that field's notes by its name.

    A browser forgets a file when a form comes back with an error, but the text is shown again.
    """
    notes = {}
    for upload, field in form.fields.items():
        if isinstance(field, TableUploadField) and form.cleaned_data.get(upload):
            name = upload.removeprefix(UPLOAD)
            text, notes[name] = form.cleaned_data[upload]
            form.data, form.files = form.data.copy(), form.files.copy()
            form.data[name] = form.cleaned_data[name] = text
            form.files.pop(name, None)
            form.errors.pop(name, None)
    return notes


def fields_for(model: type[pydantic.BaseModel], prefix: str = "") -> dict[str, forms.Field]:
    return {prefix + name: _field(name, info) for name, info in model.model_fields.items()}


def read(form: forms.BaseForm, model: type[Model], prefix: str = "") -> Model | None:
    """Build the model from a form's cleaned data, or add its errors to the form and give None."""
    if any(prefix + name not in form.cleaned_data for name in model.model_fields):
        return None
    try:
        return model(**{name: form.cleaned_data[prefix + name] for name in model.model_fields})
    except pydantic.ValidationError as error:
        for problem in error.errors():
            name = str(problem["loc"][0]) if problem["loc"] else ""
            message = _message(problem, model.model_fields.get(name))
            form.add_error(prefix + name if name else None, message)
        return None


def field_label(name: str, info: FieldInfo) -> str:
    return info.title or name.replace("_", " ").capitalize()


def _message(problem: ErrorDetails, info: FieldInfo | None) -> str:
    """Pydantic speaks of inputs, strings and lists, where a form has a box with a label."""
    if problem["type"] == "string_too_short" and not problem["input"].strip():
        return "It cannot be empty."
    if problem["type"] == "string_pattern_mismatch" and info:
        return f"{describe(problem)} {info.description or ''}".strip()
    subject = "Each entry" if len(problem["loc"]) > 1 else "It"
    text, count = re.subn(r"^(Input|String|List) should", f"{subject} must", describe(problem))
    return f"{text.replace(' after validation', '')}." if count else text


def _field(name: str, info: FieldInfo) -> forms.Field:
    type_, default = info.annotation, info.get_default(call_default_factory=True)
    options: dict[str, Any] = {
        "label": field_label(name, info),
        "help_text": info.description or "",
        "initial": default,
    }
    if table := table_of(info):
        return TableField(table, **options)
    if type_ is bool:
        return forms.BooleanField(required=False, **options)
    if type_ in (int, int | None):
        return forms.IntegerField(required=type_ is int, **options)
    if type_ in (float, float | None):
        return forms.FloatField(required=type_ is float, **options)
    if get_origin(type_) is Literal:
        return forms.ChoiceField(choices=[(value, value) for value in get_args(type_)], **options)
    if get_origin(type_) is list and int in (item := get_args(type_)[0], *get_args(item)):
        return NumbersField(required=bool(default), **options)
    if get_origin(type_) is list:
        return LinesField(required=False, **options)
    if type_ is str and not default:
        return forms.CharField(required=False, **options)
    rows = min(len(default) // 90 + default.count("\n") + 1, 16)
    return TextField(required=False, widget=forms.Textarea({"rows": rows, "cols": 90}), **options)
