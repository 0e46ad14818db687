"""A source is a learner with its settings, written as in `ewc:strength=40:epochs=2`."""

import dataclasses
import math
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass

from . import LEARNERS
from .learners import Learner

HEADS = ("running", "centred", "paper", "linear")
SYNONYMS = {"lambda": "strength", "λ": "strength", "lr": "learning_rate", "centered": "centred"}
DEFAULTS: dict[str, object] = {
    "head": "running",
    "epochs": 1,
    "learning_rate": 0.001,
    "batch_size": 64,
}
MAXIMA = {"epochs": 1000, "learning_rate": 10, "batch_size": 100_000}
MAX_PARAMETER = 1e9


@dataclass(frozen=True)
class Source:
    # The name has every setting that is not a default, so different settings never share a name.
    name: str
    learner: Learner
    head: str
    epochs: int
    learning_rate: float
    batch_size: int

    @property
    def full_name(self) -> str:
        """The full name has every setting, so it parses alike whatever the defaults are."""
        settings = {**vars(self.learner), **{name: getattr(self, name) for name in DEFAULTS}}
        return ":".join([self.name.split(":")[0], *(f"{k}={v}" for k, v in settings.items())])


def split_learners(text: str) -> list[str]:
    """Split a line that names several learners, or expand `all` into every learner."""
    texts = re.split(rf"[\s,;]+(?=(?:{'|'.join(LEARNERS)})\b)", text.strip().lower())
    return list(LEARNERS) if texts == ["all"] else texts


def parse(
    text: str, given: Mapping[str, object] = {}, defaults: Mapping[str, object] = {}
) -> Source:
    """Parse a source. The text overrides `given`, which overrides `defaults`."""
    kind, *pairs = re.split(r"[\s:;,]+", re.sub(r"\s*=\s*", "=", text.strip().lower()))
    if kind not in LEARNERS:
        raise ValueError(f"There is no learner {kind!r}. Use {', '.join(LEARNERS)}.")
    learner_class: type[Learner] = pkgutil.resolve_name(LEARNERS[kind])
    own = {field.name: field.default for field in dataclasses.fields(learner_class)}
    usual = {**own, **DEFAULTS, **defaults}
    chosen = dict(given)
    for key, _, value in (pair.partition("=") for pair in pairs if pair):
        if (name := SYNONYMS.get(key, key.replace("-", "_"))) not in usual:
            raise ValueError(f"{kind} has no setting {key!r}. Use {', '.join(usual)}.")
        chosen[name] = SYNONYMS.get(value, value)
    if (head := str(chosen.pop("head", usual["head"]))) not in HEADS:
        raise ValueError(f"There is no head {head!r}. Use {', '.join(HEADS)}.")

    usual |= learner_class.defaults(head)
    numbers = {k: _number(k, chosen.get(k, value)) for k, value in usual.items() if k != "head"}
    changes = [f"{k}={value:.12g}" for k, value in numbers.items() if value != usual[k]]
    return Source(
        ":".join([kind, *changes, *([] if head == usual["head"] else [f"head={head}"])]),
        learner_class(**{name: numbers[name] for name in own}),
        head,
        int(numbers["epochs"]),
        numbers["learning_rate"],
        int(numbers["batch_size"]),
    )


def _number(name: str, value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    most, is_whole = MAXIMA.get(name, MAX_PARAMETER), name in ("epochs", "batch_size")
    if not 0 <= number <= most or (name in MAXIMA and not number) or (is_whole and number % 1):
        kind = "a whole number" if is_whole else "a number"
        least = "above 0" if name in MAXIMA else "from 0"
        raise ValueError(f"{name} must be {kind} {least} and up to {most:g}, not {value!r}.")
    return number
