"""What a paradigm must provide. It is given plain data and a random generator, and no Django.

A method refuses a design by raising ValueError, whose message is shown to the researcher.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple

from numpy.random import Generator
from typing_extensions import TypeVar

from .common.events import COMMON_EVENT_KINDS, EventKind
from .common.material import FeatureStore, Gallery, Image, Material
from .common.outlines import Step
from .common.phases import Phase, list_phases
from .common.plans import (
    Answer,
    Extension,
    Plan,
    PlannedTrial,
    RecordedEvent,
    TaskResult,
    TrialKind,
)
from .common.quality_rules import COMMON_RULES, Rule
from .common.settings import CommonSettings
from .common.showing import TrialToShow
from .common.stages import Decision, Observation
from .common.texts import CommonTexts

# These go into the estimate of a study's length. They are guesses, not measurements.
CALIBRATION_S, SURVEY_S_PER_QUESTION = 90, 10
# A template's picture is a static file, twice as wide as it is high.
PLAIN_PICTURE = "experiments/pictures/classes.svg"

S = TypeVar("S", bound=CommonSettings, default=CommonSettings)
T = TypeVar("T", bound=CommonTexts, default=CommonTexts)
Placeholders = dict[str, int | str]
SimulatedRecord = dict[str, Any]
# A behaviour yields a simulated participant's records, in the order that a page would send them.
Behaviour = Callable[[Plan, Generator], Iterator[SimulatedRecord]]


class StartingDesign(NamedTuple):
    settings: CommonSettings
    texts: CommonTexts
    # The note tells the researcher where the design had to differ from the paper's.
    note: str = ""


class Template(NamedTuple):
    # The title is a name, and then a sentence about the design.
    title: str
    # This has the arguments of `Paradigm.start_around`.
    start: Callable[[Material, Mapping[str, Any]], StartingDesign]
    picture: str = PLAIN_PICTURE


class Donor(NamedTuple):
    """A donor is a finisher whose trials a yoked participant is given."""

    name: str
    plan: Plan


class Preparer(ABC, Generic[S]):
    """Work on the stimuli's features that a design needs before launch. It runs as a job."""

    title: str
    # The work is done again only when one of these settings changes.
    inputs: frozenset[str]

    @abstractmethod
    def feature_set_name(self, settings: S) -> str:
        """An empty name stands for the stimulus set's default features."""

    @abstractmethod
    def run(self, settings: S, material: Material, store: FeatureStore) -> dict[str, Any]:
        """The result is stored, and comes back as `Material.prepared`."""

    @abstractmethod
    def galleries(self, settings: S, material: Material) -> list[Gallery]: ...

    @abstractmethod
    def image_hashes(self, material: Material) -> list[str]:
        """Lists the images that `run` made, and refuses a result that does not fit the material."""


class Tutor(ABC):
    """Decides one person's further trials from their answers, while their plan has undecided ones.

    Any process may rebuild it from the plan and the stored answers, so it keeps nothing else.
    """

    @abstractmethod
    def observe(self, trial: PlannedTrial, chosen_class: str) -> None:
        """Takes in an answer. Answers come in the order of the trials."""

    @abstractmethod
    def decide(self, plan: Plan) -> Extension:
        """Is called once the plan's last trial is answered, and must not change the tutor."""


class Staging(ABC, Generic[S]):
    """Searches for the best condition in stages. It runs in the web process, under a lock."""

    # These settings make up the rule, which cannot change once a participant has begun.
    inputs: frozenset[str]

    @abstractmethod
    def stage_sizes(self, settings: S) -> list[int]:
        """Counts each stage's usable finishers. A design that is not staged has no stages."""

    @abstractmethod
    def score(self, settings: S, plan: Plan, answers: Sequence[Answer]) -> float | None:
        """Returns a finisher's score, or None if too many of their trials are flagged."""

    @abstractmethod
    def decide(
        self,
        settings: S,
        conditions: Sequence[str],
        earlier: Sequence[Decision],
        observations: Sequence[Observation],
    ) -> Decision:
        """Decides the stage after the `earlier` ones. The same input gives the same result."""

    @abstractmethod
    def describe_rule(self, settings: S, conditions: Sequence[str]) -> list[str]:
        """States the rule in paragraphs, for the protocol."""


class Retest(ABC, Generic[S, T]):
    """A follow-up is a test alone, on images that the person did not see in the first part.

    In each method, `first` is the first part's settings.
    """

    # A follow-up's form shows only these of the paradigm's own settings.
    setting_names: frozenset[str]
    # These texts replace the first part's.
    wording: Mapping[str, str]

    @abstractmethod
    def start(self, first: S, material: Material) -> S:
        """Returns the settings of a new follow-up, with as many trials as the images allow."""

    @abstractmethod
    def check(self, settings: S, first: S, material: Material) -> None:
        """Refuses settings for which too few unseen images are left."""

    @abstractmethod
    def draw_plan(
        self, settings: S, texts: T, first: S, first_plan: Plan, material: Material, rng: Generator
    ) -> Plan: ...

    @abstractmethod
    def placeholders(self, settings: S, condition: str) -> Placeholders: ...

    def outline(self, settings: S, condition: str) -> list[Step]:
        return []


