"""Sorts a study's pages into tabs beneath its five milestones."""

from typing import NamedTuple

from django.urls import reverse

from experiments.models import Study
from experiments.monitoring.milestones import Milestone, Progress


class Tab(NamedTuple):
    title: str
    url: str
    is_current: bool


class Section(NamedTuple):
    milestone: Milestone
    tabs: list[Tab]

    @property
    def is_current(self) -> bool:
        return any(tab.is_current for tab in self.tabs)


def sections(progress: Progress, path: str, may_edit: bool) -> list[Section]:
    """A tab is current on its own page, on the pages below that, and on its other routes."""
    study: Study = progress.study
    paradigm, is_first = study.paradigm, study.follows_id is None
    root = study.admin_url("study_change").removesuffix("change/")

    def tab(title: str, page: str, *routes: str) -> Tab:
        url = study.admin_url(page)
        return Tab(title, url, path.startswith((url, *(root + route for route in routes))))

    tabs = {
        "Design": [
            tab("Settings", "study_change", "copy/"),
            tab("Survey", "survey"),
            tab("Follow-up", "follow_up"),
            tab("Versions", "versions"),
            tab("Team", "team"),
        ],
        "Try": [tab("Preview", "previews")],
        "Recruit": [tab("Launch", "launch")],
        "Monitor": [tab("Progress", "monitor", "participants/"), tab("Quality", "review")],
        "Results": [tab("Data", "data", "unlink/"), tab("Audit log", "audit")],
    }
    if paradigm.preparer and is_first:
        tabs["Try"].append(tab(paradigm.preparer.title, "galleries"))
    if may_edit:
        recruiting = tab("Pay and recruitments", "recruiting", "pay/", "add-recruitment/")
        tabs["Recruit"].insert(0, recruiting)
        tabs["Monitor"].append(tab("Payments", "payments"))
    if paradigm.results_page and is_first:
        url = reverse(paradigm.results_page, args=[study.pk])
        tabs["Results"].insert(1, Tab("Analysis", url, path.startswith(url)))
    return [Section(each, tabs[each.title]) for each in progress.milestones]
