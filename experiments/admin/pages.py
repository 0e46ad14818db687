"""What all of a study's pages share. Each view takes the request and the study."""

import csv
import tempfile
from collections.abc import Callable, Iterable
from typing import IO, Any, Literal, NamedTuple

from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header

from core.access import OwnedAdmin, Role, has_role
from core.tables.cells import cell
from experiments.errors import ActionRefusedError
from experiments.models import Study
from experiments.monitoring.milestones import Progress

from . import navigation


class ConfirmationNeededError(Exception):
    """The user must confirm first. The argument is the context of the page that asks them."""


class StudyPage(NamedTuple):
    route: str
    name: str
    view: Callable[..., HttpResponseBase]
    # A POST needs an editor by default, or else a spender, an owner or permission to add a study.
    post_permission: Literal["change", "spend", "own", "add"] = "change"
    # Every request needs at least this role in the study.
    role: Role = Role.VIEWER
    # A refused action redirects to the page of this name, or by default to its own page.
    error_page: str = ""

    def url(self, studies: OwnedAdmin[Study]) -> URLPattern:
        def respond(request: HttpRequest, pk: int, **arguments: Any) -> HttpResponseBase:
            is_post, permission = request.method == "POST", self.post_permission
            study = studies.get_or_404(request, pk, to_change=is_post and permission != "add")
            role = Role.OWNER if is_post and permission == "own" else self.role
            if role > Role.VIEWER and not has_role(request.user, study, role):
                raise PermissionDenied
            if permission == "add" and not studies.has_add_permission(request):
                raise PermissionDenied
            if is_post and permission == "spend":
                require_spend_permission(request)
            try:
                return self.view(request, study, **arguments)
            except ConfirmationNeededError as error:
                return render_page(request, study, "confirm_action", **error.args[0])
            except ActionRefusedError as error:
                messages.error(request, str(error))
                return (
                    redirect_to(self.error_page, pk) if self.error_page else redirect(request.path)
                )

        view = studies.admin_site.admin_view(respond)
        return path(f"<int:pk>/{self.route}", view, name=f"experiments_{self.name}")


def require_spend_permission(request: HttpRequest) -> None:
    if not request.user.has_perm("experiments.spend"):
        raise PermissionDenied


def require_confirmation(request: HttpRequest, question: str, consequence: str, yes: str) -> None:
    """Ask before an action that cannot be undone. Confirming posts the same form again."""
    if "confirmed" not in request.POST:
        fields = [(name, value) for name, values in request.POST.lists() for value in values]
        context = {"title": question, "consequence": consequence, "yes": yes, "fields": fields}
        raise ConfirmationNeededError(context)


def study_context(
    request: HttpRequest, study: Study, progress: Progress | None = None
) -> dict[str, Any]:
    """Every page of a study needs its stages and tabs, and to know what this user may do."""
    may_edit, progress = has_role(request.user, study, Role.EDITOR), progress or Progress(study)
    return {
        "study": study,
        "site": site_url(request),
        "progress": progress,
        "navigation": navigation.sections(progress, request.path, may_edit),
        "may_edit": may_edit,
        "is_owner": may_edit and has_role(request.user, study, Role.OWNER),
    }


def render_page(
    request: HttpRequest, study: Study, template: str, title: str, **context: Any
) -> HttpResponse:
    context |= {"title": title} | admin.site.each_context(request)
    context |= study_context(request, study, context.get("progress"))
    return render(request, f"admin/experiments/{template}.html", context)


def paginate(request: HttpRequest, rows: Any, per_page: int = 100) -> Page[Any]:
    return Paginator(rows, per_page).get_page(request.GET.get("page"))


def redirect_to(name: str, *arguments: object) -> HttpResponse:
    return redirect(f"admin:experiments_{name}", *arguments)


def file_response(name: str, write: Callable[[IO[bytes]], object]) -> FileResponse:
    # FileResponse closes the file once it has been sent.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write(file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=name)


def csv_response(name: str, rows: Iterable[Iterable[object]]) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)
    csv.writer(response).writerows(map(cell, row) for row in rows)
    return response


def site_url(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/")[:-1]
