"""A study's data: downloading it, unlinking it from people, and the log of who did what."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from core.access import Role
from experiments.export import dataset
from experiments.models import Participation, Study
from experiments.privacy import unlinking

from .pages import StudyPage, download, go, show

Mode = Participation.Mode
ENTRIES_PER_PAGE = 100


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    counts = dict(study.participations.values_list("mode").annotate(Count("pk")))
    live_count = counts.pop(Mode.LIVE, 0)
    return show(request, study, "data", title="Data", live_count=live_count, other_modes=counts)


def export(request: HttpRequest, study: Study) -> HttpResponseBase:
    also = [
        mode for mode in (Mode.PREVIEW, Mode.SIMULATED) if mode in request.GET.getlist("include")
    ]
    name, username = "-with-".join([study.slug, *also]), request.user.get_username()
    return download(f"{name}.zip", lambda file: dataset.write_zip(study, file, also, username))


def unlink(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        count = unlinking.unlink(study, request.user.get_username())
        messages.success(request, f"Unlinked: {count}. The site no longer knows who they were.")
        return go("data", study.pk)
    count = sum(unlinking.linked(part).count() for part in study.parts)
    obstacle = unlinking.obstacle(study)
    return show(
        request, study, "unlink", title="Unlink recruiters' ids", count=count, obstacle=obstacle
    )


def audit_log(request: HttpRequest, study: Study) -> HttpResponse:
    page = Paginator(study.audit.order_by("-pk"), ENTRIES_PER_PAGE).get_page(
        request.GET.get("page")
    )
    return show(request, study, "audit", title="Audit log", page=page)


PAGES = [
    StudyPage("data/", "data", overview),
    StudyPage("export/", "export", export),
    StudyPage("unlink/", "unlink", unlink, "own", Role.OWNER),
    StudyPage("audit/", "audit", audit_log),
]
