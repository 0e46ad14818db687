import tempfile
from collections import Counter
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, ManyToManyField, Q, QuerySet
from django.forms import CheckboxSelectMultiple
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from experiments import arrivals, designs, places, preparing
from experiments.export import dataset
from experiments.models import Participation, Study
from experiments.payments import waking
from jobs.admin import refresh_while
from jobs.ownership import OwnedAdmin
from stimuli.files import images

from . import forms, paying, recruiting
from .pages import site_url

Mode, State = Participation.Mode, Study.State
PLACES = ["places_per_condition", "reservation_minutes", "longest_break_minutes", "has_plain_link"]
NOT_READY = "Nobody can take this study until its material has been prepared."
STATE_MESSAGES: dict[str, str] = {
    State.OPEN: "The study is open.",
    State.PAUSED: "The study is paused. Anyone who has begun can finish.",
    State.CLOSED: "The study is closed. Anyone who has begun can finish.",
}


@admin.register(Study)
class StudyAdmin(OwnedAdmin[Study]):
    list_display = ["slug", "title", "state", "finished", "owner", "created_at"]
    list_filter = ["state"]
    list_select_related = ["owner"]
    search_fields = ["slug", "title"]
    form = forms.StudyForm
    formfield_overrides = {ManyToManyField: {"widget": CheckboxSelectMultiple}}
    change_form_template = "admin/experiments/study.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Study]:
        usable = Q(
            participations__mode=Mode.LIVE,
            participations__status=Participation.Status.FINISHED,
            participations__exclusion_reason="",
            participations__left_recruiter=False,
        )
        return (
            super().get_queryset(request).annotate(finished=Count("participations", filter=usable))
        )

    @admin.display(description="Usable finishers", ordering="finished")
    def finished(self, study: Any) -> int:
        return int(study.finished)

    def get_urls(self) -> list[URLPattern]:
        views = {
            "state": require_POST(self.set_state),
            "preview": self.preview,
            "export": self.export,
            "galleries": self.galleries,
        }
        picture = self.admin_site.admin_view(self.picture, cacheable=True)
        return (
            [path("<int:pk>/picture/<slug:sha256>/", picture, name="experiments_picture")]
            + [
                path(
                    f"<int:pk>/{name}/",
                    self.admin_site.admin_view(view),
                    name=f"experiments_{name}",
                )
                for name, view in views.items()
            ]
            + [page.url(self) for page in (*recruiting.PAGES, *paying.PAGES)]
            + super().get_urls()
        )

    def get_form(
        self, request: HttpRequest, obj: Study | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form = forms.for_paradigm(obj.paradigm) if obj else forms.StudyForm
        return super().get_form(request, obj, change, form=form, **kwargs)

    def get_fieldsets(self, request: HttpRequest, obj: Study | None = None) -> Any:
        if obj is None:
            return [(None, {"fields": ["title", "slug", "paradigm_name", "stimulus_set"]})]
        if not self.has_change_permission(request, obj):
            return [(None, {"fields": ["title", *PLACES]})]
        return [
            (None, {"fields": ["title", "stimulus_set", "edited_version"]}),
            ("Places", {"fields": [*PLACES, "sister_studies"], "classes": ["collapse"]}),
            *forms.design_fieldsets(obj.paradigm),
        ]

    def get_prepopulated_fields(self, request: HttpRequest, obj: Study | None = None) -> Any:
        return {} if obj else {"slug": ["title"]}

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["title", *PLACES])
        else:
            obj.owner_id = request.user.pk
            obj.save()
            if form.note:
                messages.warning(request, form.note)
        design = designs.save(obj, *form.design)
        if change and design.version != form.initial["edited_version"]:
            note = "Anyone who has begun keeps the version they began with."
            messages.info(request, f"New participants get {design} of the design. {note}")

    def response_add(self, request: HttpRequest, obj: Study, *_: Any) -> HttpResponse:
        messages.success(
            request, "The study is a draft. Check its texts, preview it, then open it."
        )
        return redirect("admin:experiments_study_change", obj.pk)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if study := context["original"]:
            context |= _overview(study, site_url(request))
        return super().render_change_form(request, context, *args, **kwargs)

    def set_state(self, request: HttpRequest, pk: int) -> HttpResponse:
        study, state = self.get_or_404(request, pk, to_change=True), request.POST.get("state", "")
        if state not in STATE_MESSAGES:
            return HttpResponseBadRequest("A study can be set to open, paused or closed.")
        if state == State.OPEN and not study.current_design().is_ready:
            messages.error(request, NOT_READY)
            return redirect("admin:experiments_study_change", pk)
        study.state = state
        study.save(update_fields=["state"])
        waking.wake_listings(study)
        self.log_change(request, study, STATE_MESSAGES[state])
        messages.success(request, STATE_MESSAGES[state])
        return redirect("admin:experiments_study_change", pk)

    def preview(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self.get_or_404(request, pk)
        if not study.current_design().is_ready:
            messages.error(request, NOT_READY)
            return redirect("admin:experiments_study_change", pk)
        return redirect(f"{study.link}?key={arrivals.sign_key(study, Mode.PREVIEW)}")

    def galleries(self, request: HttpRequest, pk: int) -> HttpResponse:
        """What the design's preparation chose or, until then, how far it has got."""
        study = self.get_or_404(request, pk)
        design, preparer = study.current_design(), study.paradigm.preparer
        if preparer is None:
            raise Http404
        context = {**self.admin_site.each_context(request), "title": preparer.title}
        context |= {"study": study, "design": design, "job": design.unfinished_job}
        if design.is_ready:
            material = preparing.material_of_design(design)
            context["galleries"] = preparer.galleries(design.typed_settings(), material)
        response = render(request, "admin/experiments/galleries.html", context)
        return refresh_while(bool(context["job"] and context["job"].is_unfinished), response)

    def picture(self, request: HttpRequest, pk: int, sha256: str) -> HttpResponse:
        design = self.get_or_404(request, pk).current_design()
        # Beyond the set's own images, only those that its preparation names.
        if not (
            design.stimulus_set.stimuli.filter(sha256=sha256).exists()
            or (
                len(sha256) == 64
                and design.preparation
                and sha256 in str(design.preparation.content)
            )
        ):
            raise Http404
        headers = {"Cache-Control": "private, max-age=86400"}
        return HttpResponse(images.read(sha256), "image/webp", headers=headers)

    def export(self, request: HttpRequest, pk: int) -> FileResponse:
        study = self.get_or_404(request, pk)
        also = [
            mode
            for mode in (Mode.PREVIEW, Mode.SIMULATED)
            if mode in request.GET.getlist("include")
        ]
        # The response closes it.
        archive = tempfile.TemporaryFile()  # noqa: SIM115
        dataset.write_zip(study, archive, also)
        archive.seek(0)
        name = "-with-".join([study.slug, *also])
        return FileResponse(archive, as_attachment=True, filename=f"{name}.zip")


def _overview(study: Study, site: str) -> dict[str, Any]:
    design, conditions = study.current_design(), places.by_condition(study)
    modes = dict(study.participations.values_list("mode").annotate(Count("pk")))
    links = {"Plain link": study.link} if study.has_plain_link else {}
    links |= {
        f"Recruitment “{each}”": each.link_for_recruiter
        for each in study.recruitments.all()
        if not each.kind.uses_tickets
    }
    total: Counter[str] = Counter()
    for counts in conditions.values():
        total.update(counts)
    return {
        "title": study.title,
        "subtitle": None,
        "design": design,
        "minutes": design.facts()["minutes"],
        "filled": sum(
            min(conditions[name]["finished"], study.places_per_condition)
            for name in design.conditions
        ),
        "target": study.places_per_condition * len(design.conditions),
        "links": [(name, site + link) for name, link in links.items()],
        "conditions": list(conditions.items()),
        "total": total,
        "other_modes": [(mode, count) for mode, count in modes.items() if mode != Mode.LIVE],
    }
