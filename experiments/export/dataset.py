import contextlib
import csv
import io
import json
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.utils import timezone

from core.tables.cells import cell
from experiments.errors import ActionRefusedError
from experiments.models import ConsentText, Participation, Study
from experiments.privacy import audit
from experiments.studies import designs

from . import columns, runs, tables
from .process_pool import parallel_map
from .reading import DESCRIPTION_FILE

ROWS: dict[str, Callable[[runs.Run], Iterator[tables.Row | tables.Cells]]] = {
    "participants": tables.participants,
    "trials": tables.trials,
    "events": tables.events,
    "results": tables.results,
    "retention": tables.retention,
}


def write(
    study: Study,
    folder: Path,
    extra_modes: Sequence[str] = (),
    username: str = audit.COMMAND_LINE,
    process_count: int = 1,
) -> Counter[str]:
    """Export live participants and the modes in `extra_modes`. Return each table's row count.

    An earlier export of the study is replaced, and other files are left alone. The description
    is removed first and moved in last, so an interrupted export never looks complete.
    """
    description, identifier = folder / DESCRIPTION_FILE, json.dumps(_identifier(study)).encode()
    if description.exists() and identifier not in description.read_bytes():
        raise ActionRefusedError(f"{folder} holds a different dataset. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
        draft = Path(scratch)
        layout = columns.columns_by_table(study)
        modes = [Participation.Mode.LIVE, *extra_modes]
        counts = _write_tables(runs.Reader(study, modes), layout, draft / "data", process_count)
        _write_materials(study, draft / "materials")
        if decisions := _decisions(study, modes):
            _write_json(draft / "materials" / "stages.json", decisions)
        _write_json(draft / DESCRIPTION_FILE, _description(study, layout, extra_modes))
        detail = f"The data. Participants: {counts['participants']}."
        for part in filter(None, [study, study.second_part]):
            audit.record(part, username, audit.Action.EXPORTED, detail)
        description.unlink(missing_ok=True)
        for file in [*draft.glob("*/*"), draft / DESCRIPTION_FILE]:
            destination = folder / file.relative_to(draft)
            destination.parent.mkdir(exist_ok=True)
            file.replace(destination)
    return counts


def write_zip(study: Study, output: IO[bytes], extra_modes: Sequence[str], username: str) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        write(study, Path(scratch), extra_modes, username)
        for file in sorted(Path(scratch).rglob("*.*")):
            archive.write(file, file.relative_to(scratch))


def _write_tables(
    reader: runs.Reader, layout: dict[str, list[str]], folder: Path, process_count: int
) -> Counter[str]:
    folder.mkdir()
    # Psych-DS allows only letters and digits in the values of a file name.
    prefix = f"study-{re.sub('[^A-Za-z0-9]', '', reader.study.slug) or reader.study.pk}"
    counts = Counter(dict.fromkeys(layout, 0))
    with contextlib.ExitStack() as stack:
        files = {}
        for table, names in layout.items():
            path = folder / f"{prefix}_table-{table}_data.csv"
            files[table] = stack.enter_context(path.open("w", encoding="utf-8", newline=""))
            csv.writer(files[table]).writerow(names)
        format_batch = partial(_format_batch, reader, layout)
        for batch in parallel_map(format_batch, reader.batches(), process_count):
            for table, (count, text) in batch.items():
                files[table].write(text)
                counts[table] += count
    return counts


def _format_batch(
    reader: runs.Reader, layout: dict[str, list[str]], ids: list[int]
) -> dict[str, tuple[int, str]]:
    """Return the row count and the CSV text of each table, for these participants."""
    # Most values repeat, and formatting each only once takes a third off the export's time.
    format_value = cache(lambda value: "" if value is None else str(cell(value)))
    batch, formatted = reader.read(ids), {}
    for table, names in layout.items():
        rows = [row for run in batch for row in ROWS[table](run)]
        values = (map(row.get, names) if isinstance(row, dict) else row for row in rows)
        csv.writer(text := io.StringIO()).writerows(map(format_value, row) for row in values)
        formatted[table] = len(rows), text.getvalue()
    return formatted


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


def _decisions(study: Study, modes: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {
            "mode": stage.mode,
            "stage": stage.number,
            "decided_at": cell(stage.decided_at),
            "rule_sha256": stage.rule_sha256,
            **stage.decision.model_dump(),
            "scores_used": (used := {str(e.participation): e.score for e in stage.inputs.all()}),
            "scores_since_erased": stage.input_count - len(used),
        }
        for stage in study.stages.filter(mode__in=modes)
        .order_by("pk")
        .prefetch_related("inputs__participation")
    ]


def _description(
    study: Study, layout: dict[str, list[str]], extra_modes: Sequence[str]
) -> dict[str, Any]:
    extra = " and ".join(sorted(set(extra_modes)))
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
            for name, description in columns.descriptions(study, layout).items()
        ],
    }


def _identifier(study: Study) -> str:
    return f"psychlab-study-{study.slug}"


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
