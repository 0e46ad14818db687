"""One participant: their timeline, and their erasure."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from core.access import Role
from experiments.errors import ActionRefusedError
from experiments.models import Study
from experiments.monitoring import timeline
from experiments.privacy import erasure

from .pages import StudyPage, go, show

LINES_PER_PAGE = 500


def show_timeline(request: HttpRequest, study: Study, person_id: int) -> HttpResponse:
    person = get_object_or_404(study.participations, pk=person_id)
    page = Paginator(timeline.build_timeline(person), LINES_PER_PAGE).get_page(
        request.GET.get("page")
    )
    return show(request, study, "timeline", title=f"Timeline of {person}", person=person, page=page)


def erase(request: HttpRequest, study: Study, person_id: int) -> HttpResponse:
    person = get_object_or_404(study.participations, pk=person_id)
    if request.method != "POST":
        return show(request, study, "erase", title=f"Erase {person}", person=person)
    if request.POST.get("name", "").strip().casefold() != str(person).casefold():
        raise ActionRefusedError(f"Nothing was erased. To confirm, type {person}.")
    is_unlinked = erasure.erase(person, request.user.get_username())
    messages.success(request, f"The answers of {person} are deleted.")
    if not is_unlinked:
        advice = "Any recruiter's id stays until they are paid. Then erase them again."
        messages.warning(request, advice)
    return go("participation_change", person.pk)


PAGES = [
    StudyPage("participants/<int:person_id>/", "timeline", show_timeline),
    StudyPage("participants/<int:person_id>/erase/", "erase", erase, "own", Role.OWNER),
]
