import hashlib
from datetime import timedelta
from functools import cached_property
from itertools import takewhile

from django.db import connection, models
from django.utils import timezone

from experiments.paradigms.common.phases import Phase
from experiments.paradigms.common.plans import Extension, Plan

from .recruitments import Recruitment
from .stages import Stage
from .studies import Design, Study


class ConsentText(models.Model):
    """Keeps a consent page as someone saw it, with its placeholders filled."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    html = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.sha256

    @classmethod
    def for_design(cls, design: Design) -> "ConsentText":
        html = design.html_texts()["consent"]
        sha256 = hashlib.sha256(html.encode()).hexdigest()
        return cls.objects.get_or_create(sha256=sha256, defaults={"html": html})[0]


class Participation(models.Model):
    class Mode(models.TextChoices):
        LIVE = "live"
        PREVIEW = "preview"
        SIMULATED = "simulated"

    class Status(models.TextChoices):
        IN_PROGRESS = "in_progress"
        FINISHED = "finished"
        INCOMPLETE = "incomplete"
        SCREENED_OUT = "screened_out"
        TIMED_OUT = "timed_out"
        WITHDRAWN = "withdrawn"
        # A researcher erased the run. Someone who deletes their own answers is withdrawn.
        ERASED = "erased"

    study = models.ForeignKey(Study, models.PROTECT, related_name="participations")
    design = models.ForeignKey(Design, models.PROTECT, related_name="participations")
    recruitment = models.ForeignKey(Recruitment, models.PROTECT, null=True, blank=True)
    mode = models.CharField(max_length=10, choices=Mode)
    number = models.PositiveIntegerField()
    condition = models.TextField()
    # In a staged study they took a place in one arm of a stage, and finished with this score.
    stage = models.ForeignKey(Stage, models.RESTRICT, null=True, related_name="participations")
    arm = models.TextField(blank=True)
    stage_score = models.FloatField(null=True)
    seed = models.BigIntegerField()
    consent = models.ForeignKey(ConsentText, models.PROTECT, null=True, related_name="+")
    first_part = models.OneToOneField("self", models.PROTECT, null=True, related_name="follow_up")
    # They came to this follow-up with more than a recruiter's id to show that part one is theirs.
    may_erase_first_part = models.BooleanField(default=False)
    # Someone in a yoked condition was given the trials of this earlier finisher.
    donor = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")

    # Their plan began with undecided trials, so each of their answers costs the server more.
    is_tutored = models.BooleanField(db_default=False, default=False)

    token = models.CharField(max_length=64, unique=True)
    # The hash finds an anonymous participant again, even if their enrolment's reply was lost.
    browser_hash = models.CharField(max_length=64, unique=True, null=True)  # noqa: DJ001
    window = models.CharField(max_length=64, blank=True)
    device = models.JSONField(default=dict)

    status = models.CharField(max_length=15, choices=Status, default=Status.IN_PROGRESS)
    completion_code = models.CharField(max_length=16, help_text="Shown only once all is saved.")
    claim_code = models.CharField(
        max_length=16, help_text="Shown when something went wrong. It is no proof of finishing."
    )
    exclusion_reason = models.CharField(
        max_length=200,
        blank=True,
        help_text="Giving one excludes this person and reopens their place. Their data stays.",
    )
    # A researcher has seen their flags, and let them stay.
    is_kept = models.BooleanField(default=False)
    # Their submission was returned, timed out or rejected, so their place is free.
    left_recruiter = models.BooleanField(default=False)
    started_at = models.DateTimeField("started", default=timezone.now)
    active_at = models.DateTimeField("last progress", default=timezone.now)
    reserved_until = models.DateTimeField()
    finished_at = models.DateTimeField("finished", null=True, blank=True)
    erased_at = models.DateTimeField("answers deleted", null=True)
    # This outlasts an erasure, because a finisher is still owed their pay.
    had_finished = models.BooleanField(default=False)

    # These summarise their records, so that the monitor need not read every trial.
    phase = models.CharField(max_length=30, blank=True)
    phase_number = models.PositiveSmallIntegerField(default=0)
    timed_trials = models.PositiveIntegerField(default=0)
    mistimed_trials = models.PositiveIntegerField(default=0)
    test_accuracy = models.FloatField(null=True)

    class Meta:
        verbose_name = "participant"
        constraints = [
            models.UniqueConstraint(fields=["study", "mode", "number"], name="one_per_number")
        ]

    def __str__(self) -> str:
        return f"{'P' if self.mode == self.Mode.LIVE else self.mode + '-'}{self.number:04}"

    @property
    def source_name(self) -> str:
        """Returns the value of the `source` column in a results table."""
        return "human" if self.mode == self.Mode.LIVE else self.mode

    @cached_property
    def plan(self) -> Plan:
        return PlanExtension.add_to(Plan.model_validate_json(self.stored_plan.json), self.pk)

    def refresh_plan(self) -> Plan:
        """Adds the trials decided since the plan was read, so it covers any record read so far."""
        self.plan = PlanExtension.add_to(self.plan, self.pk)
        return self.plan

    @property
    def skipped_phases(self) -> list[Phase]:
        """Only a preview can skip phases, by starting at a later one."""
        phases = self.study.paradigm.phases(self.plan) if self.plan.first_phase else []
        return list(takewhile(lambda phase: phase.name != self.plan.first_phase, phases))

    @property
    def skipped_trials(self) -> list[int]:
        return [index for phase in self.skipped_phases for index in phase.trial_indices]

    @property
    def second_part(self) -> "Participation | None":
        return getattr(self, "follow_up", None)

    @property
    def has_finished(self) -> bool:
        return self.status == self.Status.FINISHED or self.had_finished

    @property
    def can_carry_on(self) -> bool:
        """A run can be carried on while it is under way and its longest break has not passed."""
        longest_break = timedelta(minutes=self.study.longest_break_minutes)
        is_late = timezone.now() - self.active_at > longest_break
        return self.status == self.Status.IN_PROGRESS and not is_late

    @property
    def current_status(self) -> str:
        """Returns `status`, or `abandoned` for someone whose reservation has run out."""
        lapsed = self.status == self.Status.IN_PROGRESS and self.reserved_until <= timezone.now()
        return "abandoned" if lapsed else self.status

    def lock(self) -> None:
        """Locks the row until the transaction ends, and reloads its latest values."""
        locked = Participation.objects.select_for_update(no_key=True)
        fields = ["status", "window", "active_at", "reserved_until", "finished_at"]
        fields += ["erased_at", "had_finished", "exclusion_reason", "is_kept"]
        fields += ["phase", "phase_number", "timed_trials", "mistimed_trials"]
        self.refresh_from_db(fields=fields, from_queryset=locked)


class Flag(models.Model):
    """A flag says that a finisher broke a quality rule. A researcher decides what follows."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="flags")
    rule = models.CharField(max_length=20)
    reason = models.TextField()

    class Meta:
        default_permissions = ()
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["participation", "rule"], name="one_flag_per_rule")
        ]

    def __str__(self) -> str:
        rules = self.participation.study.paradigm.quality_rules
        return next(rule.title for rule in rules if rule.name == self.rule)


