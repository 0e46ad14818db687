"""The admin for accounts, which gives each new one a researcher's permissions."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import AdminUserCreationForm
from django.contrib.auth.models import Group, Permission, User
from django.core.validators import validate_slug
from django.http import HttpRequest

OUR_APPS = ["analysis", "experiments", "stimuli", "jobs"]


class ResearcherForm(AdminUserCreationForm):  # type: ignore[type-arg]
    may_spend = forms.BooleanField(
        required=False,
        label="May spend money",
        help_text="They can set pay, publish and pay from this site's recruiter accounts.",
    )


# Django's message for every short name speaks of a “slug”, which is no word of a researcher's.
validate_slug.message = "Use only letters without accents, digits, hyphens and underscores."
admin.site.enable_nav_sidebar = False
admin.site.unregister(User)


@admin.register(User)
class ResearcherAdmin(UserAdmin):  # type: ignore[type-arg]
    add_form = ResearcherForm
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "may_spend"]})]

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
