"""The kinds of experiment. `interface.Paradigm` says what each must provide."""

import pkgutil
from functools import cache

from .common.events import COMMON_EVENT_KINDS
from .interface import Paradigm

PARADIGMS = {
    "curriculum": "experiments.paradigms.curriculum:Curriculum",
    "teaching": "experiments.paradigms.teaching:Teaching",
}
# Resolving a name goes through the import system, which is too slow to do for every record.
_resolve = cache(pkgutil.resolve_name)


def load(name: str) -> Paradigm:
    paradigm: Paradigm = _resolve(PARADIGMS[name])()
    return paradigm


def all_trial_kinds() -> list[str]:
    return list({kind: None for name in PARADIGMS for kind in load(name).trial_kinds})


def all_event_kinds() -> list[str]:
    own_kinds = {kind: None for name in PARADIGMS for kind in load(name).event_kinds}
    return list({**COMMON_EVENT_KINDS, **own_kinds})
