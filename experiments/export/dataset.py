"""Writes the dataset's files."""

import contextlib
import json
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.utils import timezone

from core.tables.cells import CsvFormatter, cell
from experiments.models import ConsentText, Participation, Study
from experiments.privacy import audit
from experiments.studies import designs

from . import columns, runs, tables
from .processes import sharing_out

DESCRIPTION_FILE = "dataset_description.json"
ROWS: dict[str, Callable[[runs.Run], Iterator[tables.Row | tables.Cells]]] = {
    "participants": tables.participants,
    "trials": tables.trials,
    "events": tables.events,
    "results": tables.results,
    "retention": tables.retention,
}


class FolderNotEmptyError(Exception):
    pass


def write(
    study: Study,
    folder: Path,
    also: Sequence[str] = (),
    username: str = audit.COMMAND_LINE,
    processes: int = 1,
) -> Counter[str]:
    """Export live participants and the modes in `also`. Returns each table's number of rows.

    An earlier export of the study is replaced, and other files are left alone. The description
    is removed first and moved in last, so an interrupted export never looks complete.
    """
    description = folder / DESCRIPTION_FILE
    if (
        description.exists()
        and json.dumps(_identifier(study)).encode() not in description.read_bytes()
    ):
        raise FolderNotEmptyError(f"{folder} holds a different dataset. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
        draft = Path(scratch)
        layout = columns.columns_by_table(study)
        counts = _write_tables(
            study, layout, draft / "data", [Participation.Mode.LIVE, *also], processes
        )
        _write_materials(study, draft / "materials")
        _write_json(draft / DESCRIPTION_FILE, _describe(study, layout, also))
        detail = f"The data. Participants: {counts['participants']}."
        for part in filter(None, [study, study.second_part]):
            audit.record(part, username, audit.Action.EXPORTED, detail)
        description.unlink(missing_ok=True)
        for file in [*draft.glob("*/*"), draft / DESCRIPTION_FILE]:
            destination = folder / file.relative_to(draft)
            destination.parent.mkdir(exist_ok=True)
            file.replace(destination)
    return counts


def write_zip(study: Study, output: IO[bytes], also: Sequence[str], username: str) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        write(study, Path(scratch), also, username)
        for file in sorted(Path(scratch).rglob("*.*")):
            archive.write(file, file.relative_to(scratch))


def _write_tables(
    study: Study, layout: dict[str, list[str]], folder: Path, modes: list[str], processes: int
) -> Counter[str]:
    folder.mkdir()
    # Psych-DS allows only letters and digits in the values of a file name.
    prefix = f"study-{re.sub('[^A-Za-z0-9]', '', study.slug) or study.pk}"
    counts = Counter(dict.fromkeys(layout, 0))
    reader = runs.Reader(study, modes)
    with contextlib.ExitStack() as stack:
        files = {}
        for table, names in layout.items():
            files[table] = stack.enter_context(
                (folder / f"{prefix}_table-{table}_data.csv").open("wb")
            )
            files[table].write(CsvFormatter().format_rows([names])[0].encode())
        render = partial(_render, reader, layout)
        for rendered in stack.enter_context(sharing_out(render, reader.batches(), processes)):
            for table, (count, content) in rendered.items():
                files[table].write(content)
                counts[table] += count
    return counts


def _render(
    reader: runs.Reader, layout: dict[str, list[str]], ids: list[int]
) -> dict[str, tuple[int, bytes]]:
    """These participants' rows of each table, with their number."""
    batch, formatter, rendered = reader.read(ids), CsvFormatter(), {}
    for table, names in layout.items():
        rows = (row for run in batch for row in ROWS[table](run))
        written = formatter.format_rows(
            map(row.get, names) if isinstance(row, dict) else row for row in rows
        )
        rendered[table] = len(written), "".join(written).encode()
    return rendered


def _write_materials(study: Study, folder: Path) -> None:
    folder.mkdir()
    for consent in ConsentText.objects.filter(pk__in=study.participations.values("consent")):
        (folder / f"consent-{consent.sha256[:12]}.html").write_text(consent.html, "utf-8")
    for design in designs.in_use(study).select_related("stimulus_set"):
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
            "survey": design.survey,
            "conditions": design.conditions,
        }
        if preparation := design.preparation:
            content |= {"features": preparation.features.name, "prepared": preparation.content}
        _write_json(folder / f"design-{design.version}.json", content)


def _describe(study: Study, layout: dict[str, list[str]], also: Sequence[str]) -> dict[str, Any]:
    extra = " and ".join(sorted(set(also)))
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "identifier": _identifier(study),
        "name": f"{study.title} (includes {extra} runs)" if extra else study.title,
        "description": f"Data of the study {study.slug}, from psychlab {version('psychlab')}. "
        + (f"It includes {extra} runs, which the mode and source columns mark. " if extra else "")
        + "An empty cell has no value. Text that a spreadsheet would take for a formula has an "
        "apostrophe put before it. materials/ holds the designs and consent texts.",
        "dateCreated": cell(timezone.now()),
        "variableMeasured": [
            {"@type": "PropertyValue", "name": name, "description": description}
            for name, description in columns.described(study, layout).items()
        ],
    }


def _identifier(study: Study) -> str:
    return f"psychlab-study-{study.slug}"


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
