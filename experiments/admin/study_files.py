from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from experiments.errors import ActionRefusedError
from experiments.models import Study
from experiments.studies import drafts
from experiments.study_files import checking, reading, writing
from stimuli.admin.forms import LimitedFileField

from .pages import file_response, redirect_to, render_page

DRAFT_CREATED = "The study is a draft. Check its settings and texts, preview it, then launch it."


class UploadForm(forms.Form):
    file = LimitedFileField(
        checking.MAX_BYTES,
        ".zip,.psychlab",
        required=True,
        label="Study file",
        help_text="Download one from the Data tab of a study, on this site or another.",
    )


class CopyForm(forms.ModelForm[Study]):
    refuses_earlier = forms.BooleanField(
        required=False,
        initial=True,
        label="Refuse the original's participants",
        help_text="They have seen these images already.",
    )

    class Meta:
        model = Study
        fields = ["title", "slug"]


def upload(request: Any) -> HttpResponse:
    if not admin.site.get_model_admin(Study).has_add_permission(request):
        raise PermissionDenied
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        try:
            study = reading.read(form.cleaned_data["file"], request.user)
        except ActionRefusedError as error:
            form.add_error(None, str(error))
        else:
            hint = "Put your own contact details in its consent text, and set its pay."
            messages.success(request, f"Imported as the draft {study}. {hint}")
            return redirect_to("study_change", study.pk)
    context = {"title": "Import a study", "form": form, "button": "Import"}
    context |= admin.site.each_context(request)
    return render(request, "admin/experiments/form.html", context)


def download(request: HttpRequest, study: Study) -> HttpResponseBase:
    name, username = f"{study.first_part.slug}-study.zip", request.user.get_username()
    return file_response(name, lambda file: writing.write(study, file, username))


def copy(request: Any, study: Study) -> HttpResponse:
    original = study.first_part
    slug = drafts.unique_name(Study, "slug", original.slug)
    form = CopyForm(request.POST or None, initial={"title": original.title, "slug": slug})
    if form.is_valid():
        form.instance.owner = request.user
        try:
            with transaction.atomic():
                drafts.copy(original, form.instance, request.user.get_username())
                if form.cleaned_data["refuses_earlier"]:
                    form.instance.sister_studies.add(original)
        except ValueError as error:
            raise ActionRefusedError(str(error)) from error
        messages.success(request, DRAFT_CREATED)
        return redirect_to("study_change", form.instance.pk)
    intro = "The copy has this design, and any follow-up. It has no participants, team or pay."
    button = "Make the copy"
    return render_page(request, study, "form", "Copy", form=form, intro=intro, button=button)
