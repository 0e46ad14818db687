import zipfile
from importlib.metadata import version
from typing import IO

from core import storage
from experiments.errors import ActionRefusedError
from experiments.models import Design, Study
from experiments.privacy import audit
from experiments.studies import drafts, preparations
from stimuli.models import FeatureSet

from . import manifest
from .manifest import Manifest, Stage


def build_manifest(study: Study) -> Manifest:
    """Describe the current design of a study and of any follow-up, given either of them."""
    study = study.first_part
    design, later = study.current_design(), study.second_part
    if not design.is_ready:
        raise ActionRefusedError(
            f"Wait for the job “{design.unfinished_job}”. The study file includes its result."
        )
    stimulus_set, material = design.stimulus_set, preparations.material_of_design(design)
    held_out = study.paradigm.held_out(design.typed_settings(), material)
    return Manifest.model_validate(
        {
            "format": manifest.FORMAT if any(image.split for image in material.images) else 1,
            "made_by": f"psychlab {version('psychlab')}",
            "title": study.title,
            "name": study.slug,
            "paradigm": study.paradigm_name,
            "design": _stage(study),
            "follow_up": later and _stage(later),
            "stimuli": stimulus_set,
            "images": sorted(stimulus_set.stimuli.all(), key=str),
            "features": _features(design),
            "held_out": [image.name for image in held_out],
            "prepared": design.preparation and design.preparation.content,
        }
    )


def write(study: Study, output: IO[bytes], username: str) -> None:
    study = study.first_part
    content, preparer = build_manifest(study), study.paradigm.preparer
    made = (
        preparer.image_hashes(preparations.material_of_design(study.current_design()))
        if preparer
        else []
    )
    try:
        with zipfile.ZipFile(output, "w") as archive:
            archive.writestr(manifest.NAME, content.model_dump_json(indent=1), zipfile.ZIP_DEFLATED)
            for sha256 in sorted({*content.image_hashes(), *made}):
                archive.writestr(manifest.image_path(sha256), storage.images.read(sha256))
            for sha256 in sorted(content.array_hashes()):
                array = storage.arrays.read(sha256)
                archive.writestr(manifest.array_path(sha256), array, zipfile.ZIP_DEFLATED, 1)
    except storage.DamagedFileError as error:
        raise ActionRefusedError(f"The study's material is damaged: {error}") from error
    audit.record(study, username, audit.Action.EXPORTED, "The study file, which holds no data.")


def _features(design: Design) -> list[FeatureSet]:
    """Pick one feature set of each name: the one that the design uses, or else the latest."""
    by_name = {each.name: each for each in design.stimulus_set.feature_sets.filter(is_ready=True)}
    if design.preparation:
        by_name[design.preparation.features.name] = design.preparation.features
    return list(by_name.values())


def _stage(study: Study) -> Stage:
    design, places = study.current_design(), drafts.copied_fields(study)
    del places["paradigm_name"]
    return Stage(
        places=places,
        settings=design.typed_settings().model_dump(),
        texts=design.typed_texts().model_dump(),
        survey=design.typed_survey(),
    )
