"""Renders a question set as a job, and reads back its scenes and questions."""

import contextlib
import csv
import functools
import io
import math
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from django.contrib.auth.models import User
from django.db import transaction
from PIL import Image

from core import code_versions, storage
from jobs import lifecycle
from jobs.models import Job
from jobs.running import Attempt

from .blender import process, shots
from .models import QuestionSet
from .questions import asking, scenes, sheets
from .questions.asking import Question
from .questions.scenes import Recipe

# These give a render's time. See docs/benchmarks/stimuli.md.
START_S, SCENE_S = 4, 0.007


def describe_work(recipe: Recipe) -> str:
    time_s = math.ceil((START_S + recipe.scenes * SCENE_S) / 10) * 10
    return f"{recipe.scenes:,} scenes take about {time_s} seconds to render."


def create_set(name: str, recipe: Recipe, owner: User | None) -> QuestionSet:
    question_set = QuestionSet(name=name, recipe=recipe.model_dump(), owner=owner)
    question_set.full_clean()
    question_set.save()
    return question_set


@transaction.atomic
def start(question_set: QuestionSet) -> Job:
    """Queue the render, or resume it if it failed or was cancelled."""
    question_set.job = job = lifecycle.enqueue(
        "render_questions",
        {"set_id": question_set.pk},
        key=f"questions-{question_set.pk}",
        title=f"Render {question_set.name}",
        owner=question_set.owner,
    )
    question_set.save(update_fields=["job"])
    return job


def render(attempt: Attempt, set_id: int) -> None:
    # A worker wrongly presumed dead must not set back a set that another has finished.
    unfinished = QuestionSet.objects.filter(pk=set_id, questions_sha256="")
    if not (question_set := unfinished.first()):
        return
    recipe, version = Recipe(**question_set.recipe), code_versions.version_of(__name__)
    # After an upgrade, the sheets so far may not show the scenes that the questions are about.
    stored = question_set.sheets if question_set.code_version == version else []
    made = scenes.draw(recipe)
    attempt.report(min(len(stored) * sheets.SCENES_PER_SHEET, len(made)), len(made))
    calls = [("place", shots.place_arguments(sheets.meshes())), *sheets.calls(made, len(stored))]
    with contextlib.closing(process.draw(calls)) as drawn:
        for content in drawn:
            stored.append(storage.images.store(sheets.encode(content)))
            unfinished.update(sheets=stored, code_version=version)
            attempt.report(min(len(stored) * sheets.SCENES_PER_SHEET, len(made)))
    questions = asking.ask(made, recipe.seed)
    unfinished.update(
        sheets=stored,
        kinds=asking.summarise(questions),
        solids_sha256=storage.arrays.store(_as_csv(scenes.Solid._fields, made.solids())),
        questions_sha256=storage.arrays.store(_as_csv(Question._fields, questions)),
    )


def kinds(question_set: QuestionSet) -> dict[str, dict[str, Any]]:
    """Return `asking.summarise`'s result in its own order, which PostgreSQL does not keep."""
    return {kind: question_set.kinds[kind] for kind in asking.KINDS if kind in question_set.kinds}


def read_questions(sha256: str) -> Iterator[Question]:
    """Yield the questions in order of scene."""
    rows = csv.reader(io.StringIO(storage.arrays.read(sha256).decode()))
    next(rows)
    return (Question(int(scene), *texts) for scene, *texts in rows)


def open_scene(sheet_hashes: Sequence[str], number: int) -> Image.Image:
    return sheets.cut(_open_sheet(sheet_hashes[number // sheets.SCENES_PER_SHEET]), number)


@functools.lru_cache(maxsize=4)
def _open_sheet(sha256: str) -> Image.Image:
    return Image.open(io.BytesIO(storage.images.read(sha256))).convert("RGB")


def write_zip(question_set: QuestionSet, file: IO[bytes]) -> None:
    """Write the scenes, questions and solids, from which a lab can make features of its own."""
    tables = {"questions": question_set.questions_sha256, "solids": question_set.solids_sha256}
    with zipfile.ZipFile(file, "w") as archive:
        for name, sha256 in tables.items():
            archive.writestr(f"{name}.csv", storage.arrays.read(sha256), zipfile.ZIP_DEFLATED)
        for number in range(question_set.recipe["scenes"]):
            content = sheets.as_png(open_scene(question_set.sheets, number))
            archive.writestr(f"scenes/{number}.png", content)


def _as_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()
