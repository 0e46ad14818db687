from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from experiments import teams
from experiments.models import Study
from jobs.ownership import Role, has_role

from .pages import Page, show


class MemberForm(forms.Form):
    # Typed, since a list would tell everyone who has an account.
    user = forms.ModelChoiceField(
        User.objects.all(),
        to_field_name="username",
        widget=forms.TextInput,
        label="Username",
        help_text="Whoever runs the site makes accounts, under Users.",
        error_messages={"invalid_choice": "There is no account of that name."},
    )
    role = forms.TypedChoiceField(
        choices=Role.choices,
        coerce=lambda number: Role(int(number)),
        required=False,
        empty_value=None,
    )


def members(request: HttpRequest, study: Study) -> HttpResponse:
    form = MemberForm(request.POST or None)
    if form.is_valid():
        user, role = form.cleaned_data["user"], form.cleaned_data["role"]
        teams.set_role(study.first_part, user, role, request.user.get_username())
        return redirect(
            request.path if has_role(request.user, study, Role.VIEWER) else "admin:index"
        )
    listed = [(user, role.label) for user, role in teams.members(study.first_part)]
    return show(request, study, "team", title="Team", members=listed, form=form)


PAGES = [Page("team/", "team", members, "own")]
