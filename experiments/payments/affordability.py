"""Says whether a study's budget has room for a newcomer. Every other arrival waits for this."""

from django.db import connection

from experiments.models import Claim, Listing, Payment, Recruitment, Study

from . import budget

CLAIMS, PAYMENTS, LISTINGS, RECRUITMENTS = (
    model._meta.db_table for model in (Claim, Payment, Listing, Recruitment)
)
# Without a listing, no more is committed than every payment and the most that each claim can cost.
CEILING_QUERY = f"""
SELECT
    EXISTS (SELECT 1 FROM {LISTINGS} JOIN {RECRUITMENTS} r ON r.id = recruitment_id
        WHERE r.study_id = %(study)s),
    (SELECT COALESCE(SUM(most_cents), 0) FROM {CLAIMS} WHERE study_id = %(study)s),
    (SELECT COALESCE(SUM(cents) + SUM(fee_cents), 0) FROM {PAYMENTS}
        JOIN {CLAIMS} c ON c.id = claim_id WHERE c.study_id = %(study)s)
"""


def can_afford(study: Study, cents: int) -> bool:
    """The exact balance takes a third of an enrolment, so it is worked out only near the limit."""
    return is_far_from_limit(study, cents) or cents <= budget.balance(study).free_cents


def is_far_from_limit(study: Study, cents: int) -> bool:
    """Says quickly that this much is surely free. If it does not, only the balance can tell."""
    with connection.cursor() as cursor:
        cursor.execute(CEILING_QUERY, {"study": study.pk})
        has_listing, *ceilings_cents = cursor.fetchone()
    return not has_listing and sum(ceilings_cents) + cents <= study.budget_cents
