"""Finds the rows that name stored files.

Every column that could hold a name is searched, in every table. A new kind of reference is
therefore respected without anyone having to declare it.
"""

import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from django.apps import apps
from django.db import models
from django.db.models.functions import Cast, Length

from analysis.models import CachedArray
from experiments.models import Preparation
from jobs.models import Job
from stimuli.models import FeatureSet, Stimulus, StimulusSet

HASH_LENGTH, UPLOAD_PREFIX = 64, "upload-"
# A file's key is the part of its path by which rows name it: a hash, or an upload's random id.
KEY = re.compile(f"[0-9a-f]{{{HASH_LENGTH},}}|{UPLOAD_PREFIX}[0-9a-f]{{32}}")
MIN_KEY_LENGTH = len(UPLOAD_PREFIX) + 32
NOT_TEXT = (
    *(models.IntegerField, models.FloatField, models.DecimalField, models.BooleanField),
    *(models.DateField, models.TimeField, models.DurationField, models.ForeignKey),
)
# The files of these rows count towards the size of the stimulus set to which the lookup leads.
PARTS_OF_A_SET: dict[type[models.Model], str] = {
    Stimulus: "stimulus_set",
    FeatureSet: "stimulus_set",
    Preparation: "features__stimulus_set",
}


class Reference(NamedTuple):
    key: str
    # The holder is the model and id of what a user would delete to free the file, if anything.
    holder: tuple[type[models.Model], int] | None
    # A user may give up what only the cache names, and an upload whose import has stopped.
    is_weak: bool


def key_of(path: str) -> str:
    found = KEY.search(path)
    return found[0] if found else ""


def find(keys: Container[str]) -> Iterator[Reference]:
    """Yield every reference to one of the keys."""
    for model in apps.get_models():
        if model is not Job:
            yield from _search(model._base_manager.all(), keys, is_weak=model is CachedArray)
    yield from _search(Job.objects.filter(state__in=Job.UNFINISHED), keys, is_weak=False)
    # Jobs are never deleted, so those that are done would keep their files for ever.
    for each in _search(Job.objects.exclude(state=Job.State.DONE), keys, is_weak=False):
        yield each._replace(is_weak=each.key.startswith(UPLOAD_PREFIX))


def searched_fields(model: type[models.Model]) -> "list[models.Field[Any, Any]]":
    return [
        field
        for field in model._meta.concrete_fields
        if not isinstance(field, NOT_TEXT)
        and (field.max_length or MIN_KEY_LENGTH) >= MIN_KEY_LENGTH
    ]


def _search(rows: models.QuerySet[Any], keys: Container[str], is_weak: bool) -> Iterator[Reference]:
    model = rows.model
    holder = StimulusSet if model in PARTS_OF_A_SET else model
    has_holder = hasattr(holder, "owner") and holder is not Job
    for field in searched_fields(model):
        text = Cast(field.name, models.TextField())
        long_enough = rows.alias(text_length=Length(text)).filter(text_length__gte=MIN_KEY_LENGTH)
        values = long_enough.order_by().values_list(PARTS_OF_A_SET.get(model, "pk"), text)
        for pk, value in values.iterator(500):
            for key in _keys_in(value):
                if key in keys:
                    yield Reference(key, (holder, pk) if has_holder else None, is_weak)


def _keys_in(text: str) -> Iterator[str]:
    for found in KEY.findall(text):
        # A hash may touch other hexadecimal digits, as it does after an escape in JSON.
        for start in range(max(len(found) - HASH_LENGTH, 0) + 1):
            yield found[start : start + HASH_LENGTH]
