"""Who is owed what. Every change here is made under the study's lock."""

from django.db import models
from django.utils import timezone

from experiments.recruiters.pay import Terms

from .participations import Participation
from .recruitments import Listing, Recruitment, random_key
from .studies import Study


class Claim(models.Model):
    """A live participant's account or, without one, a submission that we have no run for."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="claims")
    participation = models.OneToOneField(
        Participation, models.PROTECT, null=True, related_name="claim"
    )
    recruitment = models.ForeignKey(Recruitment, models.PROTECT, null=True, related_name="claims")
    # Without one, the researcher pays by hand.
    listing = models.ForeignKey(Listing, models.PROTECT, null=True, related_name="claims")
    person_hash = models.CharField(max_length=64, blank=True, db_index=True)
    stored_terms = models.JSONField(default=dict)
    # The terms' own figure, for sums.
    most_cents = models.PositiveIntegerField(default=0)

    # As the recruiter last reported. They are empty until it has listed the submission.
    submission_id = models.CharField(max_length=64, blank=True)
    submission_status = models.CharField(max_length=10, blank=True)
    is_return_requested = models.BooleanField(default=False)
    duration_s = models.FloatField(null=True)
    # Bonuses in the recruiter's records that a researcher has said are not psychlab's.
    other_bonus_cents = models.PositiveIntegerField(default=0)
    # Set in place of the recruiter's ids, so that its submission is not taken for a new one.
    unlinked_hash = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["listing", "submission_id"],
                condition=~models.Q(submission_id=""),
                name="one_claim_per_submission",
            )
        ]

    def __str__(self) -> str:
        return str(self.participation or f"Unmatched submission {self.pk}")

    @property
    def terms(self) -> Terms:
        return Terms(**self.stored_terms)

    @property
    def has_finished(self) -> bool:
        return self.participation is not None and self.participation.has_finished

    @property
    def is_sandbox(self) -> bool:
        return bool(self.listing and self.listing.is_sandbox)


class Payment(models.Model):
    """An amount owed, or another word to the recruiter about a claim, and how far it has got."""

    class Purpose(models.TextChoices):
        BASE = "base", "Base pay"
        BONUS = "bonus", "Bonus for accuracy"
        EXTRA = "extra", "Extra payment"
        CREDIT = "credit", "Course credit"
        REJECTION = "rejection", "Rejection"
        RETURN = "return", "Request to return"

    class State(models.TextChoices):
        DUE = "due", "Owed"
        CONFIRMED = "confirmed", "Confirmed, to be sent"
        SENT = "sent", "Sent, not yet in the recruiter's records"
        HELD = "held", "Held: the outcome is unknown"
        FAILED = "failed", "Refused"
        DONE = "done", "Done"
        WAIVED = "waived", "Waived"
        LAPSED = "lapsed", "No longer owed"

    BY_HAND = "by_hand"
    OWED = (State.DUE, State.FAILED)
    IN_FLIGHT = (State.CONFIRMED, State.SENT, State.HELD)
    DROPPED = (State.WAIVED, State.LAPSED)

    claim = models.ForeignKey(Claim, models.PROTECT, related_name="payments")
    purpose = models.CharField(max_length=10, choices=Purpose)
    # Only extra payments have one, so a claim has at most one payment for any other purpose.
    occasion = models.CharField(max_length=32, blank=True)
    key = models.CharField(max_length=32, default=random_key)
    cents = models.PositiveIntegerField(default=0)
    fee_cents = models.PositiveIntegerField(default=0)
    # The participant may be shown these.
    reason = models.TextField(blank=True)
    category = models.CharField(max_length=30, blank=True)

    state = models.CharField(max_length=10, choices=State, default=State.DUE, db_index=True)
    # A recruiter's `Action`, or BY_HAND. It is chosen at confirmation.
    route = models.CharField(max_length=10, blank=True)
    note = models.TextField(blank=True)
    # Rises with every change, so that whoever read an older row cannot act on it.
    revision = models.PositiveIntegerField(default=0)
    # Calls that may have had an effect.
    tries = models.PositiveIntegerField(default=0)
    # While held: bonuses in the recruiter's records that nothing here explains.
    unexplained_cents = models.PositiveIntegerField(default=0)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ["view"]
        permissions = [("spend", "Can publish, set pay and confirm payments")]
        constraints = [
            models.UniqueConstraint(fields=["claim", "purpose", "occasion"], name="pay_once")
        ]

    def __str__(self) -> str:
        return f"{self.get_purpose_display()} for {self.claim}"

    @property
    def cost_cents(self) -> int:
        return self.cents + self.fee_cents


class LedgerEntry(models.Model):
    """Never deleted, and changed only by an erasure, which takes its note."""

    # Claims and listings protect their study, so only one that never cost anything can go.
    study = models.ForeignKey(Study, models.CASCADE, related_name="ledger")
    recruitment_name = models.CharField(max_length=50, blank=True)
    recruiter = models.CharField(max_length=20, blank=True)
    payment = models.ForeignKey(Payment, models.PROTECT, null=True, related_name="entries")
    event = models.CharField(max_length=20)
    route = models.CharField(max_length=10, blank=True)
    currency = models.CharField(max_length=3)
    cents = models.PositiveIntegerField(null=True)
    fee_cents = models.PositiveIntegerField(null=True)
    # What this entry adds to the real money spent.
    spent_cents = models.IntegerField(default=0)
    is_sandbox = models.BooleanField(default=False)
    username = models.CharField(max_length=150, blank=True)
    note = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Ledger entry {self.pk}"