class StoredPlan(models.Model):
    """A plan has its own table because a participation's row is rewritten at every trial."""

    participation = models.OneToOneField(
        Participation, models.CASCADE, primary_key=True, related_name="stored_plan"
    )
    # It is text because PostgreSQL's JSON type would reorder the keys, and so the buttons.
    json = models.TextField()

    def __str__(self) -> str:
        return f"Plan of {self.participation}"


class PlanExtension(models.Model):
    """Holds the trials that were decided on an answer, and is committed with that answer.

    They could be worked out again, but then an upgrade might change what someone was shown.
    """

    participation = models.ForeignKey(
        Participation, models.CASCADE, related_name="extensions", db_index=False
    )
    first_index = models.PositiveIntegerField()
    json = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["participation", "first_index"], name="one_per_answer")
        ]

    def __str__(self) -> str:
        return f"Plan of {self.participation}, from trial {self.first_index}"

    @classmethod
    def add_to(cls, plan: Plan, participation_id: int) -> Plan:
        """Reads only the extensions that the plan lacks, and leaves the given plan as it is."""
        if not plan.undecided:
            return plan
        # This runs twice for each adaptive trial, and the ORM would take longer than the query.
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT json FROM {cls._meta.db_table} "
                "WHERE participation_id = %s AND first_index >= %s ORDER BY first_index",
                [participation_id, len(plan.trials)],
            )
            return plan.extended(*(Extension.model_validate_json(t) for (t,) in cursor.fetchall()))


class RecruiterIdentity(models.Model):
    """Holds a participant's ids at their recruiter, which are never exported with the data."""

    participation = models.OneToOneField(Participation, models.CASCADE, related_name="identity")
    study = models.ForeignKey(Study, models.PROTECT, related_name="+")
    person_id = models.CharField(max_length=64, blank=True)
    # The hash is keyed, so that it can outlive the id and still stop a second participation.
    person_hash = models.CharField(max_length=64)
    submission_id = models.CharField(max_length=64, blank=True)
    is_sandbox = models.BooleanField(default=False)
    # Only the browser in which they enrolled is given the run's own token.
    browser_hash = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "person_hash"], name="one_go_per_person")
        ]

    def __str__(self) -> str:
        return self.person_id


class Resumption(models.Model):
    """Records that another browser took up a run by id alone. Its token can delete nothing."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="resumptions")
    browser_hash = models.CharField(max_length=64)
    token = models.CharField(max_length=64, unique=True)
    # The run was last worked on here, so this browser may see how it ended.
    is_current = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["participation", "browser_hash"], name="one_resumption_per_browser"
            )
        ]

    def __str__(self) -> str:
        return f"Resumption of {self.participation}"
