"""The admin for accounts, which gives each new one a researcher's permissions."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.forms import AdminUserCreationForm
from django.contrib.auth.models import Group, Permission, User
from django.core.validators import validate_slug
from django.db.models import ManyToManyField
from django.http import HttpRequest

OUR_APPS = ["analysis", "experiments", "stimuli", "jobs"]


class ResearcherForm(AdminUserCreationForm):  # type: ignore[type-arg]
    may_spend = forms.BooleanField(
        required=False,
        label="May spend money",
        help_text="They can set pay, publish and pay from this site's recruiter accounts.",
    )


class CheckboxesMixin:
    """Django's own widget for choosing several things fails axe's checks."""

    filter_horizontal: Any = ()
    formfield_overrides: Any = {ManyToManyField: {"widget": forms.CheckboxSelectMultiple}}


# Django's message for every short name speaks of a “slug”, which is no word of a researcher's.
validate_slug.message = "Use only letters without accents, digits, hyphens and underscores."
admin.site.enable_nav_sidebar = False
admin.site.unregister([User, Group])


@admin.register(Group)
class ResearcherGroupAdmin(CheckboxesMixin, GroupAdmin):
    pass


@admin.register(User)
class ResearcherAdmin(CheckboxesMixin, UserAdmin):  # type: ignore[type-arg]
    add_form = ResearcherForm
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "may_spend"]})]
    readonly_fields = ["last_login", "date_joined"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "is_staff", "is_superuser", "groups"]}),
        (
            "Permissions, such as to spend",
            {"fields": ["user_permissions"], "classes": ["collapse"]},
        ),
        (None, {"fields": ["last_login", "date_joined"]}),
    ]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_staff |= not change
        obj.save()
        if not change:
            ours = Permission.objects.filter(content_type__app_label__in=OUR_APPS)
            researchers, _ = Group.objects.get_or_create(name="Researchers")
            researchers.permissions.add(*ours.exclude(codename="spend"))
            obj.groups.add(researchers)
            if form.cleaned_data["may_spend"]:
                obj.user_permissions.add(ours.get(codename="spend"))
