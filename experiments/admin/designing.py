"""What goes with a study's design: its estimate, survey, prepared material and versions."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from pydantic import ValidationError

from core import settings_forms
from core.access import Role
from core.storage import images
from experiments.models import Design, Study
from experiments.paradigms.common import survey
from experiments.paradigms.common.survey import SurveyQuestion
from experiments.paradigms.interface import Placeholders
from experiments.studies import design_changes, designs, preparations
from jobs.admin import refresh_while

from .forms import CHANGED_ELSEWHERE
from .pages import StudyPage, show


class QuestionForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= settings_forms.fields_for(SurveyQuestion)
        for name in ("asked", "answer"):
            self.fields[name].required = False
        self.fields["prompt"].widget.attrs["size"] = 80

    def clean(self) -> dict[str, Any]:
        self.question = settings_forms.read(self, SurveyQuestion)
        return self.cleaned_data


Questions = forms.formset_factory(
    QuestionForm,
    can_order=True,
    can_delete=True,
    can_delete_extra=False,
    max_num=survey.MAX_QUESTIONS,
)


def announce(request: HttpRequest, design: Design) -> None:
    note = "Anyone who has begun keeps the version they began with."
    messages.info(request, f"New participants get {design} of the design. {note}")


def in_short(facts: Placeholders, condition_count: int) -> str:
    conditions = "one condition" if condition_count == 1 else f"{condition_count:,} conditions"
    return f"About {facts['minutes']} minutes for each person, in {conditions}."


def estimate(request: HttpRequest, study: Study) -> JsonResponse:
    """What the study's form would come to, as it is being typed. Nothing is saved."""
    studies: Any = admin.site.get_model_admin(Study)
    form = studies.get_form(request, study, change=True)(request.POST, instance=study)
    if not form.is_valid():
        name, [problem, *_] = next(iter(form.errors.items()))
        text = f"{form[name].label}: {problem}" if name in form.fields else problem
        return JsonResponse({"is_valid": False, "text": text})
    survey_length, is_retest = len(study.current_design().survey), study.follows_id is not None
    facts = study.paradigm.all_placeholders(
        form.design[1], form.conditions[0], survey_length, is_retest
    )
    return JsonResponse({"is_valid": True, "text": in_short(facts, len(form.conditions))})


def edit_survey(request: HttpRequest, study: Study) -> HttpResponse:
    design = study.current_design()
    questions: Any = Questions(request.POST or None, initial=design.survey)
    problem = ""
    if questions.is_valid():
        with transaction.atomic():
            study.lock()
            try:
                if request.POST.get("edited_version") != str(study.current_design().version):
                    raise ValueError(CHANGED_ELSEWHERE)
                chosen = survey.read_survey([form.question for form in questions.ordered_forms])
                content = design.stimulus_set, design.typed_settings(), design.typed_texts()
                saved = designs.save(study, *content, chosen, request.user.get_username())
            except ValidationError as error:
                problem = settings_forms.describe_errors(error)
            except ValueError as error:
                problem = str(error)
            else:
                if saved != design:
                    announce(request, saved)
                return redirect(request.path)
    return show(
        request,
        study,
        "survey",
        title="Survey",
        questions=questions,
        problem=problem,
        edited_version=request.POST.get("edited_version", design.version),
        in_words=list(map(design_changes.question_in_words, design.typed_survey())),
    )


def galleries(request: HttpRequest, study: Study) -> HttpResponse:
    """What the design's preparation chose or, until then, how far it has got."""
    design, preparer = study.current_design(), study.paradigm.preparer
    if preparer is None or study.follows_id:
        raise Http404
    job, shown = design.unfinished_job, []
    if design.is_ready:
        shown = preparer.galleries(design.typed_settings(), preparations.material_of_design(design))
    response = show(
        request, study, "galleries", title=preparer.title, design=design, job=job, galleries=shown
    )
    return refresh_while(bool(job and job.is_unfinished), response)


def picture(request: HttpRequest, study: Study, sha256: str) -> HttpResponse:
    design = study.current_design()
    # Beyond the set's own images, only those that its preparation names.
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
    return show(
        request,
        study,
        "versions",
        title="Versions of the design",
        rows=[{**row, "begun": begun.get(row["version"], 0)} for row in rows],
        old=old,
        new=new,
        changes=list(design_changes.between(*pair)),
    )


PAGES = [
    StudyPage("estimate/", "estimate", estimate, role=Role.EDITOR),
    StudyPage("survey/", "survey", edit_survey),
    StudyPage("galleries/", "galleries", galleries),
    StudyPage("picture/<slug:sha256>/", "picture", picture),
    StudyPage("versions/", "versions", versions),
]
