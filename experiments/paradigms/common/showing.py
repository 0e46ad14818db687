"""What the page is told about a trial that it is about to show. None of it gives away a class."""

from pydantic import BaseModel, Field

from .plans import Plan


class ImagePlace(BaseModel):
    bundle: str
    bundle_size: int = Field(description="The number of images in the bundle.")
    offset: int
    explanation_offset: int | None


class Timing(BaseModel):
    fixation_ms: float
    image_ms: float
    mask_ms: float


class Rest(BaseModel):
    block: int = Field(description="The block that has just ended, counting from 1.")
    least_s: float


class TrialToShow(BaseModel):
    index: int
    kind: str
    number: int = Field(description="Within its phase, counting from 1.")
    count: int = Field(description="The most trials that its phase can have.")
    image: ImagePlace
    label: str | None = Field(description="Set for a study trial, whose one answer it is.")
    timing: Timing | None = Field(description="Without it, the image stays until it is answered.")
    rest: Rest | None = Field(description="A rest that comes before the trial.")
    intro: list[str] = Field(description="The names of the texts that come before the trial.")
    position_text: str = Field(description="The name of the text that gives `number` of `count`.")
    joins_pool: bool = Field(description="Whether it enters the history pool once answered.")


def image_places(plan: Plan, start: int, stop: int) -> list[ImagePlace]:
    """Finds the images of a range of trials. The plan's bundles must be in the trials' order."""
    places: list[ImagePlace] = []
    first = len(plan.trials)
    # Going backwards keeps this quick for the latest trials of a long run.
    for name, bundle in reversed(plan.bundles.items()):
        if first <= start:
            break
        count = len(bundle.image_ids)
        first -= count
        places += [
            ImagePlace(
                bundle=name,
                bundle_size=count + len(bundle.explanations),
                offset=offset,
                explanation_offset=count + offset if bundle.explanations else None,
            )
            for offset in reversed(range(max(start - first, 0), min(stop - first, count)))
        ]
    return places[::-1]
