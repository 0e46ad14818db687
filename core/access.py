"""These rules say who may see what. Every admin queryset passes through `visible_to`."""

from typing import Any, TypeVar

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import IntegerChoices, Model, Q, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.module_loading import import_string

M = TypeVar("M", bound=Model)


class Role(IntegerChoices):
    """Each role may do all that the lower ones may."""

    VIEWER = 1
    EDITOR = 2
    OWNER = 3


def visible_to(user: Any, rows: QuerySet[M], role: Role = Role.VIEWER) -> QuerySet[M]:
    """A superuser sees every row. Others see what they own and what a study's team shares."""
    if user.is_superuser:
        return rows
    shared: Q = import_string(settings.SHARED_WITH)(user, rows.model, role)
    return rows.filter(shared | Q(owner=user) if hasattr(rows.model, "owner") else shared)


def has_role(user: Any, row: Model, role: Role) -> bool:
    only_row = type(row)._default_manager.filter(pk=row.pk)
    return bool(user.is_superuser) or visible_to(user, only_row, role).exists()


class OwnedAdmin(admin.ModelAdmin[M]):
    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        return visible_to(request.user, super().get_queryset(request))

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Forms get the user, so that their choices pass through `visible_to` too."""
        form = super().get_form(request, *args, **kwargs)
        return type(form.__name__, (form,), {"user": request.user})

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        is_editor = obj is None or has_role(request.user, obj, Role.EDITOR)
        return is_editor and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        is_owner = obj is None or has_role(request.user, obj, Role.OWNER)
        return is_owner and super().has_delete_permission(request, obj)

    def get_or_404(self, request: HttpRequest, pk: int | str, *, to_change: bool = False) -> M:
        """Fetch the object of a custom admin page, with the checks that Django's own pages make."""
        if not str(pk).isdecimal():
            raise Http404
        found = get_object_or_404(self.get_queryset(request), pk=pk)
        allowed = self.has_change_permission if to_change else self.has_view_permission
        if not allowed(request, found):
            raise PermissionDenied
        return found


class RecordAdmin(OwnedAdmin[M]):
    """This admin is for rows that only the program adds, and that nobody deletes."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False
