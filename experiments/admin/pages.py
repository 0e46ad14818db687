"""The pages that hang off a study. Each is a function of the request and the study."""

import tempfile
from collections.abc import Callable
from typing import IO, Any, Literal, NamedTuple

from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header

from core.access import OwnedAdmin, Role, has_role
from experiments.errors import ActionRefusedError
from experiments.models import Study

SPEND = "experiments.spend"


class UnconfirmedError(Exception):
    """Its argument is the context of the page that asks whether to go on."""


class StudyPage(NamedTuple):
    route: str
    name: str
    view: Callable[..., HttpResponseBase]
    # What posting to it needs: an editor, one who may spend, an owner, or leave to add a study.
    need: Literal["change", "spend", "own", "add"] = "change"
    # What looking at it needs.
    role: Role = Role.VIEWER
    # The page to go to with an objection, if not this one.
    back: str = ""

    def url(self, studies: OwnedAdmin[Study]) -> URLPattern:
        def respond(request: HttpRequest, pk: int, **arguments: Any) -> HttpResponseBase:
            is_post = request.method == "POST"
            study = studies.get_or_404(request, pk, to_change=is_post and self.need != "add")
            role = Role.OWNER if is_post and self.need == "own" else self.role
            if role > Role.VIEWER and not has_role(request.user, study, role):
                raise PermissionDenied
            if self.need == "add" and not studies.has_add_permission(request):
                raise PermissionDenied
            if is_post and self.need == "spend":
                require_spender(request)
            try:
                return self.view(request, study, **arguments)
            except UnconfirmedError as error:
                return show(request, study, "are_you_sure", **error.args[0])
            except ActionRefusedError as objection:
                messages.error(request, str(objection))
                return go(self.back, pk) if self.back else redirect(request.path)

        view = studies.admin_site.admin_view(respond)
        return path(f"<int:pk>/{self.route}", view, name=f"experiments_{self.name}")


def require_spender(request: HttpRequest) -> None:
    if not request.user.has_perm(SPEND):
        raise PermissionDenied


def require_confirmation(request: HttpRequest, question: str, consequence: str, yes: str) -> None:
    """For whatever cannot be undone. The page that asks sends the same form again."""
    if "confirmed" not in request.POST:
        fields = [(name, value) for name, values in request.POST.lists() for value in values]
        context = {"title": question, "consequence": consequence, "yes": yes, "fields": fields}
        raise UnconfirmedError(context)


def surroundings(request: HttpRequest, study: Study) -> dict[str, Any]:
    """What every page of a study has: its tabs, and what this user may do."""
    may_edit, paradigm = has_role(request.user, study, Role.EDITOR), study.paradigm
    is_first = study.follows_id is None
    names = {
        "Design": "study_change",
        paradigm.preparer.title if paradigm.preparer else "": is_first and "galleries",
        "Survey": "survey",
        "Preview": "previews",
        "Recruit": may_edit and "recruiting",
        "Launch": "launch",
        "Monitor": "monitor",
        "Quality": "review",
        "Payments": may_edit and "payments",
        "Data": "data",
        "Follow-up": "follow_up",
        "Team": "team",
        "Versions": "versions",
        "Audit log": "audit",
    }
    tabs = {title: study.admin_url(name) for title, name in names.items() if title and name}
    return {
        "study": study,
        "site": site_url(request),
        "tabs": tabs,
        "may_edit": may_edit,
        "is_owner": may_edit and has_role(request.user, study, Role.OWNER),
    }


def show(request: HttpRequest, study: Study, template: str, **context: Any) -> HttpResponse:
    context |= admin.site.each_context(request) | surroundings(request, study)
    # The tabs take its place, and need the width.
    context["is_nav_sidebar_enabled"] = False
    return render(request, f"admin/experiments/{template}.html", context)


def go(name: str, *arguments: object) -> HttpResponse:
    return redirect(f"admin:experiments_{name}", *arguments)


def download(name: str, write: Callable[[IO[bytes]], object]) -> FileResponse:
    # The response closes it.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write(file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=name)


def csv_download(name: str) -> HttpResponse:
    """An empty file, to be written to."""
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)


def site_url(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/")[:-1]
