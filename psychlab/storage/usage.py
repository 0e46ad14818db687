"""Adds up a survey by kind of file and by what holds the files, for the page and the command."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.models import Model
from django.template.defaultfilters import filesizeformat, pluralize
from pydantic import BaseModel

from core.access import visible_to
from psychlab.models import StorageMeasurement

from . import references, survey
from .survey import Survey, Use
from .sweep import Outcome

KINDS = {
    "images": "Images",
    "arrays": "Features and results",
    "weights": "Networks' weights",
    "uploads": "Uploads to be imported",
    "reports": "Reports",
    "tables": "Reports",
}
HEADINGS = {
    Use.NEEDED: "In use",
    Use.CACHED: "Cached",
    Use.RECENT: "Unused, but too new",
    Use.UNUSED: "Can be freed",
}


class Holding(NamedTuple):
    size_bytes: int
    # Nothing else holds this much of it, so it can be freed once the holder is deleted.
    unshared_bytes: int


class Usage(BaseModel):
    # Each kind of file has its bytes for each use.
    kinds: dict[str, dict[Use, int]]
    # These are keyed by a model's label, and then by a row's id.
    holdings: dict[str, dict[int, Holding]]
    # This says what a sweep did just before the measurement, if there was one.
    outcome: str = ""

    @property
    def totals(self) -> dict[Use, int]:
        return {use: sum(sizes[use] for sizes in self.kinds.values()) for use in Use}

    def table(self) -> list[tuple[str, list[int]]]:
        """Return a row for each kind and one for them all, with a column for each of HEADINGS."""
        rows = [*self.kinds.items(), ("All files", self.totals)]
        return [(kind, [sizes[use] for use in HEADINGS]) for kind, sizes in rows]

    def holders(self, user: Any = None) -> list[tuple[Model, Holding]]:
        """List the holders that still exist, largest first. A user gets those that they may see."""
        found = []
        for label, by_id in self.holdings.items():
            rows = apps.get_model(label)._default_manager.select_related("owner")
            # A result's JSON can be large, and only its title is shown.
            rows = rows.defer(*(e.name for e in rows.model._meta.fields if e.name == "results"))
            shown = visible_to(user, rows) if user else rows
            found += [(row, by_id[row.pk]) for row in shown if row.pk in by_id]
        return sorted(found, key=lambda each: each[1], reverse=True)


def add_up(found: Survey) -> Usage:
    kinds: dict[str, Counter[Use]] = {kind: Counter() for kind in [*KINDS.values(), "Other"]}
    sizes, unshared = Counter[tuple[type[Model], int]](), Counter[tuple[type[Model], int]]()
    for file, use in found.files.items():
        kinds[KINDS.get(survey.folder_of(file.path), "Other")][use] += file.size_bytes
        holders = found.holders.get(references.key_of(file.path), set())
        for holder in holders:
            sizes[holder] += file.size_bytes
            unshared[holder] += file.size_bytes * (len(holders) == 1)
    holdings: dict[str, dict[int, Holding]] = defaultdict(dict)
    for model, pk in sizes:
        holdings[model._meta.label][pk] = Holding(sizes[model, pk], unshared[model, pk])
    filled = {kind: {use: row[use] for use in Use} for kind, row in kinds.items() if row.total()}
    return Usage(kinds=filled, holdings=holdings)


def after(outcome: Outcome) -> Usage:
    count, size = len(outcome.deleted), sum(file.size_bytes for file in outcome.deleted)
    text = f"Freed {filesizeformat(size)} in {count:,} file{pluralize(count)}."
    if outcome.is_cache_spared:
        text += " The cache was kept, because a job that may need it had not finished."
    return add_up(outcome.remaining).model_copy(update={"outcome": text})


def save(usage: Usage) -> None:
    saved = StorageMeasurement.objects.create(usage=usage.model_dump(mode="json"))
    StorageMeasurement.objects.filter(pk__lt=saved.pk).delete()


def describe_the_rest() -> str:
    """Give the sizes of what a site keeps besides its stored files, and a sweep leaves alone."""
    query = "SELECT pg_database_size(current_database())"
    if connection.vendor == "sqlite":
        query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    with connection.cursor() as cursor:
        cursor.execute(query)
        text = f"The database takes {filesizeformat(cursor.fetchone()[0])}."
    folder = settings.HOME / "datasets"
    if size := sum(each.stat().st_size for each in folder.rglob("*") if each.is_file()):
        text += f" Downloaded data sets take {filesizeformat(size)}, in {folder}."
    return text