class Paradigm(ABC, Generic[S, T]):
    """One kind of experiment. Its `Settings` and `Texts` become the admin's form."""

    # A researcher reads the title when choosing a template for a new study.
    title: str
    picture: str = PLAIN_PICTURE
    # The protocol opens with this sentence, which must be true of every design.
    description: str = ""
    Settings: type[S]
    Texts: type[T]
    trial_kinds: Mapping[str, TrialKind]
    # A new study may start from one of these instead of from `start`.
    templates: Mapping[str, Template] = {}
    # The page may send these events as well as the common ones.
    event_kinds: Mapping[str, EventKind] = {}
    quality_rules: Sequence[Rule[S]] = COMMON_RULES
    preparer: Preparer[S] | None = None
    retest: Retest[S, T] | None = None
    staging: Staging[S] | None = None
    # The export gets a column for each key of `Plan.factors` and of `measure`'s result.
    # These two give the columns' descriptions.
    factors: Mapping[str, str] = {}
    measures: Mapping[str, str] = {}
    # The trials table gets these columns, whose values come from `describe_trials`.
    trial_columns: Mapping[str, str] = {}
    # This is the URL name of the admin's page of results, if the paradigm has one.
    results_page: str = ""
    # A protocol's fingerprint may have been preregistered before these settings and texts existed.
    # So that an upgrade does not change it, each of them counts only once it has been edited.
    later_fields: frozenset[str] = frozenset()

    @abstractmethod
    def start(self, material: Material) -> StartingDesign:
        """Returns the design that a new study on this material starts from."""

    @abstractmethod
    def conditions(self, settings: S, material: Material) -> list[str]:
        """Names the design's conditions, or refuses a design that could not run."""

    @abstractmethod
    def draw_plan(
        self, settings: S, texts: T, condition: str, turn: int, material: Material, rng: Generator
    ) -> Plan:
        """Draws one participant's trials. `turn` counts those who had this condition before.

        A yoked condition comes here only for a preview that has no donor.
        """

    @abstractmethod
    def placeholders(self, settings: S, condition: str) -> Placeholders:
        """Returns the values that texts may quote in braces, which must include `minutes`."""

    @abstractmethod
    def simulate(self, settings: S, material: Material, store: FeatureStore | None) -> Behaviour:
        """Makes simulated participants. Only a paradigm with a preparer is given a store."""

    def start_around(self, material: Material, chosen: Mapping[str, Any]) -> StartingDesign:
        """Starts with the `chosen` settings. A paradigm may override this to fit the rest."""
        start = self.start(material)
        return start._replace(settings=self.Settings(**{**dict(start.settings), **chosen}))

    def outline(self, settings: S, condition: str) -> list[Step]:
        """Lists the steps that make up `minutes`. Without any, the admin draws one for them all."""
        return []

    def fit_texts(self, settings: S, texts: T) -> T:
        """May reword the texts that a researcher has not edited, so that they suit the settings."""
        return texts

    def tutor(self, settings: S, plan: Plan, material: Material) -> Tutor:
        """Only a paradigm whose plans have undecided trials needs this."""
        raise NotImplementedError

    def trials_to_show(self, plan: Plan, start: int, stop: int) -> list[TrialToShow]:
        """Describes a range of trials to a page that does not find them in `Plan.page`."""
        return []

    def donor_condition(self, condition: str) -> str | None:
        """Names the condition from whose finishers a yoked condition takes its trials."""
        return None

    def draw_yoked_plan(
        self,
        settings: S,
        texts: T,
        condition: str,
        donor: Donor,
        material: Material,
        rng: Generator,
    ) -> Plan:
        """Only a paradigm with yoked conditions needs this."""
        raise NotImplementedError

    def describe_trials(self, plan: Plan) -> list[tuple[object, ...]]:
        """Returns each trial's values for `trial_columns`."""
        return [()] * len(plan.trials)

    def held_out(self, settings: S, material: Material) -> list[Image]:
        """Lists the images that are kept for tests. A study file records them."""
        return []

    def hides_examples_from(self, plan: Plan) -> int | None:
        """Returns the index of the trial whose start ends feedback and review, if any does."""
        return None

    def score(self, plan: Plan, answers: Sequence[Answer]) -> list[TaskResult]:
        """Returns one participant's rows of the export's results table."""
        return []

    def measure(
        self, plan: Plan, answers: Sequence[Answer], events: Sequence[RecordedEvent]
    ) -> dict[str, float | None]:
        """Returns one participant's values for the columns in `measures`."""
        return {}

    # The core calls the methods below. A paradigm does not override them.

    @property
    def scored_kinds(self) -> list[str]:
        return [name for name, kind in self.trial_kinds.items() if kind.is_scored]

    def event_kind(self, name: str) -> EventKind | None:
        return self.event_kinds.get(name) or COMMON_EVENT_KINDS.get(name)

    def phases(self, plan: Plan) -> list[Phase]:
        return list_phases(plan, self.trial_kinds)

    def decide_all(self, settings: S, plan: Plan, material: Material) -> Plan:
        """Completes a plan that nobody will answer. Wrong answers make it as long as it can be."""
        if plan.undecided:
            plan, tutor = plan.extended(), self.tutor(settings, plan, material)
            while plan.undecided:
                trial = plan.trials[-1]
                tutor.observe(trial, min(trial.choices.values(), key=trial.true_class.__eq__))
                plan.extend(tutor.decide(plan))
        return plan

    def describe_quality_rules(self, settings: S) -> dict[str, str]:
        """Maps the title of each rule that is on to its description."""
        return {
            rule.title: text for rule in self.quality_rules if (text := rule.describe(settings))
        }

    def require_retest(self) -> Retest[S, T]:
        if self.retest is None:
            raise ValueError("This kind of study cannot have a follow-up.")
        return self.retest

    def all_placeholders(
        self, settings: S, condition: str, survey_length: int, is_retest: bool
    ) -> Placeholders:
        """Adds the time for the survey and the calibration to the paradigm's `minutes`."""
        values = (self.require_retest() if is_retest else self).placeholders(settings, condition)
        added_s = survey_length * SURVEY_S_PER_QUESTION
        added_s += CALIBRATION_S if settings.image_height_deg else 0
        return values | {"minutes": int(values["minutes"]) + math.ceil(added_s / 60)}
