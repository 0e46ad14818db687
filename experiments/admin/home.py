from typing import Any

from django.contrib import admin
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponseBase

from core.access import visible_to
from experiments.models import Study
from experiments.monitoring import dashboard
from experiments.studies import study_templates
from jobs.models import WorkerHeartbeat

State = Study.State
RUNNING = (State.OPEN, State.PAUSED)
MAX_STUDIES = 50


def home(request: HttpRequest) -> HttpResponseBase:
    """Show the running studies, the templates for a new one, and then the other studies."""
    context: dict[str, Any] = {"has_worker": WorkerHeartbeat.is_recent()}
    context["templates"] = study_templates.by_name()
    if admin.site.get_model_admin(Study).has_view_permission(request):
        studies = visible_to(request.user, Study.objects.select_related("follows"))
        order = Case(When(state__in=RUNNING, then=0), When(state=State.DRAFT, then=1), default=2)
        summaries = dashboard.summarise(list(studies.order_by(order, "-pk")[:MAX_STUDIES]))
        context["running"] = [each for each in summaries if each.study.state in RUNNING]
        context["others"] = [each for each in summaries if each.study.state not in RUNNING]
        context["has_more"] = studies.count() > MAX_STUDIES
    return admin.site.index(request, context)
