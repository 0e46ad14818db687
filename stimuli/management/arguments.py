from django.core.management import CommandError

from stimuli.models import StimulusSet


def get_finished_set(name: str) -> StimulusSet:
    finished = StimulusSet.objects.exclude(sha256="")
    if found := finished.filter(name=name).first():
        return found
    known = ", ".join(finished.order_by("name").values_list("name", flat=True))
    raise CommandError(f"There is no finished set {name!r}. The sets are: {known or 'none yet'}.")
