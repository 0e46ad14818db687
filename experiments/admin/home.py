from typing import Any

from django.contrib import admin
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponseBase

from core.access import visible_to
from experiments.models import Study
from experiments.monitoring import dashboard
from jobs.models import WorkerHeartbeat

MAX_STUDIES = 50


def home(request: HttpRequest) -> HttpResponseBase:
    """Show the user's studies and what needs doing in each, above Django's index."""
    context: dict[str, Any] = {"has_worker": WorkerHeartbeat.is_recent()}
    if admin.site.get_model_admin(Study).has_view_permission(request):
        studies = visible_to(request.user, Study.objects.select_related("follows"))
        newest = studies.order_by(Case(When(state=Study.State.CLOSED, then=1), default=0), "-pk")
        context["summaries"] = dashboard.summarise(list(newest[:MAX_STUDIES]))
        context["has_more"] = studies.count() > MAX_STUDIES
    return admin.site.index(request, context)
