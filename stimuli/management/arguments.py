from django.core.management import CommandError

from stimuli.models import QuestionSet, StimulusSet


def get_finished_set(name: str) -> StimulusSet:
    finished = StimulusSet.objects.exclude(sha256="")
    if found := finished.filter(name=name).first():
        return found
    known = ", ".join(finished.order_by("name").values_list("name", flat=True))
    raise CommandError(f"There is no finished set {name!r}. The sets are: {known or 'none yet'}.")


def get_question_set(name: str) -> QuestionSet:
    finished = QuestionSet.objects.exclude(questions_sha256="")
    if found := finished.filter(name=name).first():
        return found
    known = ", ".join(finished.order_by("name").values_list("name", flat=True))
    raise CommandError(
        f"There is no finished question set {name!r}. Make one with render_questions. The sets "
        f"are: {known or 'none yet'}."
    )
