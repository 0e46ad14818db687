"""What the pages of simulations and designer runs share."""

from abc import abstractmethod
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from jobs import lifecycle
from jobs.admin import refresh_while
from jobs.ownership import OwnedAdmin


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
