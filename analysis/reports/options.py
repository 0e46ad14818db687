from pydantic import BaseModel, ConfigDict, Field


class TableOptions(BaseModel):
    """These options apply to tables, as well as to studies."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    pool: bool = Field(
        default=False,
        description="Treat a design's versions, and sources with one name, as one source. By "
        "default each is a source of its own.",
    )
    recall_learners: list[str] = Field(
        default=[],
        max_length=100,
        title="Learners for Recall",
        description="The designers should find these learners' best. By default these are all "
        "that do not replay.",
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="The seed of all resampling.")


class Options(TableOptions):
    include_simulated: bool = Field(
        default=False,
        title="Include simulated participants",
        description="They are a source of their own, and are labelled as simulated.",
    )
    design_version: int = Field(
        default=0, ge=0, lt=2**31, description="Take only this version of each study. 0 takes all."
    )
