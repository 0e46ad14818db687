"""This module reports on one of the site's own teaching studies, with its features and images."""

import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from PIL import Image

from analysis.reports import rosters
from analysis.reports.rosters import Roster
from analysis.reports.studies import Mode, on_roster, used_designs
from core import storage
from experiments.models import Design, Study
from stimuli import features as stored_features
from stimuli.models import Stimulus

from . import reading, sources
from .options import Options
from .sources import Features, Source

if TYPE_CHECKING:
    from analysis.reports.answers.section import ImageOpener
    from analysis.reports.document import Report
    from core.tables.frames import PathOrFrame


def read(
    study: Study, designs: Sequence[Design], mode: str, roster: Roster | None = None
) -> Source:
    found = reading.read(study, designs, mode, roster)
    numbers = [each.version for each in designs]
    cautions = sources.other_versions(numbers, len(found.sample.ids_in_other_versions))
    if len({each.stimuli_sha256 for each in designs}) > 1:
        cautions.append("The pooled versions have different stimuli.")
    if mode == Mode.PREVIEW:
        cautions.append("These are preview runs. They say nothing about how participants learn.")
    if mode == Mode.LIVE and study.state == Study.State.OPEN:
        cautions.append(
            "The study is still open. Stopping it because a test looks good makes that test's p "
            "too small."
        )
    method = (
        f"The data are the {mode} runs of the study {study.slug}, in version "
        f"{', '.join(map(str, numbers))} of its design. Usable finishers count, without their "
        "flagged test trials."
    )
    return Source(study.slug, found, method, cautions, mode == Mode.SIMULATED)


def report(
    study: Study,
    options: Options,
    roster: Roster | None = None,
    features: "PathOrFrame | None" = None,
    on_progress: Callable[[], None] = lambda: None,
) -> "Report":
    """Without a roster, people are taken as they stand now. `features` replaces the study's own."""
    # The late import keeps scikit-learn out of the web process, which needs only `read`.
    from analysis.reports import document

    from . import report as building

    roster = roster or rosters.take([study])
    mode, designs = _choose(study, options, roster)
    source = read(study, designs, mode, roster)
    if not source.found.people:
        raise ValueError(f"The study {study} has no usable finisher yet.")
    live = on_roster(study, roster).filter(mode=Mode.LIVE).count() * (mode != Mode.LIVE)
    given, notes = (
        (_features(designs), []) if features is None else building.read_features(features)
    )
    source = replace(source, cautions=[*source.cautions, *sources.live_left_out(live), *notes])
    trials = reading.trials_of([each.id for each in source.found.people if each.id])
    options = options.model_copy(update={"title": options.title or study.title})
    paths = document.paths_among([features])
    return building.build(source, trials, given, _opener(designs), options, on_progress, paths)


def _choose(study: Study, options: Options, roster: Roster) -> tuple[str, list[Design]]:
    if study.follows_id:
        raise ValueError(
            f"The study {study} is a follow-up. Its first part's export joins the two."
        )
    if study.paradigm_name != "teaching":
        raise ValueError(f"The study {study} is not a teaching study. Use compare_rankings for it.")
    people = on_roster(study, roster)
    has_simulated = people.filter(mode=Mode.SIMULATED).exists()
    mode = Mode.SIMULATED if options.include_simulated and has_simulated else Mode.LIVE
    if not (used := list(used_designs(people.filter(mode=mode)))):
        if has_simulated:
            raise ValueError(
                f"The study {study} has only simulated participants. Include them (--include "
                "simulated)."
            )
        raise ValueError(f"The study {study} has no participants yet.")
    chosen = options.choose_versions([each.version for each in used], f"The study {study}")
    return mode, [each for each in used if each.version in chosen]


def _features(designs: Sequence[Design]) -> Features | str:
    """Return the features that the teachers used, or else say why there are none."""
    own = {each.preparation and each.preparation.features for each in designs}
    if len(own) > 1:
        return "Machines are left out, because the pooled versions have different features."
    if not ((found := own.pop()) and found.is_ready):
        return "Machines are left out, because the study has no features."
    examples = found.stimulus_set.examples()
    return Features(
        f"the study's features ({found.name})",
        [each.name for each in examples],
        [each.class_name for each in examples],
        stored_features.vectors(found),
    )


def _opener(designs: Sequence[Design]) -> "ImageOpener":
    stimuli = Stimulus.objects.filter(stimulus_set__in=[each.stimulus_set_id for each in designs])

    def open_image(name: str) -> Image.Image | None:
        # Pooled versions may have different images of one name.
        hashes = set(stimuli.filter(name=name).values_list("sha256", flat=True))
        return Image.open(io.BytesIO(storage.images.read(*hashes))) if len(hashes) == 1 else None

    return open_image
