"""The pages on which a researcher renders a question set, and looks at its scenes."""

import base64
import itertools
import tempfile
from typing import Any

from django import forms
from django.contrib import admin
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import URLPattern, path

from core import settings_forms
from core.access import OwnedAdmin
from core.storage import DamagedFileError
from jobs import lifecycle
from jobs.admin import refresh_while
from stimuli import question_sets
from stimuli.models import QuestionSet
from stimuli.questions import sheets
from stimuli.questions.scenes import Recipe

SCENES_SHOWN = 12


class _Form(forms.ModelForm[QuestionSet]):
    def clean(self) -> dict[str, Any]:
        super().clean()
        if recipe := settings_forms.read(self, Recipe):
            self.instance.recipe = recipe.model_dump()
        return self.cleaned_data


@admin.register(QuestionSet)
class QuestionSetAdmin(OwnedAdmin[QuestionSet]):
    """A user has the same permissions here as for stimulus sets, and sees only their own rows."""

    list_display = ["name", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner"]
    form = type("QuestionSetForm", (_Form,), dict(settings_forms.fields_for(Recipe)))
    fields = ["name", *Recipe.model_fields]
    actions = None
    add_form_template = "admin/stimuli/render_questions.html"

    def get_urls(self) -> list[URLPattern]:
        download = self.admin_site.admin_view(self.download)
        return [path("<int:pk>/zip/", download, name="stimuli_questions_zip"), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("stimuli.add_stimulusset")

    def has_view_permission(self, request: HttpRequest, obj: QuestionSet | None = None) -> bool:
        return request.user.has_perm("stimuli.view_stimulusset")

    def has_delete_permission(self, request: HttpRequest, obj: QuestionSet | None = None) -> bool:
        return request.user.has_perm("stimuli.delete_stimulusset")

    def save_model(self, request: HttpRequest, obj: QuestionSet, form: Any, change: bool) -> None:
        obj.owner_id = request.user.pk
        obj.save()
        question_sets.start(obj)

    def response_add(self, request: HttpRequest, obj: QuestionSet, *_: Any) -> HttpResponse:
        return redirect("admin:stimuli_questionset_change", obj.pk)

    def delete_model(self, request: HttpRequest, obj: QuestionSet) -> None:
        if obj.job:
            lifecycle.cancel(obj.job)
        obj.delete()

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        """A set cannot be edited, so its page shows its first scenes with their questions."""
        found = self.get_or_404(request, object_id)
        context = self.admin_site.each_context(request) | {
            "opts": self.opts,
            "title": f"Question set {found}",
            "set": found,
            "kinds": question_sets.kinds(found),
            "may_delete": self.has_delete_permission(request, found),
        }
        try:
            context["scenes"] = _first_scenes(found) if found.is_ready else []
        except DamagedFileError as error:
            context["storage_error"] = str(error)
        response = render(request, "admin/stimuli/question_set.html", context)
        return refresh_while(bool(found.job and found.job.is_unfinished), response)

    def download(self, request: HttpRequest, pk: int) -> FileResponse:
        if not (found := self.get_or_404(request, pk)).is_ready:
            raise Http404
        # The response closes the file once it is sent.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        question_sets.write_zip(found, file)
        file.seek(0)
        return FileResponse(file, as_attachment=True, filename=f"{found.name}.zip")

    @admin.display
    def progress(self, question_set: QuestionSet) -> str:
        return render_to_string("admin/jobs/progress.html", {"job": question_set.job})


def _first_scenes(question_set: QuestionSet) -> list[dict[str, Any]]:
    questions = question_sets.read_questions(question_set.questions_sha256)
    by_scene, shown = itertools.groupby(questions, lambda each: each.scene), []
    for number, asked in itertools.islice(by_scene, SCENES_SHOWN):
        content = sheets.as_png(question_sets.open_scene(question_set.sheets, number))
        one_of_each_kind = {each.kind: each for each in asked}.values()
        png = base64.b64encode(content).decode()
        shown.append({"number": number, "png": png, "questions": list(one_of_each_kind)})
    return shown
