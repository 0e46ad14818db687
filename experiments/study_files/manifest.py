"""The manifest, `study.json`, describes a study file. Every other part is named by its hash."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from experiments.paradigms.common.survey import Survey

# Format 2 adds a lab's own split. A study without one is still written in format 1.
FORMAT = 2
NAME = "study.json"
MAX_IMAGES = 200_000

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
MaybeSha256 = Annotated[str, Field(pattern=r"^([0-9a-f]{64})?$")]
Slug = Annotated[str, Field(pattern=r"^[-a-zA-Z0-9_]{1,50}$")]
Degrees = Annotated[int, Field(ge=-360, le=360)]


def image_path(sha256: str) -> str:
    return f"images/{sha256}.webp"


def array_path(sha256: str) -> str:
    return f"features/{sha256}.npy"


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, from_attributes=True)


class Image(Part):
    name: str = Field(min_length=1, max_length=200)
    class_name: str = Field(min_length=1, max_length=100)
    instance: str = Field(max_length=200)
    role: Literal["training", "test", "either", "solid", "spare"]
    azimuth_deg: Degrees | None
    elevation_deg: Degrees | None
    sha256: Sha256
    explanation_sha256: MaybeSha256
    explanation_entropy: float | None
    # An empty split is left out, so that studies without one keep their fingerprints.
    split: Literal["", "train", "test"] = Field("", exclude_if=lambda split: not split)


class Chunk(Part):
    vectors: Sha256
    maps: MaybeSha256


class Features(Part):
    name: str = Field(min_length=1, max_length=120)
    backbone: str = Field(max_length=100)
    weights_sha256: MaybeSha256
    chunks: list[Chunk] = Field(min_length=1)


class Stimuli(Part):
    name: Slug
    source: Literal["fribbles", "meshes", "imported"]
    recipe: dict[str, Any]
    meshes: list[dict[str, Any]]
    sha256: Sha256


class Stage(Part):
    """A stage is the study or its follow-up. The paradigm checks its settings and texts."""

    # These are the fields of Study that a copy keeps, such as places per condition.
    places: dict[str, int]
    settings: dict[str, Any]
    texts: dict[str, str]
    survey: Survey


class Manifest(Part):
    format: Literal[1, 2]
    made_by: str
    title: str = Field(min_length=1, max_length=200)
    name: Slug
    paradigm: str
    design: Stage
    follow_up: Stage | None
    stimuli: Stimuli
    images: list[Image] = Field(max_length=MAX_IMAGES)
    features: list[Features]
    # Test trials are drawn from the images with these names.
    held_out: list[str]
    # This is what the paradigm prepared for the design, such as teaching sets.
    prepared: dict[str, Any] | None

    def image_hashes(self) -> set[str]:
        return {
            sha for each in self.images for sha in (each.sha256, each.explanation_sha256) if sha
        }

    def array_hashes(self) -> set[str]:
        chunks = (chunk for each in self.features for chunk in each.chunks)
        return {sha256 for chunk in chunks for sha256 in (chunk.vectors, chunk.maps) if sha256}
