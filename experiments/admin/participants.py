"""Participants and their records. Lists show live participants unless asked for the others."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from experiments.models import Event, Participation, Study, Trial
from jobs.ownership import RecordAdmin, visible_to


def _path_to_participation(rows: QuerySet[Any]) -> str:
    return "" if rows.model is Participation else "participation__"


class StudyFilter(admin.SimpleListFilter):
    title = parameter_name = "study"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(visible_to(request.user, Study.objects.all()).values_list("slug", "slug"))

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        lookup = f"{_path_to_participation(queryset)}study__slug"
        return queryset.filter(**{lookup: self.value()}) if self.value() else queryset


class ModeFilter(admin.SimpleListFilter):
    title = parameter_name = "mode"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(Participation.Mode.choices)

    def value(self) -> str:
        return super().value() or Participation.Mode.LIVE

    def choices(self, changelist: Any) -> Iterator[Any]:
        _all, *modes = super().choices(changelist)
        return iter(modes)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{f"{_path_to_participation(queryset)}mode": self.value()})


class StatusFilter(admin.SimpleListFilter):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        names = [*Participation.Status.values, "abandoned"]
        return [(name, name.replace("_", " ").capitalize()) for name in names]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        lapsed = Q(status=Participation.Status.IN_PROGRESS, reserved_until__lte=timezone.now())
        if self.value() == "abandoned":
            return queryset.filter(lapsed)
        return queryset.filter(~lapsed, status=self.value()) if self.value() else queryset


@admin.register(Participation)
class ParticipationAdmin(RecordAdmin[Participation]):
    list_display = [
        "participant",
        "study",
        "condition",
        "state",
        "trials_answered",
        "exclusion_reason",
        "completion",
        "started_at",
    ]
    list_filter = [StudyFilter, ModeFilter, StatusFilter]
    list_select_related = ["study"]
    search_fields = ["=completion_code", "=claim_code", "=identity__person_id"]
    search_help_text = "A completion code, a claim code or a recruiter's id for the person."
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    readonly_fields = [
        "study",
        "mode",
        "design",
        "condition",
        "state",
        "records",
        "recruitment",
        "identity",
        "payments",
        "completion",
        "claim_code",
        "started_at",
        "active_at",
        "finished_at",
        "browser",
    ]
    fields = [*readonly_fields, "exclusion_reason"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Participation]:
        trials = Trial.objects.filter(participation=OuterRef("pk")).values("participation")
        count = Subquery(trials.annotate(count=Count("pk")).values("count"))
        return super().get_queryset(request).annotate(trial_count=count)

    def save_model(self, request: HttpRequest, obj: Participation, form: Any, change: bool) -> None:
        # The participant may be changing the other columns at this moment.
        obj.save(update_fields=["exclusion_reason"])

    @admin.display(ordering="number")
    def participant(self, participation: Participation) -> str:
        return str(participation)

    @admin.display(description="Status", ordering="status")
    def state(self, participation: Participation) -> str:
        return participation.current_status.replace("_", " ").capitalize()

    @admin.display(description="Trials", ordering="trial_count")
    def trials_answered(self, participation: Any) -> int:
        return participation.trial_count or 0

    @admin.display(description="Completion code")
    def completion(self, participation: Participation) -> str | None:
        is_finished = participation.status == Participation.Status.FINISHED
        return participation.completion_code if is_finished else None

    @admin.display
    def payments(self, participation: Participation) -> str | None:
        if not (claim := getattr(participation, "claim", None)):
            return None
        url = reverse("admin:experiments_account", args=[claim.study_id, claim.pk])
        return format_html('<a href="{}">What they are owed and have been paid</a>', url)

    @admin.display
    def browser(self, participation: Participation) -> str:
        names = ("browser", "browser_version", "os")
        return " ".join(participation.device.get(name, "") for name in names)

    @admin.display
    def records(self, participation: Participation) -> str:
        return format_html(
            '<a href="{1}{0}">{2} of {3} trials</a> (practice included) · '
            '<a href="{4}{0}">Events</a>',
            f"?mode={participation.mode}&participation={participation.pk}",
            reverse("admin:experiments_trial_changelist"),
            self.trials_answered(participation),
            len(participation.plan.trials),
            reverse("admin:experiments_event_changelist"),
        )


class PageRecordAdmin(RecordAdmin[Any]):
    list_filter = [StudyFilter, ModeFilter, "kind"]
    list_per_page = 200
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Trial)
class TrialAdmin(PageRecordAdmin):
    list_display = [
        "participation",
        "participation__study",
        "index",
        "task",
        "kind",
        "stimulus",
        "response",
        "correct",
        "rt_ms",
        "measured_ms",
        "frames",
        "flagged",
    ]
    list_select_related = ["participation__study", "stimulus"]
    ordering = ["-participation", "index"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).with_interruptions()  # type: ignore[attr-defined]

    @admin.display
    def flagged(self, trial: Trial) -> str:
        return ", ".join(trial.flags).replace("_", " ")


@admin.register(Event)
class EventAdmin(PageRecordAdmin):
    list_display = [
        "participation",
        "participation__study",
        "occurred_at",
        "kind",
        "step",
        "trial_index",
        "duration_ms",
        "response",
    ]
    list_select_related = ["participation__study"]
    ordering = ["-participation", "pk"]
