import io
from collections.abc import Sequence

from PIL import Image

from analysis import plotting
from analysis.models import CurriculumRun
from analysis.sweeps import class_features, example_sets
from stimuli.models import Stimulus, StimulusSet

# Thumbnails are twice the size at which they are shown, for high-density screens.
SIDE_PX = 112


def from_stimulus_set(stimulus_set: StimulusSet, classes: Sequence[str]) -> dict[str, str]:
    """Return a thumbnail's data URL for each of the classes that the set has."""
    spellings = {name.casefold(): name for name in classes}
    # Sorting the roles in reverse puts training views before test views.
    examples = sorted(stimulus_set.examples(), key=lambda each: each.role, reverse=True)
    firsts: dict[str, Stimulus] = {}
    for each in examples:
        name = each.class_name
        firsts.setdefault(name if name in classes else spellings.get(name.casefold(), ""), each)
    return {n: _url(class_features.open_image(firsts[n].sha256)) for n in classes if n in firsts}


def from_dataset(run: CurriculumRun, classes: Sequence[str]) -> dict[str, str]:
    """Return thumbnails, or raise ValueError or BackboneError if the data set cannot be read."""
    names = run.selection["classes"]
    by_class = dict(
        zip(map(str.casefold, names), example_sets.load(run).images(names), strict=True)
    )
    return {name: _url(class_features.open_image(by_class[name.casefold()][0])) for name in classes}


def _url(image: Image.Image) -> str:
    image.thumbnail((SIDE_PX, SIDE_PX))
    image.save(encoded := io.BytesIO(), "webp", quality=85)
    return plotting.data_url(encoded.getvalue(), "image/webp")
