from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from experiments.errors import ActionRefusedError
from experiments.models import Study
from experiments.privacy import erasure, unlinking

from .pages import paginate, redirect_to, render_page


def erase(request: HttpRequest, study: Study, person_id: int) -> HttpResponse:
    person = get_object_or_404(study.participations, pk=person_id)
    if request.method != "POST":
        return render_page(request, study, "erase", f"Erase {person}", person=person)
    if request.POST.get("name", "").strip().casefold() != str(person).casefold():
        raise ActionRefusedError(f"Nothing was erased. To confirm, type {person}.")
    is_unlinked = erasure.erase(person, request.user.get_username())
    messages.success(request, f"The answers of {person} have been deleted.")
    if not is_unlinked:
        hint = "Their recruiter's id is kept until they are paid. Erase them again after that."
        messages.warning(request, hint)
    return redirect_to("participation_change", person.pk)


def unlink(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        count = unlinking.unlink(study, request.user.get_username())
        messages.success(request, f"Unlinked: {count}. The site no longer knows who they were.")
        return redirect_to("data", study.pk)
    count = sum(unlinking.linked(part).count() for part in study.parts)
    obstacle = unlinking.obstacle(study)
    title = "Unlink recruiters' ids"
    return render_page(request, study, "unlink", title, count=count, obstacle=obstacle)


def audit_log(request: HttpRequest, study: Study) -> HttpResponse:
    page = paginate(request, study.audit.order_by("-pk"))
    return render_page(request, study, "audit", "Audit log", page=page)
