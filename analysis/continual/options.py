"""The commands' flags and the admin's forms derive from these options."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from . import LEARNERS, sources
from .data import MAX_CLASSES

MAX_SOURCES = 50
MAX_LISTED_CURRICULA = 50_000
MAX_SAMPLE = 100_000
MAX_TOP = 10_000
ABLATIONS = (
    "designer-euclidean",
    "designer-transport",
    "designer-earlier-layer",
    "designer-other-backbone",
    "designer-trained",
    "designer-random-weights",
)
DESIGNERS = ("designer", *ABLATIONS, "random", "search")
Size = Annotated[int, Field(ge=1, le=MAX_CLASSES)]


class SelectionOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: Literal["none", "paradigm-1", "paradigm-2", "nod"] = Field(
        default="none",
        description="paradigm-1 is five classes, one to a task. paradigm-2 is five fixed pairs. "
        "nod is five classes, two of them in the first task, as people learn them.",
    )
    classes: list[str] = Field(
        default=[],
        max_length=MAX_CLASSES,
        description="Classes joined by + stay in one task. By default all are used, or the "
        "first five of a public data set.",
    )
    task_sizes: list[Size] = Field(
        default=[],
        max_length=MAX_CLASSES,
        description="How many classes each task takes, as in 2, 1, 1, 1. The default is one.",
    )
    curricula: list[str] = Field(
        default=[],
        max_length=MAX_LISTED_CURRICULA,
        title="Only these curricula",
        description="Write each as in fa1+fa2>fb1>fb3>fc1. By default every order is used.",
    )
    sample: int = Field(
        default=0,
        ge=0,
        le=MAX_SAMPLE,
        description="How many curricula to draw at random. 0 takes all.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="The seed of the first run, and of any sample."
    )


class TrainingOptions(SelectionOptions):
    learners: list[Annotated[str, Field(max_length=200)]] = Field(
        default=["vanilla"],
        min_length=1,
        max_length=MAX_SOURCES,
        description=f"Choose from {', '.join(LEARNERS)}. Each may have settings, as in "
        "ewc:strength=40, lwf:temperature=2, replay:buffer=0.1 or vanilla:epochs=5.",
    )
    head: Literal["running", "centred", "paper", "linear"] = Field(
        default="running",
        description="running subtracts the mean feature of the tasks already finished. centred "
        "subtracts that of all tasks, so it is not online. With paper the seeds disagree, and "
        "with linear the curricula often all tie.",
    )
    epochs: int = Field(default=1, description="Passes through each task.")
    learning_rate: float = Field(default=0.001, description="The step size of Adam.")
    batch_size: int = Field(
        default=0, ge=0, description="0 means 64, or 4 for a stimulus set or the preset nod."
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto",
        description="auto uses a GPU where the worker has one. In the admin, only cuda "
        "gets a GPU's estimate of time.",
    )
    memory_mb: int = Field(
        default=0,
        ge=0,
        le=10**7,
        title="Memory (MB)",
        description="What a worker may use beside the data. 0 means 2,048, or 40% of a GPU's.",
    )
    max_hours: float = Field(
        default=2, gt=0, le=10_000, description="Work estimated to take longer is refused."
    )

    @field_validator("learners")
    @classmethod
    def _split_learners(cls, texts: list[str]) -> list[str]:
        return [each for text in texts for each in sources.split_learners(text)]

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        self.sources(64)
        return self

    def sources(self, usual_batch_size: int) -> list[sources.Source]:
        given = self.model_dump(include={"head", "epochs", "learning_rate"})
        given["batch_size"] = self.batch_size or usual_batch_size
        parsed = (sources.parse(t, given, {"batch_size": usual_batch_size}) for t in self.learners)
        return list({source.name: source for source in parsed}.values())


class SimulationOptions(TrainingOptions):
    seeds: int = Field(default=3, ge=1, le=100, description="Runs of each learner.")


class DesignerOptions(TrainingOptions):
    designers: list[str] = Field(
        default=["designer"],
        min_length=1,
        description=f"{', '.join(DESIGNERS)}; or ablations, for the paper's designer with all its "
        "ablations and the random baseline.",
    )
    top: int = Field(
        default=0,
        ge=0,
        le=MAX_TOP,
        description="How many of the best to keep. 0 keeps all, or 100 if there are over 40,320.",
    )
    other_backbone: str = Field(
        default="resnet50.a1_in1k", max_length=100, description="Used by designer-other-backbone."
    )
    backbone_epochs: int = Field(default=5, ge=1, le=100, description="Used by designer-trained.")
    search_budget: int = Field(
        default=0,
        ge=0,
        le=20_000,
        description="How many tasks search may train for each learner. 0 means 4% of a sweep's.",
    )
    search_for: Literal["f", "alpha"] = Field(default="f", description="What search maximises.")

    @field_validator("designers")
    @classmethod
    def _check_designers(cls, typed: list[str]) -> list[str]:
        names = []
        for name in " ".join(typed).lower().replace(",", " ").split():
            if name not in (*DESIGNERS, "ablations"):
                raise ValueError(f"There is no designer {name!r}. Use {', '.join(DESIGNERS)}.")
            names += ["designer", *ABLATIONS, "random"] if name == "ablations" else [name]
        return list(dict.fromkeys(names)) or ["designer"]
