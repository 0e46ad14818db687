"""The two kinds of record that a page sends: trials and events."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

MAX_TEXT_LENGTH = 5000
# A feedback event has this step if it left the screen before the participant moved on.
INTERRUPTED = "interrupted"

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{8,64}$")]
# PostgreSQL cannot store NUL.
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH, pattern=r"^[^\x00]*$")]
Milliseconds = Annotated[float, Field(ge=0, le=1e10)]
Index = Annotated[int, Field(ge=0, le=100_000)]
# The range is wide because a badly set clock is no reason to lose someone's answers.
Moment = Annotated[
    AwareDatetime, Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))
]


class Payload(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Presentation(Payload):
    """The page measures these while it shows a timed image."""

    measured_ms: Milliseconds
    frames: int = Field(ge=0, le=2_000_000_000)
    refresh_hz: float = Field(ge=0, le=10_000)
    clock: Literal["presentation", "animation_frame", "simulated"]
    fixation_ms: Milliseconds
    blank_ms: Milliseconds
    longest_frame_ms: Milliseconds
    mask_ms: Milliseconds | None = None
    tab_hidden: bool


class SelfPaced(Payload):
    """An image that stays until it is answered has no timing to measure."""

    tab_hidden: bool


class Calibration(Payload):
    """A calibration event's response is this as JSON, or empty if it could not be done."""

    px_per_mm: float = Field(gt=0, le=1000)
    viewing_distance_mm: float = Field(gt=0, le=10_000)


class TrialRecord(Payload):
    kind: Literal["trial"]
    id: Id
    at: Moment
    trial_index: Index
    response: Text = Field(description="The label on the chosen button.")
    rt_ms: Milliseconds
    input_method: Literal["keyboard", "pointer", "script", "simulated"]
    height_deg: Annotated[float, Field(ge=0, le=180)] | None = None
    presentation: Presentation | SelfPaced


class EventRecord(Payload):
    # The participant's paradigm decides which kinds there are. A name has at most 20 characters.
    kind: str
    id: Id
    at: Moment
    step: str = Field(default="", pattern=r"^[a-z0-9-]{0,50}$")
    trial_index: Index | None = None
    before_trial_index: Index | None = Field(default=None, description="Due next, at a review.")
    beside_trial_index: Index | None = Field(default=None, description="Already open, at a review.")
    duration_ms: Milliseconds | None = None
    response: Text = ""
