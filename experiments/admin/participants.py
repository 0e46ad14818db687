"""The lists of participants, trials and events. Each shows only live runs by default."""

import re
from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.db.models import Count, Max, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from core.access import RecordAdmin, Role, has_role, visible_to
from experiments.models import Event, Participation, Study, Trial
from experiments.monitoring import participant_search, quality
from experiments.paradigms import all_event_kinds, all_trial_kinds
from experiments.studies import stages

# These fields identify a person, or would let someone else claim their pay.
EDITOR_ONLY_FIELDS = ("identity", "payments", "completion", "claim_code")
MAX_PAGE_NUMBER = 10**6


def _path_to_participation(rows: QuerySet[Any]) -> str:
    return "" if rows.model is Participation else "participation__"


class StudyFilter(admin.SimpleListFilter):
    title = parameter_name = "study"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(visible_to(request.user, Study.objects.all()).values_list("slug", "slug"))

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        people = Participation.objects.filter(study__slug=self.value())
        found = people.aggregate(its_study=Max("study"), last=Max("pk", default=0))
        # Without these ids, the database may read every newer study's rows to find the first page.
        path = _path_to_participation(queryset)
        return queryset.filter(
            **{f"{path}study": found["its_study"], f"{path}pk__lte": found["last"]}
        )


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


class KindFilter(admin.SimpleListFilter):
    """Django's own filter would read every row to find the kinds."""

    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        kinds = all_trial_kinds() if model_admin.model is Trial else all_event_kinds()
        return [(kind, kind.replace("_", " ")) for kind in kinds]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(kind=self.value()) if self.value() else queryset


@admin.register(Participation)
class ParticipationAdmin(RecordAdmin[Participation]):
    change_form_template = "admin/experiments/participant.html"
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
    # This only makes Django show its search box. `get_search_results` does the searching.
    search_fields = ["completion_code"]
    search_help_text = "Type a number such as P0012, a completion or claim code, a ticket or an id."
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    readonly_fields = [
        "study",
        "mode",
        "design",
        "condition",
        "stage_and_arm",
        "state",
        "records",
        "flagged_for",
        "consent_fingerprint",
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

    def get_fields(self, request: HttpRequest, obj: Participation | None = None) -> Any:
        is_editor = obj and has_role(request.user, obj, Role.EDITOR)
        shown = [n for n in self.readonly_fields if is_editor or n not in EDITOR_ONLY_FIELDS]
        if not (obj and obj.stage_id):
            shown.remove("stage_and_arm")
        return [*shown, "exclusion_reason"]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Participation], search_term: str
    ) -> tuple[QuerySet[Participation], bool]:
        if number := re.fullmatch(r"[Pp]([0-9]{1,6})", search_term.strip()):
            return queryset.filter(number=number[1]), False
        if not search_term:
            return queryset, False
        # Viewers cannot search by id, which would tell them whether a known person took part.
        editable = visible_to(request.user, queryset, Role.EDITOR)
        return participant_search.find(editable, search_term), False

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django would filter by any column, and so give away a token letter by letter.
        return lookup in ("study", "mode", "status")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context["is_owner"] = has_role(request.user, context["original"], Role.OWNER)
        return super().render_change_form(request, context, *args, **kwargs)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Participation]:
        trials = Trial.objects.filter(participation=OuterRef("pk")).values("participation")
        count = Subquery(trials.annotate(count=Count("pk")).values("count"))
        edited = visible_to(request.user, Study.objects.all(), Role.EDITOR).values("pk")
        rows = super().get_queryset(request)
        return rows.annotate(trial_count=count, shows_code=Q(study__in=edited))

    def save_model(self, request: HttpRequest, obj: Participation, form: Any, change: bool) -> None:
        if form.has_changed():
            reason, username = obj.exclusion_reason, request.user.get_username()
            quality.decide(obj, username, reason=reason, is_blind=False)

    @admin.display(ordering="number")
    def participant(self, participation: Participation) -> str:
        return str(participation)

    @admin.display(description="Status", ordering="status")
    def state(self, participation: Participation) -> str:
        return participation.current_status.replace("_", " ").capitalize()

    @admin.display(description="Stage")
    def stage_and_arm(self, participation: Participation) -> str:
        assert participation.stage
        title = stages.title(participation.stage.number, participation.design)
        is_confirming = participation.stage.decision.is_confirmation
        return f"{title}, in the {participation.arm}'s arm" if is_confirming else title

    @admin.display(description="Trials")
    def trials_answered(self, participation: Any) -> int:
        return participation.trial_count or 0

    @admin.display(description="Completion code")
    def completion(self, participation: Any) -> str | None:
        is_shown = participation.has_finished and participation.shows_code
        return participation.completion_code if is_shown else None

    @admin.display(description="Fingerprint of their consent page")
    def consent_fingerprint(self, participation: Participation) -> str | None:
        return participation.consent_id

    @admin.display
    def flagged_for(self, participation: Participation) -> str | None:
        return " ".join(flag.reason for flag in participation.flags.all()) or None

    @admin.display
    def payments(self, participation: Participation) -> str | None:
        if not (claim := getattr(participation, "claim", None)):
            return None
        url = reverse("admin:experiments_claim", args=[claim.study_id, claim.pk])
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
            participation.plan.most_trials,
            reverse("admin:experiments_event_changelist"),
        )


class UncountedChangeList(ChangeList):
    """Reads one row more than a page, to see if another page follows. There may be millions."""

    def get_results(self, request: HttpRequest) -> None:
        if not 1 <= self.page_num <= MAX_PAGE_NUMBER:
            raise IncorrectLookupParameters
        start = (self.page_num - 1) * self.list_per_page
        rows = list(self.queryset[start : start + self.list_per_page + 1])
        self.result_list, self.has_next = rows[: self.list_per_page], len(rows) > self.list_per_page
        self.result_count, self.full_result_count = len(self.result_list), None
        self.multi_page = self.has_next or self.page_num > 1
        self.can_show_all = self.show_full_result_count = self.show_admin_actions = False


class ReadOnlyRecordAdmin(RecordAdmin[Any]):
    change_list_template = "admin/experiments/records.html"
    list_filter = [StudyFilter, ModeFilter, KindFilter]
    list_per_page = 200
    show_facets = admin.ShowFacets.NEVER

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return UncountedChangeList

    def get_sortable_by(self, request: HttpRequest) -> Any:
        """Sorting a whole study's rows would take seconds, so only one person's can be sorted."""
        return super().get_sortable_by(request) if "participation" in request.GET else ()


@admin.register(Trial)
class TrialAdmin(ReadOnlyRecordAdmin):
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
class EventAdmin(ReadOnlyRecordAdmin):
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
