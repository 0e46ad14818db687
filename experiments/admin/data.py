from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from experiments.export import dataset
from experiments.models import Participation, Study

from .pages import file_response, render_page

Mode = Participation.Mode


def overview(request: HttpRequest, study: Study) -> HttpResponse:
    counts = dict(study.participations.values_list("mode").annotate(Count("pk")))
    live_count = counts.pop(Mode.LIVE, 0)
    return render_page(request, study, "data", "Data", live_count=live_count, other_modes=counts)


def export(request: HttpRequest, study: Study) -> HttpResponseBase:
    modes = sorted({Mode.PREVIEW, Mode.SIMULATED}.intersection(request.GET.getlist("include")))
    name, username = "-with-".join([study.slug, *modes]), request.user.get_username()
    return file_response(f"{name}.zip", lambda out: dataset.write_zip(study, out, modes, username))
