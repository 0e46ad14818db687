"""What the pages of simulations, designer runs, reports and plans share."""

from abc import abstractmethod
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse

from core.access import OwnedAdmin
from jobs import lifecycle
from jobs.admin import refresh_while


class JobResultAdmin(OwnedAdmin[Any]):
    """For rows that their `job` fills in. Their page shows its progress, then the results."""

    results_template: str

    @abstractmethod
    def results_context(self, request: HttpRequest, obj: Any, /) -> dict[str, Any]: ...

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        obj = self.get_or_404(request, object_id)
        context = {"job": obj.job, "may_delete": self.has_delete_permission(request, obj)}
        context |= {"object": obj, "is_finished": bool(getattr(obj, "results", None))}
        context |= self.results_context(request, obj)
        response = self.render_page(request, self.results_template, context)
        return refresh_while(bool(obj.job and obj.job.is_unfinished), response)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        if obj.job:
            lifecycle.cancel(obj.job)
        obj.delete()

    @admin.display
    def progress(self, obj: Any) -> str:
        return render_to_string("admin/jobs/progress.html", {"job": obj.job})

    def render_page(
        self, request: HttpRequest, template: str, context: dict[str, Any]
    ) -> HttpResponse:
        common = {**self.admin_site.each_context(request), "opts": self.opts}
        return render(request, template, common | context)


def collapsed(title: str, fields: list[str]) -> Any:
    return title, {"fields": fields, "classes": ["collapse"]}


class StartFormAdmin(JobResultAdmin):
    """For rows that are made by the `start` of a form, which is given the user."""

    list_display = ["title", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner"]
    start_form: Any
    form_fieldsets: list[Any]
    start_label: str

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        # Django's bulk delete would leave their jobs running.
        return {k: v for k, v in super().get_actions(request).items() if k in (self.actions or ())}

    def add_view(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        """Django's own reads an upload inside a transaction, which would hold up participants."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        given = request.POST or None, request.FILES or None
        form = self.start_form(request.user, *given, initial=request.GET.dict())
        if form.is_valid():
            obj = form.start()
            # A form that read a file may have notes on it.
            for note in getattr(form, "notes", ()):
                self.message_user(request, note, "info")
            self.log_addition(request, obj, "Started.")
            return redirect(self.object_url("change", obj))
        return self.render_form(request, form, self.form_fieldsets, self.start_label)

    def object_url(self, view: str, obj: Any) -> str:
        return reverse(f"admin:analysis_{self.opts.model_name}_{view}", args=[obj.pk])

    def render_form(
        self,
        request: HttpRequest,
        form: forms.BaseForm,
        form_fieldsets: Any,
        title: str,
        obj: Any = None,
    ) -> HttpResponse:
        admin_form = AdminForm(form, form_fieldsets, {})  # type: ignore[arg-type]
        context = {"form": form, "fieldsets": admin_form, "title": title, "object": obj}
        context["base_template"] = "admin/analysis/base.html"
        return self.render_page(request, "admin/stimuli/form.html", context)
