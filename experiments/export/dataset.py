"""Writes the dataset's files."""

import contextlib
import csv
import json
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.utils import timezone

from experiments.models import Participation, Study

from . import columns, runs, tables
from .cells import cell

DESCRIPTION_FILE = "dataset_description.json"
ROWS = {
    "participants": tables.participants,
    "trials": tables.trials,
    "events": tables.events,
    "results": tables.results,
}


class OccupiedFolder(Exception):
    pass


def write(study: Study, folder: Path, also: Sequence[str] = ()) -> Counter[str]:
    """Export live participants and the modes in `also`. Returns each table's number of rows.

    An earlier export of the study is replaced, and other files are left alone. The description
    is removed first and moved in last, so an interrupted export never looks complete.
    """
    description = folder / DESCRIPTION_FILE
    if (
        description.exists()
        and json.dumps(_identifier(study)).encode() not in description.read_bytes()
    ):
        raise OccupiedFolder(f"{folder} holds a different dataset. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
        draft = Path(scratch)
        counts = _write_tables(study, draft / "data", [Participation.Mode.LIVE, *also])
        _write_designs(study, draft / "materials")
        _write_json(draft / DESCRIPTION_FILE, _describe(study, also))
        description.unlink(missing_ok=True)
        for file in [*draft.glob("*/*"), draft / DESCRIPTION_FILE]:
            destination = folder / file.relative_to(draft)
            destination.parent.mkdir(exist_ok=True)
            file.replace(destination)
    return counts


def write_zip(study: Study, output: IO[bytes], also: Sequence[str] = ()) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        write(study, Path(scratch), also)
        for file in sorted(Path(scratch).rglob("*.*")):
            archive.write(file, file.relative_to(scratch))


def _write_tables(study: Study, folder: Path, modes: list[str]) -> Counter[str]:
    folder.mkdir()
    # Psych-DS allows only letters and digits in the values of a file name.
    prefix = f"study-{re.sub('[^A-Za-z0-9]', '', study.slug) or study.pk}"
    counts = Counter(dict.fromkeys(ROWS, 0))
    with contextlib.ExitStack() as files:
        writers = {}
        for table, names in columns.of(study.paradigm).items():
            path = folder / f"{prefix}_table-{table}_data.csv"
            file = files.enter_context(path.open("w", encoding="utf-8", newline=""))
            writers[table] = csv.DictWriter(file, names)
            writers[table].writeheader()
        for run in runs.read(study, modes):
            for table, rows_of in ROWS.items():
                rows = [{name: cell(value) for name, value in row.items()} for row in rows_of(run)]
                writers[table].writerows(rows)
                counts[table] += len(rows)
    return counts


def _write_designs(study: Study, folder: Path) -> None:
    folder.mkdir()
    for design in study.designs.select_related("stimulus_set"):
        stimuli = design.stimulus_set
        content = {
            "version": design.version,
            "paradigm": study.paradigm_name,
            "stimuli": {
                "name": stimuli.name,
                "source": stimuli.source,
                "sha256": design.stimuli_sha256,
                **stimuli.recipe,
            },
            "settings": design.settings,
            "texts": design.texts,
            "conditions": design.conditions,
        }
        if preparation := design.preparation:
            content |= {"features": preparation.features.name, "prepared": preparation.content}
        _write_json(folder / f"design-{design.version}.json", content)


def _describe(study: Study, also: Sequence[str]) -> dict[str, Any]:
    extra = " and ".join(sorted(set(also)))
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "identifier": _identifier(study),
        "name": f"{study.title} (includes {extra} runs)" if extra else study.title,
        "description": f"Data of the study {study.slug}, from psychlab {version('psychlab')}. "
        + (f"It includes {extra} runs, which the mode and source columns mark. " if extra else "")
        + "An empty cell has no value. Text that a spreadsheet would take for a formula has an "
        "apostrophe put before it. materials/ holds each version of the design.",
        "dateCreated": cell(timezone.now()),
        "variableMeasured": [
            {"@type": "PropertyValue", "name": name, "description": description}
            for name, description in columns.described(study.paradigm).items()
        ],
    }


def _identifier(study: Study) -> str:
    return f"psychlab-study-{study.slug}"


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
