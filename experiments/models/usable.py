"""Defines who counts, for places, the monitor, invitations, results, reports and the export."""

from django.db.models import Case, CharField, Q, Value, When
from django.db.models.functions import Concat

from . import Participation

EXCLUDED = ~Q(exclusion_reason="")
_LEFT_RECRUITER = Q(left_recruiter=True)
_LOST_FIRST_PART = Q(first_part__left_recruiter=True) | Q(first_part__exclusion_reason__gt="")
_FINISHED = Q(status=Participation.Status.FINISHED)
_PREVIEW = Q(mode=Participation.Mode.PREVIEW)

# Eligible people may hold a place, whether they have finished or are still under way.
ELIGIBLE = ~(_LEFT_RECRUITER | EXCLUDED | _LOST_FIRST_PART)
USABLE = ELIGIBLE & _FINISHED & ~_PREVIEW

# This annotation names the first cause that applies, and is empty for those who are usable.
UNUSABLE_REASON = Case(
    When(USABLE, Value("")),
    When(_LEFT_RECRUITER, Concat(Value("submission_"), "claim__submission_status")),
    When(EXCLUDED, Value("excluded")),
    When(_LOST_FIRST_PART, Value("first_part_unusable")),
    When(~_FINISHED, Value("unfinished")),
    default=Value("preview"),
    output_field=CharField(),
)
