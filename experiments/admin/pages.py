"""The pages that hang off a study. Each is a function of the request and the study."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern, path

from experiments.models import Study
from experiments.refusals import Objection
from jobs.ownership import OwnedAdmin

SPEND = "experiments.spend"


class Page(NamedTuple):
    route: str
    name: str
    view: Callable[..., HttpResponseBase]
    # What posting to it needs. Looking needs only the right to view the study.
    need: Literal["change", "spend"] = "change"

    def url(self, studies: OwnedAdmin[Study]) -> URLPattern:
        def respond(request: HttpRequest, pk: int, **arguments: Any) -> HttpResponseBase:
            is_post = request.method == "POST"
            study = studies.get_or_404(request, pk, to_change=is_post)
            if is_post and self.need == "spend":
                require_spender(request)
            try:
                return self.view(request, study, **arguments)
            except Objection as objection:
                messages.error(request, str(objection))
                return redirect(request.path)

        view = studies.admin_site.admin_view(respond)
        return path(f"<int:pk>/{self.route}", view, name=f"experiments_{self.name}")


def require_spender(request: HttpRequest) -> None:
    if not request.user.has_perm(SPEND):
        raise PermissionDenied


def show(request: HttpRequest, study: Study, template: str, **context: Any) -> HttpResponse:
    context |= {**admin.site.each_context(request), "study": study, "site": site_url(request)}
    return render(request, f"admin/experiments/{template}.html", context)


def go(name: str, *arguments: object) -> HttpResponse:
    return redirect(f"admin:experiments_{name}", *arguments)


def site_url(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/")[:-1]
