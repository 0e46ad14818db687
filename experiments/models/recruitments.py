import secrets
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils.crypto import get_random_string, salted_hmac

from experiments import recruiters
from experiments.recruiters.lab import TICKET_LENGTH
from experiments.recruiters.pay import Terms
from experiments.recruiters.services import Availability, RecruiterClient
from jobs.models import Job

from .studies import Study

# The alphabet has no letters or digits that are easily taken for each other.
CODE_ALPHABET = "ACDEFHJKMNPRTUVWXY34679"


def recruiter_choices() -> dict[str, str]:
    return {name: name for name in recruiters.RECRUITERS}


def random_key() -> str:
    return secrets.token_hex(16)


def random_ticket() -> str:
    return get_random_string(TICKET_LENGTH, CODE_ALPHABET)


class Recruitment(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="recruitments")
    name = models.SlugField(help_text="It goes in the link and the export, and cannot change.")
    recruiter = models.CharField(max_length=20, choices=recruiter_choices)
    is_paid = models.BooleanField(
        "pay these participants",
        default=True,
        help_text="Untick it for volunteers. Anyone who has begun keeps the pay they began with.",
    )
    settings = models.JSONField(default=dict)
    # The shared completion codes come from this, so they outlive the site's secret key.
    secret = models.CharField(max_length=32, default=random_key)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="recruitments")
    # These say why the job's latest rounds have failed, and how many in a row.
    last_error = models.TextField(blank=True)
    failed_rounds = models.PositiveIntegerField(default=0)
    # This says why the latest arrival could not be checked, if our own set-up is at fault.
    arrival_fault = models.TextField(blank=True)
    # This is the recruiter's id for the listing that the last checked arrival came from.
    seen_listing_id = models.CharField(max_length=64, blank=True)
    # The demo's example recruitments do not turn a study's plain link off.
    is_example = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_link_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def kind(self) -> recruiters.Recruiter:
        return recruiters.load(self.recruiter)

    @property
    def link(self) -> str:
        return reverse("study", args=[self.study.slug, self.name])

    @property
    def link_for_recruiter(self) -> str:
        return f"{self.link}?{self.kind.query}".rstrip("?")

    @property
    def published(self) -> "Listing | None":
        return getattr(self, "listing", None)

    def typed_settings(self) -> Any:
        return self.kind.Settings(**self.settings)

    def client(self) -> RecruiterClient:
        assert self.kind.client
        return self.kind.client(self.typed_settings())

    def hash_submission(self, submission_id: str) -> str:
        return salted_hmac("submission", submission_id, self.secret, algorithm="sha256").hexdigest()

    def shared_codes(self) -> dict[str, str]:
        return {
            ending: salted_hmac(ending, "", self.secret, algorithm="sha256").hexdigest()[:8].upper()
            for ending in recruiters.Ending
        }


class Listing(models.Model):
    """A listing is a recruitment on its recruiter's site. Publishing it fixes its pay."""

    recruitment = models.OneToOneField(Recruitment, models.PROTECT, related_name="listing")
    key = models.CharField(max_length=32, default=random_key)
    title = models.CharField(max_length=128)
    description = models.TextField()
    minutes = models.PositiveIntegerField()
    stored_terms = models.JSONField()
    is_sandbox = models.BooleanField(default=False)

    # The next four fields are the recruiter's last report.
    remote_id = models.CharField(max_length=64, blank=True)
    availability = models.CharField(max_length=10, default=Availability.DRAFT.value)
    places = models.PositiveIntegerField(default=0)
    synced_at = models.DateTimeField(null=True)
    # The wanted values have been asked for, and are still to be sent to the recruiter.
    wanted_availability = models.CharField(max_length=10, blank=True)
    wanted_places = models.PositiveIntegerField(default=0)
    # The researcher may edit and publish such a draft on the recruiter's site.
    is_left_as_draft = models.BooleanField(default=False)
    # The notice says why the last request was refused, or why psychlab stepped in.
    notice = models.TextField(blank=True)

    # A listing that grows gets its places as the study has room for them, up to this many. Any
    # other listing has 0 here, and does not use the remaining fields.
    agreed_places = models.PositiveIntegerField(default=0)
    # This is the researcher's last choice, which a listing that is full or waiting does not show.
    chosen_availability = models.CharField(max_length=10, blank=True)
    # psychlab paused it for lack of room, or the researcher has asked for it to be opened.
    may_reopen = models.BooleanField(default=False)
    # At the last reading, this many places were taken, and this many of their people had not begun.
    taken_places = models.PositiveIntegerField(default=0)
    arriving_count = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.title

    @property
    def terms(self) -> Terms:
        return Terms(**self.stored_terms)

    @property
    def can_take_people(self) -> bool:
        """Says whether people can come now, or could after a change on the recruiter's site."""
        if self.wanted_availability in (Availability.OPEN, Availability.DRAFT):
            return True
        if self.availability == Availability.DRAFT:
            return self.is_left_as_draft or self.may_reopen
        if self.availability != Availability.ENDED:
            return True
        # Prolific completes a listing by itself once everyone so far has been approved.
        has_more = self.agreed_places > self.places or self.may_reopen
        return has_more and self.chosen_availability != Availability.ENDED

    @property
    def grows(self) -> bool:
        return self.agreed_places > 0

    @property
    def released_places(self) -> int:
        """Counts its places, including those that are requested but not yet added."""
        return max(self.places, self.wanted_places)

    @property
    def total_places(self) -> int:
        """Counts its places, including those that are still to be released."""
        return max(self.released_places, self.agreed_places)

    @property
    def is_waiting(self) -> bool:
        """Says whether it takes nobody now, and psychlab will open it when the study has room."""
        if self.availability in (Availability.OPEN, Availability.UNKNOWN):
            return False
        may_open = self.may_reopen or self.availability in (Availability.FULL, Availability.ENDED)
        return may_open and self.chosen_availability == Availability.OPEN

    @property
    def state(self) -> str:
        """Between its stages, a recruiter may call a growing listing full, paused or ended."""
        if self.is_waiting and self.taken_places < self.total_places:
            return "waiting"
        is_closed = self.availability in (Availability.FULL, Availability.ENDED)
        is_paused = is_closed and self.chosen_availability == Availability.PAUSED
        return Availability.PAUSED.value if is_paused else self.availability


class Station(models.Model):
    """A station is a lab's computer. It needs no login, so none is left open for participants."""

    recruitment = models.ForeignKey(Recruitment, models.CASCADE, related_name="stations")
    name = models.CharField(max_length=50)
    key = models.CharField(max_length=32, default=random_key, unique=True)
    is_retired = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    @property
    def link(self) -> str:
        return reverse("station", args=[self.key])


class Ticket(models.Model):
    class Access(models.TextChoices):
        """Limits the browser that began the run, once others may be sitting at it."""

        FULL = "full"
        NO_ERASURE = "no_erasure"
        CLOSED = "closed"

    recruitment = models.ForeignKey(Recruitment, models.CASCADE, related_name="tickets")
    code = models.CharField(max_length=TICKET_LENGTH, default=random_ticket, unique=True)
    station = models.ForeignKey(Station, models.CASCADE, null=True, related_name="tickets")
    participation = models.OneToOneField(
        "Participation", models.SET_NULL, null=True, related_name="ticket"
    )
    is_cancelled = models.BooleanField(default=False)
    access = models.CharField(max_length=10, choices=Access, default=Access.FULL)

    def __str__(self) -> str:
        return f"{self.code[:5]}-{self.code[5:]}"

    @property
    def link(self) -> str:
        return f"{self.recruitment.link}?ticket={self.code}"
