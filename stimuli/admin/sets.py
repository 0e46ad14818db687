from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse

from core.access import OwnedAdmin, visible_to
from core.storage import DamagedFileError, images
from core.words import counted
from jobs import lifecycle
from jobs.admin import refresh_while
from jobs.models import Job
from stimuli import features, giveaways, rendering, uploads
from stimuli.fribbles import descriptions
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import Stimulus, StimulusSet

from . import forms, recipes, sheets

IMAGES_PER_PAGE = 360


def _onward(request: HttpRequest, view: str, pk: int) -> HttpResponse:
    """Keep the query, which may hold the template of the study that the set is being made for."""
    return redirect(reverse(view, args=[pk], query=request.GET))


@admin.register(StimulusSet)
class StimulusSetAdmin(OwnedAdmin[StimulusSet]):
    list_display = ["name", "source", "progress", "owner", "created_at"]
    list_select_related = ["job", "owner"]
    form = recipes.RecipeForm
    fields = ["name", *Recipe.model_fields]
    actions = None
    add_form_template = "admin/stimuli/render.html"
    change_list_template = "admin/stimuli/sets.html"

    def get_urls(self) -> list[URLPattern]:
        wrap = self.admin_site.admin_view
        return [
            path("estimate/", wrap(self.estimate), name="stimuli_estimate"),
            path("import/", wrap(self.upload), name="stimuli_import"),
            path("import/<int:job_id>/", wrap(self.import_progress), name="stimuli_importing"),
            path("<int:pk>/features/", wrap(self.add_features), name="stimuli_features"),
            path("<int:pk>/images/", wrap(self.browse), name="stimuli_images"),
            path("<int:pk>/images/<int:image_id>/", wrap(self.image, True), name="stimuli_image"),
            *super().get_urls(),
        ]

    def estimate(self, request: HttpRequest) -> HttpResponse:
        return JsonResponse(recipes.estimate(request.GET))

    def save_model(self, request: HttpRequest, obj: StimulusSet, form: Any, change: bool) -> None:
        obj.owner_id = request.user.pk
        obj.save()
        rendering.start(obj)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context |= {"show_save_and_add_another": False, "show_save_and_continue": False}
        return super().render_change_form(request, context, *args, **kwargs)

    def response_add(self, request: HttpRequest, obj: StimulusSet, *_: Any) -> HttpResponse:
        return _onward(request, "admin:stimuli_stimulusset_change", obj.pk)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Images go with their set, and are too many to list."""
        [stimulus_set] = objs
        # Django would load every trial that protects an image, and name other people's studies.
        if count := stimulus_set.design_set.values("study").distinct().count():
            return [], {}, set(), [counted(count, "study that uses it", "studies that use it")]
        _, counts, _, protected = super().get_deleted_objects(objs, request)
        return [str(each) for each in objs], counts, set(), protected

    def delete_model(self, request: HttpRequest, obj: StimulusSet) -> None:
        for job in filter(None, [obj.job, *(each.job for each in obj.feature_sets.all())]):
            lifecycle.cancel(job)
        obj.delete()

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """A set cannot be edited, so its page is the contact sheet."""
        stimulus_set = self.get_or_404(request, object_id)
        feature_sets = stimulus_set.feature_sets.select_related("job")
        context = {
            "rows": sheets.contact_sheet(stimulus_set),
            "image_count": stimulus_set.stimuli.exclude(role="solid").count(),
            "explanation_count": stimulus_set.stimuli.exclude(explanation_sha256="").count(),
            "held_out_count": stimulus_set.stimuli.filter(split=Stimulus.Split.TEST).count(),
            "feature_sets": feature_sets,
            "may_delete": self.has_delete_permission(request, stimulus_set),
        }
        if stimulus_set.is_made_to_order:
            context["description"] = descriptions.describe(Recipe(**stimulus_set.recipe))
        try:
            context["check"] = giveaways.check(stimulus_set) if stimulus_set.is_ready else None
        except DamagedFileError as error:
            context["storage_error"] = str(error)
        jobs = [stimulus_set.job, *(each.job for each in feature_sets)]
        response = self._page(request, "contact_sheet", set=stimulus_set, **context)
        return refresh_while(any(job and job.is_unfinished for job in jobs), response)

    def upload(self, request: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = forms.ImportForm(request.POST or None, request.FILES or None)
        if form.is_valid():
            name = form.cleaned_data["name"]
            job = uploads.start(name, form.uploads(), request.user, **form.options())
            return _onward(request, "admin:stimuli_importing", job.pk)
        return self._form_page(request, form, title="Import images")

    def import_progress(self, request: HttpRequest, job_id: int) -> HttpResponse:
        jobs = visible_to(request.user, Job.objects.filter(kind="import_upload"))
        job = get_object_or_404(jobs, pk=job_id)
        imported = StimulusSet.objects.filter(job=job).first()
        if imported and job.state == Job.State.DONE:
            return _onward(request, "admin:stimuli_stimulusset_change", imported.pk)
        response = self._page(request, "importing", job=job, title=job.title)
        return refresh_while(job.is_unfinished, response)

    def add_features(self, request: HttpRequest, pk: int) -> HttpResponse:
        stimulus_set = self.get_or_404(request, pk, to_change=True)
        if not stimulus_set.is_ready:
            raise Http404
        form = forms.BackboneForm(request.POST or None, request.FILES or None)
        if form.is_valid():
            backbone, weights = form.cleaned_data["backbone"], form.cleaned_data["weights"]
            features.start(
                features.get_or_create(stimulus_set, backbone, weights and weights.read())
            )
            return redirect("admin:stimuli_stimulusset_change", pk)
        return self._form_page(request, form, set=stimulus_set, title="Compute features")

    def browse(self, request: HttpRequest, pk: int) -> HttpResponse:
        stimulus_set = self.get_or_404(request, pk)
        wanted = {k: request.GET[k] for k in ("class_name", "instance") if k in request.GET}
        found = stimulus_set.stimuli.filter(**wanted).order_by("instance", "elevation_deg", "name")
        page = Paginator(found, IMAGES_PER_PAGE).get_page(request.GET.get("page"))
        subtitle = ", ".join(wanted.values())
        return self._page(request, "images", set=stimulus_set, page=page, subtitle=subtitle)

    def image(self, request: HttpRequest, pk: int, image_id: int) -> HttpResponse:
        stimulus = get_object_or_404(self.get_or_404(request, pk).stimuli, pk=image_id)
        sha256 = ("explanation" in request.GET and stimulus.explanation_sha256) or stimulus.sha256
        headers = {"Cache-Control": "private, max-age=3600"}
        return HttpResponse(images.read(sha256), "image/webp", headers=headers)

    @admin.display
    def progress(self, stimulus_set: StimulusSet) -> str:
        if stimulus_set.is_ready:
            return "Done"
        return render_to_string("admin/jobs/progress.html", {"job": stimulus_set.job})

    def _form_page(self, request: HttpRequest, form: BaseForm, **context: Any) -> HttpResponse:
        groups: Any = getattr(form, "fieldsets", [(None, {"fields": list(form.fields)})])
        admin_form = AdminForm(form, groups, {})  # type: ignore[arg-type]
        return self._page(request, "form", form=form, fieldsets=admin_form, **context)

    def _page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        defaults = {"opts": self.opts, "title": f"Stimulus set {context.get('set')}"}
        context = self.admin_site.each_context(request) | defaults | context
        return render(request, f"admin/stimuli/{template}.html", context)
