from itertools import groupby
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Min, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import URLPattern, path

from jobs import lifecycle
from jobs.admin import refresh_while
from jobs.ownership import OwnedAdmin

from . import images, model_forms, rendering
from .fribbles.catalogue import Recipe
from .models import Stimulus, StimulusSet


class RecipeForm(forms.ModelForm[StimulusSet]):
    def clean(self) -> dict[str, Any]:
        super().clean()
        if recipe := model_forms.read(self, Recipe):
            self.instance.recipe = recipe.model_dump()
        return self.cleaned_data


@admin.register(StimulusSet)
class StimulusSetAdmin(OwnedAdmin[StimulusSet]):
    list_display = ["name", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner"]
    form = type("RecipeForm", (RecipeForm,), model_forms.fields_for(Recipe))
    fields = ["name", *Recipe.model_fields]
    actions = None

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("<int:pk>/instance/<name>/", guarded(self.instance), name="stimuli_instance"),
            path("<int:pk>/image/<name>/", guarded(self.image, True), name="stimuli_image"),
            *super().get_urls(),
        ]

    def save_model(self, request: HttpRequest, obj: StimulusSet, form: Any, change: bool) -> None:
        obj.owner_id = request.user.pk
        obj.save()
        rendering.start(obj)

    def response_add(self, request: HttpRequest, obj: StimulusSet, *_: Any) -> HttpResponse:
        return redirect("admin:stimuli_stimulusset_change", obj.pk)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Images go with their set, and are too many to list."""
        _, counts, _, protected = super().get_deleted_objects(objs, request)
        return [str(each) for each in objs], counts, set(), protected

    def delete_model(self, request: HttpRequest, obj: StimulusSet) -> None:
        if obj.job:
            lifecycle.cancel(obj.job)
        obj.delete()

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """A set cannot be edited, so its page is the contact sheet."""
        if not object_id.isdecimal():
            raise Http404
        stimulus_set = self.get_or_404(request, int(object_id))
        context = {
            "classes": _contact_sheet(stimulus_set.stimuli.exclude(role=Stimulus.Role.SPARE)),
            "image_count": stimulus_set.stimuli.count(),
            "may_delete": self.has_delete_permission(request, stimulus_set),
        }
        response = self._page(request, "contact_sheet", stimulus_set, context)
        return refresh_while(bool(stimulus_set.job and stimulus_set.job.is_unfinished), response)

    def instance(self, request: HttpRequest, pk: int, name: str) -> HttpResponse:
        stimulus_set = self.get_or_404(request, pk)
        views = stimulus_set.stimuli.filter(instance=name).order_by("elevation_deg", "azimuth_deg")
        return self._page(request, "instance", stimulus_set, {"views": views, "subtitle": name})

    def image(self, request: HttpRequest, pk: int, name: str) -> HttpResponse:
        stimulus = get_object_or_404(self.get_or_404(request, pk).stimuli, name=name)
        headers = {"Cache-Control": "private, max-age=3600"}
        return HttpResponse(images.read(stimulus.sha256), "image/webp", headers=headers)

    @admin.display
    def progress(self, stimulus_set: StimulusSet) -> str:
        return render_to_string("admin/jobs/progress.html", {"job": stimulus_set.job})

    def _page(
        self, request: HttpRequest, name: str, stimulus_set: StimulusSet, context: dict[str, Any]
    ) -> HttpResponse:
        common = {"opts": self.opts, "set": stimulus_set, "title": f"Stimulus set {stimulus_set}"}
        context = {**self.admin_site.each_context(request), **common, **context}
        return render(request, f"admin/stimuli/{name}.html", context)


def _contact_sheet(stimuli: QuerySet[Stimulus]) -> list[tuple[str, list[dict[str, Any]]]]:
    """One picture for each instance, in a row for each class, with the solids last."""
    cells: Any = stimuli.values("class_name", "instance", "role")
    cells = cells.annotate(views=Count("pk"), picture=Min("name"))

    def row(cell: dict[str, Any]) -> tuple[bool, str]:
        is_solid = cell["role"] == Stimulus.Role.SOLID
        return is_solid, "Solids" if is_solid else cell["class_name"]

    ordered = sorted(cells.order_by("-role", "instance"), key=row)
    return [(name, list(group)) for (_, name), group in groupby(ordered, row)]
