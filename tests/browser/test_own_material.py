"""A lab's own images go from their import, through the admin and Chromium, to an export."""

import shutil

import pytest
from django.core.management import call_command

from experiments.models import Study
from stimuli.models import StimulusSet
from tests.support.admin import edit_design, finish_jobs, launch, open_tab
from tests.support.material import PUBLIC_SETS, lab_files, needs_public_sets, write
from tests.support.person import FINISHED, POOL
from tests.support.studies import export


def open_study(admin, server, paradigm, **settings):
    admin.goto(f"{server.url}/admin/stimuli/stimulusset/{StimulusSet.objects.get().pk}/change/")
    admin.get_by_role("link", name="Create a study").click()
    admin.get_by_label("Title").press_sequentially("Own")
    admin.check(f"[name=paradigm_name][value={paradigm}]")
    admin.get_by_role("button", name="Save", exact=True).click()
    edit_design(admin, **settings)
    if paradigm == "teaching":
        finish_jobs()
        open_tab(admin, "Teaching sets")
        admin.get_by_role("heading", name="alta+review").wait_for()
    launch(admin)


def take_part(person):
    person.go_until(POOL, "page: Test")
    if person.screen() == POOL:
        person.page.keyboard.press("Digit1")
    person.go_until(FINISHED).page.close()
    return person.pressed


@needs_public_sets
@pytest.mark.parametrize(
    ("folder", "target"), [("woodpecker", "Red_bellied_Woodpecker"), ("chinese-characters", "")]
)
def test_a_public_set_is_taught(admin, server, visit, tmp_path, folder, target):
    call_command("import_stimuli", folder, PUBLIC_SETS / folder)
    length = {"teaching_trials": 3, "test_trials": 4, "teaching_sets": 2}
    open_study(admin, server, "teaching", target_class=target, blank_ms=0, **length)
    pressed = [label for _ in range(4) for label in take_part(visit("/s/own/"))]
    tables = export(Study.objects.get(), tmp_path)
    trials = tables["trials"]
    assert list(trials.response_label) == pressed
    assert list(trials.kind) == (["teach"] * 3 + ["test"] * 4) * 4
    assert all((PUBLIC_SETS / folder / "images" / name).exists() for name in trials.stimulus)
    assert set(trials.choice_count) == {2 if target else 3}
    reviews = dict(tables["participants"][["teacher", "reviews"]].to_numpy())
    assert reviews == {"random": 0, "strict": 0, "explain": 0, "alta": 1}


@needs_public_sets
def test_the_woodpeckers_are_a_curriculum_study(admin, server, visit, tmp_path):
    call_command("import_stimuli", "birds", PUBLIC_SETS / "woodpecker/images")
    pace = {"training_s": 2, "fixation_ms": 250, "blank_ms": 0, "test_trials_per_class": 1}
    open_study(admin, server, "curriculum", **pace)
    person = visit("/s/own/").go_until("training")
    slides = set()
    for _ in range(4):
        person.let_pass(400)
        slides.add(person.page.evaluate("document.querySelector('.training canvas').toDataURL()"))
    assert len(slides) == 4
    person.go_until(FINISHED)

    tables = export(Study.objects.get(), tmp_path)
    assert list(tables["trials"].response_label) == person.pressed
    assert "Red headed Woodpecker" in set(tables["trials"].true_label)
    assert list(tables["results"].task) == [1, 2]
    plan = Study.objects.get().participations.get().plan
    trained = {i for bundle in plan.bundles.values() if bundle.is_shared for i in bundle.image_ids}
    assert trained
    assert not trained & {trial.image_id for trial in plan.trials}


def test_a_refused_zip_is_explained_and_the_mended_folder_uploads(
    admin, server, tmp_path, settings
):
    folder = write(tmp_path / "Bäume", lab_files(3, features=False) | {"ash/bad.jpg": b"words"})

    def upload(choose):
        admin.goto(f"{server.url}/admin/stimuli/stimulusset/")
        admin.get_by_role("link", name="Import images").click()
        admin.get_by_label("Name").fill("trees")
        choose()
        admin.wait_for_function("() => document.querySelector('[name=images]').validity.valid")
        with admin.expect_navigation():
            admin.get_by_role("button", name="Import images").click()
        # The job's page refreshes itself.
        finish_jobs()

    archive = shutil.make_archive(tmp_path / "trees", "zip", folder)
    upload(lambda: admin.set_input_files("[name=images]", archive))
    admin.get_by_text("ash/bad.jpg: it is not an image").wait_for()
    assert not StimulusSet.objects.exists()

    (folder / "ash/bad.jpg").unlink()
    upload(lambda: admin.locator("[webkitdirectory]").first.set_input_files(folder))
    admin.get_by_text("9 images of 128 × 128 pixels").wait_for()
    assert StimulusSet.objects.get().owner.username == "researcher"
    assert list((settings.MEDIA_ROOT / "uploads").iterdir()) == []
