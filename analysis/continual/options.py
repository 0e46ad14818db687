"""The commands' flags and the admin's forms derive from these options."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from . import LEARNERS, sources
from .data import MAX_CLASSES

MAX_SOURCES = 50
MAX_LISTED_CURRICULA = 50_000
MAX_SAMPLE = 100_000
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
    tasks: int = Field(
        default=0,
        ge=0,
        le=MAX_CLASSES,
        title="Or a number of tasks",
        description="Share the classes equally among this many tasks, as with 100 classes in 10.",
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
        description=f"Choose from {', '.join(LEARNERS)}; or all; or paper, for the first four. "
        "Each may have settings, as in ewc:strength=40, lwf:temperature=2, "
        "replay:buffer=0.1 or vanilla:epochs=5.",
    )
    scenario: Literal["class", "task", "domain"] = Field(
        default="class",
        description="With class, a learner chooses among all classes. With task, it is told the "
        "task and chooses within it. With domain, the k-th class of every task has the answer k. "
        "The last two need two or more classes in each task.",
    )
    head: Literal["auto", "running", "mlp", "centred", "paper", "linear"] = Field(
        default="auto",
        description="auto means running, or mlp for questions. running is one layer, after "
        "subtracting the mean feature of the tasks already finished, and mlp adds a hidden layer. "
        "centred subtracts the mean of all tasks, so it is not online. With paper the seeds "
        "disagree, and with linear the curricula often all tie.",
    )
    epochs: int = Field(
        default=0, ge=0, description="Passes through each task. 0 means the usual number, 1."
    )
    learning_rate: float = Field(default=0.001, description="The step size of Adam.")
    batch_size: int = Field(
        default=0,
        ge=0,
        description="0 means 64, or 4 for a stimulus set, a table or the preset nod.",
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
        # The usual head is not known yet, and this one has the most settings.
        self.sources(64, {"head": "mlp"})
        return self

    @property
    def memory_bytes(self) -> int | None:
        return self.memory_mb * 1024**2 or None

    def sources(
        self, usual_batch_size: int, usual_settings: Mapping[str, object] = {}
    ) -> list[sources.Source]:
        given = {
            name: value
            for name, value in self.model_dump(include=set(sources.DEFAULTS)).items()
            if name == "learning_rate" or value not in (0, "auto")
        }
        usual = {"batch_size": usual_batch_size, **usual_settings}
        parsed = (sources.parse(text, given, usual) for text in self.learners)
        return list({source.name: source for source in parsed}.values())


class SimulationOptions(TrainingOptions):
    seeds: int = Field(default=3, ge=1, le=100, description="Runs of each learner.")
    train: Literal["head", "last-block", "all"] = Field(
        default="head",
        description="What learns: only the head, the backbone's last block too, or the whole "
        "backbone. The last two need images, and take a thousand times as long or more.",
    )
