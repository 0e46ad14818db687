from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from pydantic import ValidationError

from core import settings_forms
from core.options import describe_errors
from experiments.models import Study
from experiments.paradigms.common import survey
from experiments.paradigms.common.survey import SurveyQuestion
from experiments.studies import design_changes, designs

from .design import announce_version
from .pages import render_page
from .study_form import CHANGED_ELSEWHERE


class QuestionForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= settings_forms.fields_for(SurveyQuestion)
        for name in ("asked", "answer"):
            self.fields[name].required = False
        self.fields["prompt"].widget.attrs["size"] = 80

    def clean(self) -> dict[str, Any]:
        self.question = settings_forms.read(self, SurveyQuestion)
        return self.cleaned_data


QuestionFormSet = forms.formset_factory(
    QuestionForm,
    can_order=True,
    can_delete=True,
    can_delete_extra=False,
    max_num=survey.MAX_QUESTIONS,
)


def edit(request: HttpRequest, study: Study) -> HttpResponse:
    design = study.current_design()
    questions: Any = QuestionFormSet(request.POST or None, initial=design.survey)
    problem = ""
    if questions.is_valid():
        with transaction.atomic():
            study.lock()
            try:
                if request.POST.get("edited_version") != str(study.current_design().version):
                    raise ValueError(CHANGED_ELSEWHERE)
                chosen = survey.read_survey([form.question for form in questions.ordered_forms])
                content = design.stimulus_set, design.typed_settings(), design.typed_texts()
                saved = designs.save(study, *content, chosen, request.user.get_username())
            except ValidationError as error:
                problem = describe_errors(error)
            except ValueError as error:
                problem = str(error)
            else:
                if saved != design:
                    announce_version(request, saved)
                return redirect(request.path)
    context = {
        "questions": questions,
        "problem": problem,
        "edited_version": request.POST.get("edited_version", design.version),
        "question_texts": list(map(design_changes.question_in_words, design.typed_survey())),
    }
    return render_page(request, study, "survey", "Survey", **context)
