from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import pydantic
from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string

from analysis.models import JobResult
from core import settings_forms
from core.access import OwnedAdmin
from experiments.models import Study
from jobs import lifecycle
from jobs.admin import refresh_while


class StartForm(forms.Form):
    """A form that checks the options and inputs of a job, and can then start it."""

    Options: type[pydantic.BaseModel]
    # These tell the user how an uploaded file was read.
    notes: Sequence[str] = ()

    def __init__(self, user: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        self.fields |= settings_forms.fields_for(self.Options)

    def clean(self) -> dict[str, Any]:
        options = settings_forms.read(self, self.Options)
        if options and not self.errors:
            try:
                self.prepare(options, self.cleaned_data)
            except ValueError as error:
                raise forms.ValidationError(str(error)) from error
        return self.cleaned_data

    @abstractmethod
    def prepare(self, options: Any, data: dict[str, Any]) -> None:
        """Keep what `start` needs, or raise ValueError if the job could not succeed."""

    @abstractmethod
    def start(self) -> JobResult: ...


class JobResultAdmin(OwnedAdmin[Any]):
    """The add page starts a job, and the change page shows its progress and then its results."""

    list_display = ["title", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner"]
    start_form: type[StartForm]
    start_label: str
    form_fieldsets: list[Any]
    results_template: str

    @abstractmethod
    def results_context(self, request: HttpRequest, obj: Any, /) -> dict[str, Any]: ...

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        # Django's bulk delete would leave the rows' jobs running.
        return {k: v for k, v in super().get_actions(request).items() if k in (self.actions or ())}

    def add_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        # Django's own view reads an upload inside a transaction, which would hold up participants.
        if not self.has_add_permission(request):
            raise PermissionDenied
        posted = request.POST or None, request.FILES or None
        form = self.start_form(request.user, *posted, initial=request.GET.dict())
        if not form.is_valid():
            return self.render_form(request, form, self.form_fieldsets, title=self.start_label)
        obj = form.start()
        for note in form.notes:
            self.message_user(request, note, "info")
        self.log_addition(request, obj, "Started.")
        return self.redirect_to("change", obj)

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        obj = self.get_or_404(request, object_id)
        context = {"title": str(obj), "object": obj, "job": obj.job}
        context["is_finished"] = bool(getattr(obj, "results", None))
        context["may_delete"] = self.has_delete_permission(request, obj)
        context |= self.results_context(request, obj)
        response = self.render(request, self.results_template, context)
        return refresh_while(bool(obj.job and obj.job.is_unfinished), response)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        if obj.job:
            lifecycle.cancel(obj.job)
        obj.delete()

    @admin.display
    def progress(self, obj: Any) -> str:
        return render_to_string("admin/jobs/progress.html", {"job": obj.job})

    def get_study_or_404(self, request: HttpRequest, pk: int, paradigm_name: str) -> Study:
        """Return a study of that paradigm. A follow-up has no results page of its own."""
        study_admin: Any = self.admin_site.get_model_admin(Study)
        study: Study = study_admin.get_or_404(request, pk)
        if study.paradigm_name != paradigm_name or study.follows_id:
            raise Http404
        return study

    def redirect_to(self, view: str, obj: Any) -> HttpResponse:
        return redirect(f"admin:analysis_{self.opts.model_name}_{view}", obj.pk)

    def render(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        common = {**self.admin_site.each_context(request), "opts": self.opts}
        return render(request, template, common | context)

    def render_form(
        self, request: HttpRequest, form: Any, fieldsets: Any, **context: Any
    ) -> HttpResponse:
        context |= {"form": form, "fieldsets": AdminForm(form, fieldsets, {})}
        context["base_template"] = "admin/analysis/base.html"
        return self.render(request, "admin/stimuli/form.html", context)


def collapsed(title: str, fields: list[str]) -> Any:
    return title, {"fields": fields, "classes": ["collapse"]}
