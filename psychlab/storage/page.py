"""The admin's Storage page. Unused files have no owner, so only a superuser sees or frees them."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Model
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from jobs.admin import refresh_while
from jobs.models import Job
from psychlab.models import StorageMeasurement

from . import tasks, usage

HOLDERS_PER_PAGE = 50


class FreeForm(forms.Form):
    measurement_id = forms.IntegerField(min_value=1, max_value=2**62)
    clears_cache = forms.BooleanField(required=False)


def storage(request: Any) -> HttpResponse:
    if request.method == "POST":
        _start_job(request)
        return redirect(request.path)
    jobs = Job.objects.filter(kind__in=[tasks.MEASURE, tasks.FREE])
    # The job is read first, so that the page cannot miss both it and the measurement that it saves.
    job = jobs.filter(state__in=Job.UNFINISHED).order_by("kind").first()
    context: dict[str, Any] = {"title": "Storage", "job": job}
    if latest := StorageMeasurement.objects.order_by("pk").last():
        jobs = jobs.filter(heartbeat_at__gt=latest.measured_at)
        context |= {"measurement": latest} | _sizes(request, usage.Usage(**latest.usage))
    if request.user.is_superuser and not job:
        context["stopped_job"] = jobs.exclude(state=Job.State.DONE).order_by("pk").last()
    response = render(request, "admin/storage.html", admin.site.each_context(request) | context)
    return refresh_while(job is not None, response)


def _start_job(request: Any) -> None:
    if "measure" in request.POST:
        tasks.start_measuring()
    elif "free" in request.POST:
        if not request.user.is_superuser:
            raise PermissionDenied
        if (form := FreeForm(request.POST)).is_valid():
            tasks.start_freeing(user=request.user, **form.cleaned_data)


def _sizes(request: Any, measured: usage.Usage) -> dict[str, Any]:
    holders = [each for each in measured.holders(request.user) if _may_view(request, each[0])]
    page = Paginator(holders, HOLDERS_PER_PAGE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {"page": page}
    context["holders"] = [(row, row._meta.verbose_name, _url(row), held) for row, held in page]
    if request.user.is_superuser:
        context |= {"usage": measured, "headings": usage.HEADINGS.values()}
        context["the_rest"] = usage.describe_the_rest()
    return context


def _may_view(request: Any, row: Model) -> bool:
    if not admin.site.is_registered(type(row)):
        return False
    return admin.site.get_model_admin(type(row)).has_view_permission(request)


def _url(row: Model) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])
