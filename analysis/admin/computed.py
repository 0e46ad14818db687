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


class ComputedAdmin(OwnedAdmin[Any]):
    """For rows that their `job` fills in. Their page shows its progress, then the results."""

    results_template: str

    @abstractmethod
    def results_context(self, request: HttpRequest, row: Any, /) -> dict[str, Any]: ...

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        row = self.get_or_404(request, object_id)
        context = {"job": row.job, "may_delete": self.has_delete_permission(request, row)}
        context |= {"work": row, "is_finished": bool(getattr(row, "results", None))}
        context |= self.results_context(request, row)
        response = self.page(request, self.results_template, context)
        return refresh_while(bool(row.job and row.job.is_unfinished), response)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        if obj.job:
            lifecycle.cancel(obj.job)
        obj.delete()

    @admin.display
    def progress(self, row: Any) -> str:
        return render_to_string("admin/jobs/progress.html", {"job": row.job})

    def page(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        common = {**self.admin_site.each_context(request), "opts": self.opts}
        return render(request, template, common | context)


def folded(title: str, fields: list[str]) -> Any:
    return title, {"fields": fields, "classes": ["collapse"]}


class StartedAdmin(ComputedAdmin):
    """For rows that are made by the `start` of a form, which is given the user."""

    list_display = ["title", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner"]
    start_form: Any
    sections: list[Any]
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
            work = form.start()
            # A form that read a file may have notes on it.
            for note in getattr(form, "notes", ()):
                self.message_user(request, note, "info")
            self.log_addition(request, work, "Started.")
            return redirect(self.url("change", work))
        return self.form_page(request, form, self.sections, self.start_label)

    def url(self, view: str, work: Any) -> str:
        return reverse(f"admin:analysis_{self.opts.model_name}_{view}", args=[work.pk])

    def form_page(
        self,
        request: HttpRequest,
        form: forms.BaseForm,
        sections: Any,
        title: str,
        work: Any = None,
    ) -> HttpResponse:
        laid_out = AdminForm(form, sections, {})  # type: ignore[arg-type]
        context = {"form": form, "fieldsets": laid_out, "title": title, "work": work}
        context["base_template"] = "admin/analysis/base.html"
        return self.page(request, "admin/stimuli/form.html", context)
