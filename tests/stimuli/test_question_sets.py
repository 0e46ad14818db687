import io
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from PIL import Image

from jobs import running
from jobs.models import Job
from stimuli import question_sets
from stimuli.models import QuestionSet
from stimuli.questions import scenes, sheets
from tests.support.admin import finish_jobs

SETS = "/admin/stimuli/questionset"
SMALLEST = scenes.Recipe(scenes=scenes.MIN_SCENES)


def seen_in(pixels):
    """Yield each solid's shape, colour, size and place, judged from the pixels alone."""
    for place, cell in enumerate(np.split(pixels.astype(int), scenes.PLACES, axis=1)):
        if (mask := np.ptp(cell, axis=2) > 25).any():
            red, green, blue = cell[mask].mean(axis=0)
            is_yellow = min(red, green) > 1.5 * blue and 0.7 < red / green < 1.4
            brightest = ("red", "green", "blue")[np.argmax([red, green, blue])]
            size = "large" if mask.sum() > 220 else "small"
            yield shape_of(mask, cell), "yellow" if is_yellow else brightest, size, place


def shape_of(mask, cell):
    widths = mask.sum(axis=1)[mask.any(axis=1)]
    half = len(widths) // 2
    if widths[:half].sum() < 0.62 * widths[-half:].sum():
        return "cone"
    if len(widths) > 1.38 * widths.max():
        return "cylinder"
    # A cube's faces are flat, so three colours cover much of it.
    _, counts = np.unique(cell[mask], axis=0, return_counts=True)
    return "cube" if np.sort(counts)[-3:].sum() > 0.12 * mask.sum() else "ball"


@pytest.mark.slow
def test_a_stopped_render_resumes_and_every_scene_shows_what_its_data_says(
    transactional_db, tmp_path, monkeypatch
):
    job = question_sets.start(question_sets.create_set("solids", SMALLEST, None))
    encode, shutdown, drawn = sheets.encode, threading.Event(), []

    def stopping_at_the_second(content):
        drawn.append(content)
        if len(drawn) == 2:
            shutdown.set()
        return encode(content)

    monkeypatch.setattr(sheets, "encode", stopping_at_the_second)
    running.run(job.pk, shutdown)
    assert not QuestionSet.objects.get().is_ready
    call_command("render_questions", "solids", "--output", tmp_path / "solids.zip")
    assert len(drawn) == 5

    with zipfile.ZipFile(tmp_path / "solids.zip") as archive:
        solids, questions = (pd.read_csv(archive.open(f"{n}.csv")) for n in ("solids", "questions"))
        seen = [
            (number, *solid)
            for number in range(SMALLEST.scenes)
            for solid in seen_in(np.asarray(Image.open(archive.open(f"scenes/{number}.png"))))
        ]
    solids["place"] = solids.x_px // scenes.PLACE_WIDTH_PX
    assert seen == list(solids.drop(columns=["x_px", "y_px"]).itertuples(index=False, name=None))
    assert list(questions) == ["scene", "split", "kind", "question", "answer"]


@pytest.fixture
def blank_blender(monkeypatch):
    Image.new("RGB", sheets.SIZE_PX).save(blank := io.BytesIO(), "BMP")

    def draw(calls):
        yield from (blank.getvalue() for call in calls if call[0] == "render")

    monkeypatch.setattr(question_sets.process, "draw", draw)


def test_a_render_does_not_resume_from_another_versions_sheets(db, blank_blender):
    question_sets.start(question_sets.create_set("solids", SMALLEST, None))
    QuestionSet.objects.update(sheets=["old"], code_version=1)
    finish_jobs()
    made = QuestionSet.objects.get()
    assert (made.is_ready, len(made.sheets), "old" in made.sheets) == (True, 5, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("new --scenes 10", "scenes: .*500"),
        ("new --seed -1", "seed: "),
        ("a/b", "cannot be a name"),
        ("solids --seed 3", "exists with other options"),
    ],
)
def test_bad_options_are_refused_before_any_work(db, monkeypatch, arguments, cause):
    monkeypatch.setattr("stimuli.blender.program.find", lambda: None)
    question_sets.create_set("solids", SMALLEST, None)
    with pytest.raises(CommandError, match=cause):
        call_command("render_questions", *arguments.split())
    assert (Job.objects.count(), QuestionSet.objects.count()) == (0, 1)


def test_a_researcher_makes_sees_downloads_and_deletes_only_their_own_sets(
    colleague, client, blank_blender
):
    others = question_sets.create_set("theirs", SMALLEST, None)
    fields = {"name": "ours", "scenes": 500, "seed": 0}
    page = client.post(f"{SETS}/add/", fields).url
    assert "already exists" in client.post(f"{SETS}/add/", fields).text
    download = page.replace("change", "zip")
    assert client.get(download).status_code == 404
    finish_jobs()
    assert "What is just left of the" in client.get(page).text
    with zipfile.ZipFile(io.BytesIO(client.get(download).getvalue())) as archive:
        assert len(archive.namelist()) == 502
    for view in ("change", "zip"):
        assert client.get(f"{SETS}/{others.pk}/{view}/").status_code == 404
    for each in (page, f"{SETS}/{others.pk}/change/"):
        client.post(each.replace("change", "delete"), {"post": "yes"})
    assert list(QuestionSet.objects.all()) == [others]
