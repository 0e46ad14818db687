from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.urls import reverse

from core.settings_forms import UPLOAD
from core.storage import images
from core.words import counted
from experiments.models import Design, Study
from experiments.monitoring import stage_summaries
from experiments.paradigms.common.settings import CommonSettings
from experiments.studies import design_changes, journeys, preparations
from jobs.admin import refresh_while
from stimuli.models import Stimulus, StimulusSet

from .pages import render_page


def announce_version(request: HttpRequest, design: Design) -> None:
    note = "Anyone who has begun keeps the version they began with."
    messages.info(request, f"New participants get {design} of the design. {note}")


def describe(
    study: Study,
    stimulus_set: StimulusSet,
    settings: CommonSettings,
    conditions: Sequence[str],
    stage_sizes: Sequence[int],
) -> dict[str, str]:
    """Sum a design up in a sentence, and draw it with one of its own images."""
    journey = journeys.describe(study, settings, conditions, stage_sizes)
    among = "one condition" if len(conditions) == 1 else f"{len(conditions):,} conditions"
    estimate = f"About {counted(journey.minutes, 'minute')} for each person, in {among}."
    if stage_sizes:
        estimate += f" {stage_summaries.describe_sizes(stage_sizes)}"
    sample = stimulus_set.stimuli.exclude(role=Stimulus.Role.SOLID).earliest("pk")
    url = reverse("admin:stimuli_image", args=[stimulus_set.pk, sample.pk])
    context = {"journey": journey, "sample_url": url}
    drawing = render_to_string("admin/experiments/journey.html", context)
    return {"estimate": estimate, "drawing": drawing}


def first_problem(form: Any) -> str:
    name, [problem, *_] = next(iter(form.errors.items()))
    return f"{form[name].label}: {problem}" if name in form.fields else str(problem)


def estimate(request: HttpRequest, study: Study) -> JsonResponse:
    """Describe the design from its form while that is being edited, without saving."""
    studies: Any = admin.site.get_model_admin(Study)
    form = studies.get_form(request, study, change=True)(
        request.POST, request.FILES, instance=study
    )
    reply = {"is_valid": form.is_valid(), "uploads": _uploads(form)}
    if form.errors:
        return JsonResponse(reply | {"text": first_problem(form)})
    stimulus_set, settings, _ = form.design
    described = describe(study, stimulus_set, settings, form.conditions, form.stage_sizes)
    return JsonResponse(reply | {"text": described["estimate"], "drawing": described["drawing"]})


def _uploads(form: Any) -> dict[str, dict[str, str | None]]:
    """Give the table in each chosen file, so that the page can show it before it is saved."""
    uploads: dict[str, dict[str, str | None]] = {}
    for name in form.fields.keys() & form.files.keys():
        if (target := name.removeprefix(UPLOAD)) != name:
            text, notes = form.cleaned_data.get(name) or (None, form.errors[name])
            uploads[name] = {"target": target, "table": text, "note": " ".join(notes)}
    return uploads


def galleries(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the prepared material, such as teaching sets, or the progress of its job."""
    design, preparer = study.current_design(), study.paradigm.preparer
    if preparer is None or study.follows_id:
        raise Http404
    job, shown = design.unfinished_job, []
    if design.is_ready:
        shown = preparer.galleries(design.typed_settings(), preparations.material_of_design(design))
    response = render_page(
        request, study, "galleries", preparer.title, design=design, job=job, galleries=shown
    )
    return refresh_while(bool(job and job.is_unfinished), response)


def picture(request: HttpRequest, study: Study, sha256: str) -> HttpResponse:
    design = study.current_design()
    # An image is served only if it is in the stimulus set or the design's preparation names it.
    is_prepared = design.preparation and f"'{sha256}'" in str(design.preparation.content)
    if len(sha256) != 64 or not (is_prepared or design.stimulus_set.stimuli.filter(sha256=sha256)):
        raise Http404
    return HttpResponse(images.read(sha256), "image/webp")


def versions(request: HttpRequest, study: Study) -> HttpResponse:
    begun = dict(study.live.values_list("design__version").annotate(Count("pk")))
    rows = list(study.designs.order_by("-version").values("version", "saved_at", "saved_by"))
    latest = rows[0]["version"]
    field = forms.IntegerField(min_value=1, max_value=latest)
    try:
        new = field.clean(request.GET.get("to", latest))
        earlier = next((row["version"] for row in rows if row["version"] < new), new)
        old = field.clean(request.GET.get("from", earlier))
    except forms.ValidationError:
        raise Http404 from None
    pair = [get_object_or_404(study.designs, version=number) for number in (old, new)]
    context = {
        "rows": [{**row, "begun": begun.get(row["version"], 0)} for row in rows],
        "old": old,
        "new": new,
        "changes": list(design_changes.between(*pair)),
    }
    return render_page(request, study, "versions", "Versions of the design", **context)
