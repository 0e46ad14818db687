"""Arranges the lists that a user may open into the menu beside every page of the admin."""

from typing import Any, NamedTuple

from django import template
from django.urls import reverse

register = template.Library()

# The lists of these models stand under no heading. Others go under their app's.
MAIN_MODELS = ("Study", "StimulusSet")
HEADINGS = {"analysis": "Analysis", "stimuli": "Analysis", "experiments": "Records"}
SITE = "Site"


class Entry(NamedTuple):
    title: str
    url: str
    is_current: bool


@register.simple_tag(takes_context=True)
def site_menu(context: Any) -> dict[str, list[Entry]]:
    path, home = context["request"].path, reverse("admin:index")
    if "navigation" in context:
        # A study's analysis is one of its tabs, though its address is under another list.
        path = reverse("admin:experiments_study_changelist")
    menu = {"": [Entry("Home", home, path == home)]}
    menu |= {heading: [] for heading in [*HEADINGS.values(), SITE]}
    for app in context.get("available_apps", []):
        for model in app["models"]:
            is_main = model["object_name"] in MAIN_MODELS
            heading = "" if is_main else HEADINGS.get(app["app_label"], SITE)
            if url := model["admin_url"]:
                menu[heading].append(Entry(model["name"], url, path.startswith(url)))
    menu[SITE].append(Entry("Storage", storage := reverse("storage"), path == storage))
    return {heading: entries for heading, entries in menu.items() if entries}
