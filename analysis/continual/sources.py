"""A source is a learner with its settings, written as in `ewc:strength=40:epochs=2`."""

import dataclasses
import math
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import LEARNERS, PAPER_LEARNERS
from .learners import BaseLearner, Learner

LINEAR_HEADS = ("running", "centred", "paper", "linear")
HEADS = (*LINEAR_HEADS, "mlp")
# A lab's own network takes the place of the head.
OWN_HEAD = "own"
CHOICES = {
    "head": HEADS,
    "train": ("head", "last-block", "all"),
    "scenario": ("class", "task", "domain"),
}
SYNONYMS = {"lambda": "strength", "λ": "strength", "lr": "learning_rate", "centered": "centred"}
DEFAULTS: dict[str, Any] = {
    "epochs": 1,
    "learning_rate": 0.001,
    "batch_size": 64,
    "hidden": 256,
    "backbone_rate": 0.1,
    "head": "running",
    "train": "head",
    "scenario": "class",
}
MAXIMA = {
    "epochs": 1000,
    "learning_rate": 10,
    "batch_size": 100_000,
    "hidden": 4096,
    "backbone_rate": 1,
}
WHOLE_NUMBERS = ("epochs", "batch_size", "hidden")
MAX_PARAMETER = 1e9


@dataclass(frozen=True)
class Source:
    # The name has every setting that is not a default, so different settings never share a name.
    name: str
    # The full name has every setting that applies, so it parses alike whatever the defaults are.
    full_name: str
    learner: BaseLearner
    epochs: int
    learning_rate: float
    batch_size: int
    # This is the number of units in the hidden layer of the head `mlp`.
    hidden: int
    # A backbone learns at this share of the learning rate.
    backbone_rate: float
    # This is empty for a learner that has no weights.
    head: str
    train: str
    scenario: str

    @property
    def has_running_centre(self) -> bool:
        # Where each task has its own outputs, moving the centre would only make them wrong.
        return self.head in ("running", "mlp") and self.scenario != "task"

    @property
    def is_online(self) -> bool:
        """Say whether the replay buffer must be sized without knowing the later tasks."""
        return self.head in ("running", "mlp", OWN_HEAD)

    @property
    def is_linear(self) -> bool:
        return self.head in LINEAR_HEADS and self.train == "head"

    def suits_fast_engine(self, *, has_answers: bool) -> bool:
        has_terms = isinstance(self.learner, Learner) and self.learner.terms(0) is not None
        return has_terms and self.is_linear and self.scenario != "task" and not has_answers


def split_learners(text: str) -> list[str]:
    """Split a line that names several learners, and expand `all` and `paper` into theirs."""
    groups = {"all": LEARNERS, "paper": PAPER_LEARNERS}
    names = "|".join(map(re.escape, [*LEARNERS, *groups]))
    texts = re.split(rf"[\s,;]+(?=(?:{names})(?!\w))", _tighten(text))
    return [name for each in texts for name in groups.get(each, [each])]


def parse(
    text: str, given: Mapping[str, object] = {}, defaults: Mapping[str, object] = {}
) -> Source:
    """Parse a source. The text overrides `given`, which overrides `defaults`."""
    kind, *pairs = re.split(r"[\s:;,]+", _tighten(text))
    if kind not in LEARNERS:
        raise ValueError(f"There is no learner {kind!r}. Use {', '.join(LEARNERS)}.")
    learner_class: type[BaseLearner] = pkgutil.resolve_name(LEARNERS[kind])
    own = {field.name: field.default for field in dataclasses.fields(learner_class)}
    has_weights = issubclass(learner_class, Learner)
    usual = {**own, **DEFAULTS, **defaults} if has_weights else {**own, "scenario": "class"}
    typed = {}
    for key, _, value in (pair.partition("=") for pair in pairs if pair):
        if (name := SYNONYMS.get(key, key.replace("-", "_"))) not in usual:
            raise ValueError(f"{kind} has no setting {key!r}. Use {', '.join(usual)}.")
        typed[name] = SYNONYMS.get(value, value)
    chosen = {**given, **typed}

    if has_weights:
        head, train = (chosen.get(name, usual[name]) for name in ("head", "train"))
        usual |= learner_class.defaults(str(head))
        for name, applies, needed in (
            ("hidden", head == "mlp", "head=mlp"),
            ("backbone_rate", train != "head", "train=last-block or train=all"),
        ):
            if not applies:
                if name in typed:
                    raise ValueError(f"{name} goes only with {needed}.")
                del usual[name]
    settings = {name: _value(name, chosen.get(name, each), each) for name, each in usual.items()}
    changes = [
        f"{name}={value if name in CHOICES else format(value, '.12g')}"
        for name, value in settings.items()
        if value != usual[name]
    ]
    return Source(
        ":".join([kind, *changes]),
        ":".join([kind, *(f"{name}={value}" for name, value in settings.items())]),
        learner_class(**{name: settings[name] for name in own}),
        **{name: settings.get(name, each) for name, each in (DEFAULTS | {"head": ""}).items()},
    )


def _tighten(text: str) -> str:
    return re.sub(r"\s*=\s*", "=", text.strip().lower())


def _value(name: str, value: object, default: object) -> Any:
    if name in CHOICES:
        if value != default and value not in CHOICES[name]:
            what = "setting train=" if name == "train" else f"{name} "
            raise ValueError(f"There is no {what}{value!r}. Use {', '.join(CHOICES[name])}.")
        return value
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    most, is_whole = MAXIMA.get(name, MAX_PARAMETER), name in WHOLE_NUMBERS
    if not 0 <= number <= most or (name in MAXIMA and not number) or (is_whole and number % 1):
        kind = "a whole number" if is_whole else "a number"
        least = "above 0" if name in MAXIMA else "from 0"
        raise ValueError(f"{name} must be {kind} {least} and up to {most:g}, not {value!r}.")
    return int(number) if is_whole else number
