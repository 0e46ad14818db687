"""Claims, payments and the ledger. Every change to them is made under the study's lock."""

from django.db import models
from django.utils import timezone

from experiments.recruiters.pay import Terms

from .participations import Participation
from .recruitments import Listing, Recruitment, random_key
from .studies import Study


class Claim(models.Model):
    """A claim is the account of a live participant, or of a submission that matches no run."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="claims")
    participation = models.OneToOneField(
        Participation, models.PROTECT, null=True, related_name="claim"
    )
    recruitment = models.ForeignKey(Recruitment, models.PROTECT, null=True, related_name="claims")
    # A claim without a listing is paid by hand.
    listing = models.ForeignKey(Listing, models.PROTECT, null=True, related_name="claims")
    person_hash = models.CharField(max_length=64, blank=True, db_index=True)
    stored_terms = models.JSONField(default=dict)
    # This copies the terms' highest cost, so that the database can add them up.
    most_cents = models.PositiveIntegerField(default=0)

    # The next four fields are the recruiter's last report, and are empty until it makes one.
    submission_id = models.CharField(max_length=64, blank=True)
    submission_status = models.CharField(max_length=10, blank=True)
    is_return_requested = models.BooleanField(default=False)
    duration_s = models.FloatField(null=True)
    # A researcher has said that this much of the recruiter's bonuses was not sent by psychlab.
    other_bonus_cents = models.PositiveIntegerField(default=0)
    # Unlinking swaps the ids for this hash, so that the submission is not taken for a new one.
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
    """A payment is an amount owed, or a credit, rejection or request to return, with its state."""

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
    # Only extra payments have an occasion, so a claim has at most one of any other purpose.
    occasion = models.CharField(max_length=32, blank=True)
    key = models.CharField(max_length=32, default=random_key)
    cents = models.PositiveIntegerField(default=0)
    fee_cents = models.PositiveIntegerField(default=0)
    # The participant may be shown the reason and the category.
    reason = models.TextField(blank=True)
    category = models.CharField(max_length=30, blank=True)

    state = models.CharField(max_length=10, choices=State, default=State.DUE, db_index=True)
    # The route is a recruiter's `Action` or BY_HAND, and is chosen at confirmation.
    route = models.CharField(max_length=10, blank=True)
    note = models.TextField(blank=True)
    # The revision rises with every change, so that nobody can act on an outdated row.
    revision = models.PositiveIntegerField(default=0)
    # This counts the calls to the recruiter that may have had an effect.
    tries = models.PositiveIntegerField(default=0)
    # A held payment notes any bonuses in the recruiter's records that nothing here explains.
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
    """An entry is never deleted. Only an erasure changes it, by removing its note."""

    # Claims and listings protect their study, so only a study that cost nothing can be deleted.
    study = models.ForeignKey(Study, models.CASCADE, related_name="ledger")
    recruitment_name = models.CharField(max_length=50, blank=True)
    recruiter = models.CharField(max_length=20, blank=True)
    payment = models.ForeignKey(Payment, models.PROTECT, null=True, related_name="entries")
    event = models.CharField(max_length=20)
    route = models.CharField(max_length=10, blank=True)
    currency = models.CharField(max_length=3)
    cents = models.PositiveIntegerField(null=True)
    fee_cents = models.PositiveIntegerField(null=True)
    # The entry adds this much to the real money spent.
    spent_cents = models.IntegerField(default=0)
    is_sandbox = models.BooleanField(default=False)
    username = models.CharField(max_length=150, blank=True)
    note = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Ledger entry {self.pk}"
