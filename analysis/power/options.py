"""A plan's accuracies, effects and standard deviations are all in percentage points."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_PARTICIPANTS = 100_000
MAX_CURRICULA = 720
MAX_PAIR_CORRELATION = 0.95
USUAL_SIMULATIONS = 2000


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    paradigm: Literal["curriculum", "teaching"] = Field(
        default="curriculum", description="A design or a pilot decides this, if there is one."
    )
    allocation: Literal["balanced", "staged"] = Field(
        default="balanced",
        description="For curricula. balanced plans the test of whether order matters. staged plans "
        "a search for the best order, beside a balanced one. A staged design always gets that.",
    )
    participants: list[Annotated[int, Field(ge=4, le=MAX_PARTICIPANTS)]] = Field(
        default=[],
        max_length=8,
        description="Usable finishers in all. Give several numbers to compare them. By default as "
        "in the papers: 4 to a curriculum, or 30 to a teacher. A search has its design's, or 120.",
    )
    budget: list[Annotated[float, Field(gt=0, le=10**12)]] = Field(
        default=[],
        max_length=8,
        description="Money for pay and fees. The plan is for as many people as it buys. Give "
        "several amounts to compare them, one to a line in the admin.",
    )
    effect: float | None = Field(
        default=None,
        ge=0,
        le=100,
        title="Effect (points)",
        description="For curricula, the standard deviation of their true final accuracies. For "
        "teaching, how far the best condition is above the others, and an adaptive teacher above "
        "its yoked control.",
    )
    person_sd: float | None = Field(
        default=None,
        ge=0.1,
        le=50,
        title="SD between people (points)",
        description="The standard deviation of measured accuracy among people in one condition.",
    )

    task_sizes: list[Annotated[int, Field(ge=1, le=20)]] = Field(
        default=[], max_length=20, description="By default the design's or pilot's, or 2, 1, 1, 1."
    )
    few_curricula: int = Field(
        default=4, ge=2, le=9, description="How many curricula the smaller designs test."
    )
    machine_agreement: float = Field(
        default=0.5, ge=0, le=1, description="How well a machine's scores correlate with the truth."
    )

    confirmation_participants: int | None = Field(
        default=None,
        ge=4,
        le=MAX_PARTICIPANTS,
        title="People in the confirmation",
        description="Of a search's people, in both arms. By default the design's, or a third.",
    )
    residual_share: float = Field(
        default=0.25,
        ge=0,
        le=1,
        description="In a search, the share of the curricula's variance that their classes and "
        "positions do not explain.",
    )

    conditions: int | None = Field(
        default=None, ge=2, le=24, description="By default the design's or pilot's, or 4."
    )
    yoked_controls: int | None = Field(
        default=None,
        ge=0,
        le=12,
        description="How many of the conditions are yoked controls. By default the design's or "
        "pilot's, or 0.",
    )
    pair_correlation: float | None = Field(
        default=None,
        ge=0,
        le=MAX_PAIR_CORRELATION,
        description="Between the scores of a donor and of the person yoked to them. By default "
        "the pilot's, or 0.",
    )
    teaching_sets: int | None = Field(
        default=None,
        ge=0,
        le=100,
        description="Sets for each teacher. 0 means that everyone has examples of their own, as "
        "with random and adaptive teachers. By default the design's or pilot's, or 10.",
    )
    set_sd: float | None = Field(
        default=None, ge=0, le=50, title="SD between sets (points)", description="Within a teacher."
    )

    minutes: float | None = Field(
        default=None,
        gt=0,
        le=600,
        description="How long one person takes. By default the design's estimate, or the pilot's "
        "median.",
    )
    hourly_pay: float = Field(default=12, ge=0, le=10**7, description="In your currency.")
    fee_percent: float = Field(
        default=33.3, ge=0, le=500, title="Fee (%)", description="The recruiter's fee on pay."
    )
    unusable_percent: float = Field(
        default=10, ge=0, le=90, title="Unusable (%)", description="A share of the people paid."
    )

    simulations: int | None = Field(
        default=None,
        ge=100,
        le=20_000,
        description="Runs of each design. By default 2,000, or up to 300 for a search.",
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="The simulations' random seed.")


class Search(BaseModel):
    """This is what a staged design says of its search."""

    participants: int
    confirmation_participants: int | None
    has_named_control: bool
    has_rankings: bool
    scores_every_test: bool


class Outline(BaseModel):
    """This is what a study's design says before anyone takes part. What it lacks is None."""

    name: str
    paradigm: Literal["curriculum", "teaching"]
    minutes: float | None = None
    task_sizes: list[int] | None = None
    # These are given if the design lists its curricula, and does not take every order.
    curricula: list[str] | None = None
    search: Search | None = None
    conditions: int | None = None
    yoked_controls: int | None = None
    teaching_sets: int | None = None
    # This says which score a teaching study's effects are in.
    score: str | None = None
    has_test: bool = True
    has_criterion: bool = False


class Pilot(Outline):
    """These are estimates from an earlier study. One that its data cannot give is None."""

    participants: int
    # A staged study's later stages hold only favoured curricula, so they give no estimate.
    is_first_stage: bool = False
    person_sd: float
    effect: float | None = None
    effect_interval: tuple[float, float] | None = None
    set_sd: float | None = None
    yoked_effect: float | None = None
    yoked_effect_interval: tuple[float, float] | None = None
    pair_correlation: float | None = None
