from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from core.access import RecordAdmin, Role, visible_to

from . import lifecycle
from .models import Job

REFRESH_INTERVAL_S = 3


def refresh_while(
    is_busy: bool, response: HttpResponse, every_s: int = REFRESH_INTERVAL_S
) -> HttpResponse:
    if is_busy:
        response["Refresh"] = every_s
    return response


@admin.register(Job)
class JobAdmin(RecordAdmin[Job]):
    list_display = ["title", "progress", "owner", "created_at"]
    list_filter = ["state"]
    list_select_related = ["owner"]
    actions = ["cancel", "retry"]
    readonly_fields = ("progress", "owner", "created_at", "heartbeat_at", "details")
    fields = readonly_fields
    change_form_template = "admin/jobs/job.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        # Parts are hidden, since their progress and errors show on their parent.
        return super().get_queryset(request).filter(parent=None)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.cancel_or_retry))
        return [path("<int:pk>/control/", view, name="jobs_job_control"), *super().get_urls()]

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        job = self.get_object(request, object_id)
        response = super().change_view(request, object_id, *args, **kwargs)
        return refresh_while(bool(job and job.is_unfinished), response)

    def cancel_or_retry(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.get_or_404(request, pk, to_change=True)
        action = self.retry if "retry" in request.POST else self.cancel
        action(request, self.get_queryset(request).filter(pk=pk))
        return redirect("admin:jobs_job_change", pk)

    @admin.display
    def progress(self, job: Job) -> str:
        return render_to_string("admin/jobs/progress.html", {"job": job})

    @admin.display(description="Technical details")
    def details(self, job: Job) -> str:
        return format_html("<pre>{}</pre>", job.traceback) if job.traceback else "None"

    @admin.action(description="Cancel selected jobs", permissions=["change"])
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        for job in visible_to(request.user, jobs, Role.EDITOR):
            if lifecycle.cancel(job):
                messages.success(request, f"Cancelling “{job}”. What it has done is kept.")
            else:
                messages.warning(request, f"“{job}” has already ended.")

    @admin.action(description="Retry selected jobs", permissions=["change"])
    def retry(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        for job in visible_to(request.user, jobs, Role.EDITOR):
            if lifecycle.retry(job, request.user):  # type: ignore[arg-type]
                messages.success(request, f"“{job}” will carry on from where it stopped.")
            else:
                messages.warning(request, f"“{job}” has neither failed nor been cancelled.")
