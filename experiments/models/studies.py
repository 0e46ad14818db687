from collections.abc import Mapping
from datetime import datetime
from threading import Lock
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from experiments import paradigms
from experiments.paradigms.common import markup
from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.survey import SurveyQuestion, read_survey
from experiments.paradigms.common.texts import CommonTexts
from experiments.paradigms.interface import Paradigm, Placeholders
from experiments.recruiters.pay import Terms, format_money
from jobs.models import Job
from stimuli.models import FeatureSet, StimulusSet

if TYPE_CHECKING:
    from .participations import Participation

MINUTES_RANGE = [MinValueValidator(1), MaxValueValidator(60 * 24 * 365)]
MAX_DELAY_HOURS = 24 * 365 * 5


def paradigm_choices() -> dict[str, str]:
    return {name: name for name in paradigms.PARADIGMS}


class Study(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    title = models.CharField(max_length=200, help_text="For you; participants do not see it.")
    slug = models.SlugField(
        "short name", unique=True, help_text="It goes in the study's links, and cannot change."
    )
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    paradigm_name = models.CharField(
        "paradigm", max_length=30, choices=paradigm_choices, default="curriculum"
    )
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    places_per_condition = models.PositiveIntegerField(
        default=4,
        validators=[MinValueValidator(1)],
        help_text="How many usable finishers you want in each.",
    )
    reservation_minutes = models.PositiveIntegerField(
        "hold a place for (minutes)",
        default=30,
        validators=MINUTES_RANGE,
        help_text="After this long without progress, someone else can have the place.",
    )
    longest_break_minutes = models.PositiveIntegerField(
        "longest break (minutes)",
        default=120,
        validators=MINUTES_RANGE,
        help_text="Someone who is away for longer cannot carry on.",
    )
    has_plain_link = models.BooleanField(
        "plain link",
        null=True,
        blank=True,
        choices=[
            (None, "On until the study has pay or a recruitment"),
            (True, "Always on"),
            (False, "Off"),
        ],
        help_text="It needs no id, so anyone who finds it, or who shortens a recruiter's link, can "
        "take a place and be owed pay.",
    )
    sister_studies = models.ManyToManyField(
        "self",
        symmetrical=False,
        blank=True,
        verbose_name="refuse anyone who began",
        help_text="Such as studies on the same images. People are known by their recruiter's id "
        "or, on a link that has none, only by their browser.",
    )
    currency = models.CharField(max_length=3, default="USD")
    base_pay_cents = models.PositiveIntegerField(default=0)
    max_bonus_cents = models.PositiveIntegerField(default=0)
    bonus_from_percent = models.PositiveSmallIntegerField(default=50)
    bonus_full_percent = models.PositiveSmallIntegerField(default=100)
    budget_cents = models.PositiveBigIntegerField(default=0)
    # A follow-up is a study of its own, with its own links and pay, and this one's team.
    follows = models.OneToOneField(
        "self", models.PROTECT, null=True, blank=True, related_name="follow_up"
    )
    min_delay_hours = models.PositiveIntegerField(
        "opens after (hours)",
        default=24,
        validators=[MaxValueValidator(MAX_DELAY_HOURS)],
        help_text="For each person, counted from when they finished the first part.",
    )
    max_delay_hours = models.PositiveIntegerField(
        "closes after (hours)",
        default=72,
        validators=[MaxValueValidator(MAX_DELAY_HOURS)],
        help_text="They must have begun by then.",
    )
    created_at = models.DateTimeField("created", auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.slug

    def clean(self) -> None:
        if self.min_delay_hours >= self.max_delay_hours:
            raise ValidationError("The follow-up must close later than it opens.")

    @property
    def first_part(self) -> "Study":
        return self.follows or self

    @property
    def second_part(self) -> "Study | None":
        return getattr(self, "follow_up", None)

    @property
    def parts(self) -> "list[Study]":
        return [each for each in (self.first_part, self.first_part.second_part) if each]

    @property
    def paradigm(self) -> Paradigm:
        return paradigms.load(self.paradigm_name)

    @property
    def live(self) -> "models.QuerySet[Participation]":
        """Selects the study's real participants, without previews and simulated runs."""
        return self.participations.filter(mode="live")

    @property
    def link(self) -> str:
        return reverse("study", args=[self.slug])

    @property
    def is_plain_link_on(self) -> bool:
        if self.has_plain_link is not None:
            return self.has_plain_link
        # A follow-up's plain link admits only the browsers of its first part's finishers.
        if self.follows_id:
            return True
        return not (self.terms.most_cents or self.recruitments.filter(is_example=False).exists())

    def admin_url(self, page: str, *arguments: object) -> str:
        return reverse(f"admin:experiments_{page}", args=[self.pk, *arguments])

    @property
    def terms(self) -> Terms:
        """Returns the pay for whoever begins now, before any recruiter's fees."""
        return Terms(
            self.base_pay_cents,
            self.max_bonus_cents,
            self.bonus_from_percent,
            self.bonus_full_percent,
        )

    def money(self, cents: int) -> str:
        return format_money(cents, self.currency)

    def current_design(self) -> "Design":
        return self.designs.latest("version")

    def lock(self) -> None:
        """Locks the row until the transaction ends, and reloads its latest values."""
        # no_key lets trials, which refer to the study's rows, be saved meanwhile.
        self.refresh_from_db(from_queryset=Study.objects.select_for_update(no_key=True))


class Preparation(models.Model):
    """Holds what a paradigm worked out from features, such as teaching sets. It never changes."""

    features = models.ForeignKey(FeatureSet, models.CASCADE, related_name="+")
    paradigm_name = models.CharField(max_length=30)
    inputs = models.JSONField()
    inputs_sha256 = models.CharField(max_length=64)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="preparations")
    content = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["features", "inputs_sha256"], name="one_per_inputs")
        ]

    def __str__(self) -> str:
        return f"Preparation from {self.features}"


