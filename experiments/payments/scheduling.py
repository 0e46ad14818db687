"""Starts or wakes the one job that calls a recruitment's recruiter."""

from django.db import transaction

from experiments.models import Recruitment, Study
from jobs import lifecycle


@transaction.atomic
def schedule(recruitment: Recruitment) -> None:
    job = lifecycle.enqueue(
        "tend_recruitment",
        {"recruitment_id": recruitment.pk},
        key=f"tend-recruitment-{recruitment.pk}-{recruitment.secret[:8]}",
        title=f"Sync and pay the recruitment {recruitment} of {recruitment.study}",
        owner=recruitment.study.owner,
    )
    lifecycle.run_soon(job)
    Recruitment.objects.filter(pk=recruitment.pk).exclude(job=job).update(job=job)


def schedule_listings(study: Study) -> None:
    """Have the study's listings checked, after a change that may require them to pause."""
    for recruitment in study.recruitments.filter(listing__isnull=False):
        schedule(recruitment)
