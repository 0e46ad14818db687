from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from core.access import Role, has_role
from experiments.models import Study
from experiments.studies import teams

from .pages import render_page, require_confirmation


class MemberForm(forms.Form):
    # The username is typed, since a list would reveal who has an account.
    user = forms.ModelChoiceField(
        User.objects.all(),
        to_field_name="username",
        widget=forms.TextInput,
        label="Username",
        help_text="The site's administrator creates accounts, under Users.",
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
        owners = [each for each, held in teams.members(study.first_part) if held == Role.OWNER]
        steps_down = user == request.user and role != Role.OWNER and not user.is_superuser
        if steps_down and owners != [user]:
            consequence = "Only owners choose the team, so you could not take the role back."
            require_confirmation(request, "Stop being an owner?", consequence, "Yes, stop")
        teams.set_role(study.first_part, user, role, request.user.get_username())
        return redirect(
            request.path if has_role(request.user, study, Role.VIEWER) else "admin:index"
        )
    listed = [(user, role.label) for user, role in teams.members(study.first_part)]
    return render_page(request, study, "team", "Team", members=listed, form=form)
