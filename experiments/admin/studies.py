from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, ManyToManyField, OuterRef, QuerySet, Subquery
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path

from core.access import OwnedAdmin
from experiments.models import Listing, Participation, Station, Study, Ticket
from experiments.models.usable import USABLE
from experiments.studies import design_changes, designs, study_templates

from . import study_files, study_form, urls
from .design import announce_version, describe, first_problem
from .pages import study_context

LIVE = Participation.Mode.LIVE
PLACE_FIELDS = ["reservation_minutes", "longest_break_minutes", "has_plain_link"]
DELAY_FIELDS = ["min_delay_hours", "max_delay_hours"]


@admin.register(Study)
class StudyAdmin(OwnedAdmin[Study]):
    list_display_links = ["title", "slug"]
    list_display = ["title", "slug", "state", "finished", "owner", "created_at"]
    list_filter = ["state"]
    list_select_related = ["owner"]
    search_fields = ["slug", "title"]
    ordering = ["-pk"]
    actions = None
    form = study_form.StudyForm
    formfield_overrides = {ManyToManyField: {"widget": CheckboxSelectMultiple}}
    add_form_template = "admin/experiments/new_study.html"
    change_form_template = "admin/experiments/study.html"
    change_list_template = "admin/experiments/studies.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Study]:
        studies = super().get_queryset(request).select_related("follows")
        if getattr(request.resolver_match, "url_name", "") != "experiments_study_changelist":
            return studies
        usable = Participation.objects.filter(USABLE, mode=LIVE, study=OuterRef("pk"))
        count = Subquery(usable.values("study").annotate(count=Count("pk")).values("count"))
        return studies.annotate(finished=count)

    @admin.display(description="Usable finishers", ordering="finished")
    def finished(self, study: Any) -> int:
        return study.finished or 0

    def get_urls(self) -> list[URLPattern]:
        upload = self.admin_site.admin_view(study_files.upload)
        pages = [page.url(self) for page in urls.PAGES]
        return [path("import/", upload, name="experiments_import"), *pages, *super().get_urls()]

    def get_form(
        self, request: HttpRequest, obj: Study | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form = study_form.for_study(obj) if obj else study_form.StudyForm
        return super().get_form(request, obj, change, form=form, **kwargs)

    def get_fieldsets(self, request: HttpRequest, obj: Study | None = None) -> Any:
        if obj is None:
            # The page draws the first of these as cards.
            groups = ["paradigm_name"], ["title", "slug", "stimulus_set"]
            return [(None, {"fields": names}) for names in groups]
        if not self.has_change_permission(request, obj):
            return [(None, {"fields": _own_fields(obj)})]
        first, places = ["stimulus_set", *_main_fields(obj)], [*PLACE_FIELDS, "sister_studies"]
        if obj.follows_id:
            first, places = _main_fields(obj), PLACE_FIELDS
        return study_form.fieldsets(obj, ["title", *first, "edited_version"], places)

    def get_prepopulated_fields(self, request: HttpRequest, obj: Study | None = None) -> Any:
        return {} if obj else {"slug": ["title"]}

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=_own_fields(obj))
            for notes in filter(None, form.table_notes.values()):
                messages.warning(request, " ".join(notes))
        else:
            obj.owner_id = request.user.pk
            obj.save()
            if form.note:
                messages.warning(request, form.note)
        stimulus_set, settings, texts = form.design
        design = designs.save(obj, stimulus_set, settings, texts, None, request.user.get_username())
        if change and design.version != form.initial["edited_version"]:
            announce_version(request, design)

    def response_add(self, request: HttpRequest, obj: Study, *_: Any) -> HttpResponse:
        messages.success(request, study_files.DRAFT_CREATED)
        return redirect("admin:experiments_study_change", obj.pk)

    def response_change(self, request: HttpRequest, obj: Study) -> HttpResponse:
        messages.success(request, "Saved.")
        return redirect(request.path)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Previews and simulated runs are deleted with a study. Real data prevent its deletion."""
        [study] = objs
        reasons = {
            "Its participants": study.live.exists(),
            "Its payments": study.claims.exists(),
            "Its listings": Listing.objects.filter(recruitment__study=study).exists(),
            "Its follow-up": study.second_part,
        }
        deleted = {
            "Previews and simulated runs": study.participations.count(),
            "Recruitments": study.recruitments.count(),
            "Tickets, printed or not": Ticket.objects.filter(recruitment__study=study).count(),
            "Stations": Station.objects.filter(recruitment__study=study).count(),
        }
        listed = [f"{study}, with its design and its audit log. This cannot be undone."]
        counts = {name: count for name, count in deleted.items() if count}
        return listed, counts, set(), [name for name, applies in reasons.items() if applies]

    def delete_model(self, request: HttpRequest, obj: Study) -> None:
        obj.participations.exclude(mode=LIVE).delete()
        obj.delete()

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context |= {"show_save_and_add_another": False, "show_save_and_continue": False}
        if study := context["original"]:
            design = study.current_design()
            context |= study_context(request, study) | {
                "title": study.title,
                "subtitle": None,
                "design": design,
                **describe(
                    # A refused form has left what was typed in the study that it was given.
                    Study.objects.get(pk=study.pk),
                    *(design.stimulus_set, design.typed_settings()),
                    *(design.conditions, design.stage_sizes),
                ),
                "all_settings": design_changes.settings_in_words(design),
                "tables": design_changes.tables(design),
            }
            # The saved design's estimate would mislead beside a form that was refused.
            if (form := context["adminform"].form).errors:
                context["problem"] = first_problem(form)
        else:
            context |= {"title": "New study", "templates": study_templates.by_name()}
        return super().render_change_form(request, context, *args, **kwargs)


def _own_fields(study: Study) -> list[str]:
    return ["title", *_main_fields(study), *PLACE_FIELDS]


def _main_fields(study: Study) -> list[str]:
    if study.follows_id:
        return DELAY_FIELDS
    return [] if study.current_design().stage_sizes else ["places_per_condition"]
