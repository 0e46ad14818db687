"""Who may see what. Every admin queryset passes through `visible_to`."""

from typing import Any, TypeVar

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

M = TypeVar("M", bound=Model)


def visible_to(user: Any, rows: QuerySet[M]) -> QuerySet[M]:
    """A superuser sees everything; others see what they own, by the model's `owner_path`."""
    if user.is_superuser:
        return rows
    return rows.filter(**{getattr(rows.model, "owner_path", "owner"): user})


class OwnedAdmin(admin.ModelAdmin[M]):
    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        return visible_to(request.user, super().get_queryset(request))

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Forms get the user, so that their choices pass through `visible_to` too."""
        form = super().get_form(request, *args, **kwargs)
        return type(form.__name__, (form,), {"user": request.user})

    def get_or_404(self, request: HttpRequest, pk: int | str, *, to_change: bool = False) -> M:
        """The object of a custom admin page, checked as Django checks its own pages."""
        if not str(pk).isdecimal():
            raise Http404
        found = get_object_or_404(self.get_queryset(request), pk=pk)
        allowed = self.has_change_permission if to_change else self.has_view_permission
        if not allowed(request, found):
            raise PermissionDenied
        return found


class RecordAdmin(OwnedAdmin[M]):
    """For rows that only the program adds, and that nobody deletes."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False