class Design(models.Model):
    """A design is one version of what participants get. It is never changed."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="designs")
    version = models.PositiveIntegerField()
    stimulus_set = models.ForeignKey(StimulusSet, models.PROTECT)
    stimuli_sha256 = models.CharField(max_length=64)
    settings = models.JSONField()
    texts = models.JSONField()
    survey = models.JSONField(default=list)
    conditions = models.JSONField()
    # These two are empty unless the design is staged. The hash covers all that decides a stage.
    stage_sizes = models.JSONField(default=list)
    rule_sha256 = models.CharField(max_length=64, blank=True)
    preparation = models.ForeignKey(Preparation, models.PROTECT, null=True, blank=True)
    saved_at = models.DateTimeField(auto_now=True)
    saved_by = models.CharField(max_length=150, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "version"], name="one_per_version")]

    def __str__(self) -> str:
        return f"version {self.version}"

    @property
    def is_ready(self) -> bool:
        return self.preparation is None or self.preparation.content is not None

    @property
    def unfinished_job(self) -> Job | None:
        return self.preparation.job if self.preparation and not self.is_ready else None

    def typed_settings(self) -> CommonSettings:
        return self.study.paradigm.Settings(**self.settings)

    def typed_texts(self) -> CommonTexts:
        return self.study.paradigm.Texts(**self.texts)

    def typed_survey(self) -> list[SurveyQuestion]:
        return read_survey(self.survey)

    def placeholders(self, condition: str | None = None) -> Placeholders:
        return self.study.paradigm.all_placeholders(
            self.typed_settings(),
            condition or self.conditions[0],
            len(self.survey),
            is_retest=self.study.follows_id is not None,
        )

    @property
    def minutes(self) -> int:
        """Estimates how long one person takes."""
        return int(self.placeholders()["minutes"])

    @property
    def cache_key(self) -> tuple[int, datetime]:
        """The key includes the time because SQLite can give a deleted row's id to a new one."""
        return self.pk, self.saved_at

    @cached(LRUCache(500), lambda self, condition=None: (self.cache_key, condition), Lock())
    def html_texts(self, condition: str | None = None) -> Mapping[str, str]:
        return markup.render(self.typed_texts(), self.placeholders(condition))
