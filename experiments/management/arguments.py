from django.core.management import CommandError

from experiments.models import Study


def study_named(slug: str) -> Study:
    if study := Study.objects.filter(slug=slug).first():
        return study
    known = ", ".join(Study.objects.order_by("slug").values_list("slug", flat=True))
    raise CommandError(f"There is no study {slug!r}. The studies are: {known or 'none yet'}.")
