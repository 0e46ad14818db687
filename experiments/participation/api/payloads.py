from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Discriminator, Field, Tag

from experiments import paradigms
from experiments.errors import ApiError
from experiments.models import Participation
from experiments.paradigms.common import records
from experiments.paradigms.common.records import Id, Payload, TrialRecord
from experiments.paradigms.common.showing import TrialToShow
from experiments.participation.progress import Feedback, Progress
from experiments.recruiters import HandBack

MAX_RECORDS_PER_REQUEST = 200

Word = Annotated[str, Field(max_length=100, pattern=r"^[^\x00]*$")]
Pixels = Annotated[int, Field(ge=0, le=100_000)]


class Problem(BaseModel):
    code: str
    detail: str
    opens_at: datetime | None = Field(default=None, description="With `too_early`.")


class ArrivalRequest(Payload):
    recruitment: Word | None = None
    parameters: dict[str, str] = Field(default={}, description="The query of the link.")
    browser_key: str = Field(
        pattern=r"^[A-Za-z0-9_-]{22,64}$",
        description="A random secret that the browser keeps. It finds an anonymous participant.",
    )


class DeviceRequirements(BaseModel):
    min_window_width_px: int
    min_window_height_px: int
    allow_mobile: bool


class Enrolment(BaseModel):
    token: str
    claim_code: str = Field(description="For claiming payment if the run cannot be finished.")
    erasure_scope: Literal["run", "both_parts", "follow_up_only", "none"] = Field(
        default="run",
        description="What this token can have deleted. It is `none` where only a recruiter's id "
        "or a ticket resumed the run.",
    )


class Welcome(BaseModel):
    enrolment: Enrolment | None = Field(description="Set for someone who has enrolled before.")
    design_version: int
    requirements: DeviceRequirements
    texts: Mapping[str, str] = Field(description="As HTML.")
    exits: dict[str, HandBack] = Field(
        default={}, description="For `no_consent` and `wrong_device`, where there is a way back."
    )
    skips_consent: bool = Field(default=False, description="A preview may start later on.")


class Device(Payload):
    device_kind: Literal["computer", "tablet", "phone"] | None = None
    browser: Word = ""
    browser_version: Word = ""
    os: Word = ""
    window_width_px: Pixels | None = None
    window_height_px: Pixels | None = None
    pixel_ratio: Annotated[float, Field(ge=0, le=100)] | None = None
    clock_step_ms: Annotated[float, Field(ge=0, le=10_000)] | None = None
    cross_origin_isolated: bool | None = None
    durable_outbox: bool | None = None
    is_automated: bool | None = None


class EnrolmentRequest(ArrivalRequest):
    consented_version: int = Field(description="The design version whose consent was accepted.")
    device: Device = Device()


class WindowRequest(Payload):
    window: Id


class OpenQuestion(BaseModel):
    step: str
    kind: str
    prompt: str
    options: list[str]
    form: Literal["one choice", "several choices", "number", "text"]
    is_required: bool
    is_closing: bool = Field(description="Whether a survey's question comes after the task.")


class Run(BaseModel):
    status: Participation.Status
    paradigm: str
    texts: Mapping[str, str] = Field(description="As HTML.")
    questions: list[OpenQuestion]
    trial_count: int = Field(description="The most trials that the run can have.")
    plan: dict[str, Any] = Field(description="Its shape depends on the paradigm.")
    progress: Progress
    trials: list[TrialToShow] = Field(
        default=[],
        description="In a teaching study: the last answered trial, and all decided after it.",
    )


class EventRecord(records.EventRecord):
    # The published schema lists the kinds of every paradigm.
    kind: str = Field(
        json_schema_extra=lambda schema: schema.update(enum=[*paradigms.all_event_kinds()])
    )


def _record_tag(record: Any) -> str:
    kind = record.get("kind") if isinstance(record, dict) else None
    if kind == "trial":
        return "trial"
    if kind not in paradigms.all_event_kinds():
        raise ApiError("malformed", f"No record has the kind {kind!r:.50}.", 400)
    return "event"


Record = Annotated[
    Annotated[TrialRecord, Tag("trial")] | Annotated[EventRecord, Tag("event")],
    Discriminator(_record_tag),
]


class RecordsRequest(WindowRequest):
    records: list[Record] = Field(max_length=MAX_RECORDS_PER_REQUEST)


class Receipt(BaseModel):
    status: Participation.Status
    is_current_window: bool
    feedback: dict[int, Feedback] = Field(
        default={}, description="By index, for the trials in this request that give it."
    )
    trials: list[TrialToShow] = Field(
        default=[],
        description="In a teaching study: what follows the last trial in this request. That is "
        "the next trial, with any that were decided together with it, or none at the end.",
    )


class FinishRequest(Payload):
    accept_incomplete: bool = Field(
        default=False, description="End the run even if something is missing."
    )


class WithdrawalRequest(Payload):
    erase: bool = Field(description="Delete all their answers, and any that arrive later.")
