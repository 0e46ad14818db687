"""Follows the tutorial in a browser, from a zip of images to its script in R."""

import io
import re
import shutil
import subprocess
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from core.storage import images
from jobs.models import WorkerHeartbeat
from tests.manual.pages import blocks
from tests.support.admin import edit_design, follow, launch, open_tab, press
from tests.support.material import encoded, write
from tests.support.person import FINISHED, Person
from tests.support.processes import ROOT, wait_until
from tests.support.studies import read_dataset

FOLDERS = {"fa1": "Alder", "fb1": "Birch", "fc1": "Cedar"}
PACE = {"training_s": 0.3, "fixation_ms": 250, "blank_ms": 0, "test_trials_per_class": 3}
CONSENT = "# Before you begin\n\nOur ethics board approved these words."


@pytest.fixture
def archive(rendered_rows, tmp_path):
    files = {}
    for name, folder in FOLDERS.items():
        views = [row for row in rendered_rows if (row["class_name"], row["role"]) == (name, "test")]
        for number, view in enumerate(views[:24]):
            # Small images are much quicker to import and to show.
            image = Image.open(io.BytesIO(images.read(view["sha256"]))).reduce(4)
            files[f"{folder}/{number}.png"] = encoded(image)
    return shutil.make_archive(tmp_path / "objects", "zip", write(tmp_path / "objects", files))


@pytest.fixture
def screenshot(admin, request):
    """With --screenshots, the test renews the tutorial's pictures."""

    def take(name, height_px=640):
        if request.config.getoption("--screenshots"):
            admin.set_viewport_size({"width": 1280, "height": height_px})
            admin.evaluate("scrollTo(0, 0)")
            picture = Image.open(io.BytesIO(admin.screenshot())).convert("RGB").quantize()
            picture.save(ROOT / f"docs/images/tutorial-{name}.png", optimize=True)

    return take


def download(page, button, folder):
    open_tab(page, "Data")
    with page.expect_download() as started:
        press(page, button)
    zipfile.ZipFile(started.value.path()).extractall(folder)
    return read_dataset(folder)


def test_from_a_zip_to_a_mixed_model(
    admin, server, workers, new_page, archive, screenshot, tmp_path
):
    wait_until(WorkerHeartbeat.is_recent, 60)
    admin.reload()
    screenshot("home", 800)
    follow(admin, "In which order?")
    follow(admin, "Import images")
    admin.set_input_files("[name=images]", archive)
    admin.get_by_role("button", name="Import images").click()
    admin.get_by_role("link", name="Create a study").click(timeout=60_000)
    admin.get_by_label("Title").press_sequentially("First study")
    admin.get_by_role("button", name="Save", exact=True).click()

    estimate = admin.inner_text("#estimate")
    admin.fill("[name=setting_training_s]", "100")
    Person(admin).wait_until(lambda: admin.inner_text("#estimate") != estimate)
    assert admin.inner_text("#estimate").endswith("in 3 conditions.")
    admin.fill("[name=setting_training_s]", "30")
    expect(admin.locator("#estimate")).to_have_text(estimate)
    screenshot("design", 900)
    edit_design(admin, {"consent": CONSENT}, **PACE)

    open_tab(admin, "Launch")
    assert "The text is your own" in admin.inner_text(".checks")
    screenshot("launch", 900)
    with admin.expect_download() as protocol:
        press(admin, "Download the protocol")
    assert "Our ethics board approved these words." in protocol.value.path().read_text()
    launch(admin)

    link = admin.locator(".overview code").first.inner_text()
    people = []
    for _ in range(2):
        (page := new_page()).goto(link)
        people.append(Person(page).go_until(FINISHED))
        page.close()
    admin.get_by_text("2 of 12 places filled by").wait_for(timeout=20_000)
    screenshot("monitor", 1040)

    # A remote-controlled browser is a sign of automation, so both are flagged.
    open_tab(admin, "Quality")
    assert not re.search("P000|Alder", admin.inner_text(".page"))
    screenshot("quality", 700)
    follow(admin, "Exclude")
    follow(admin, "Keep")
    admin.get_by_text("To decide: 0").wait_for()

    tables = download(admin, "Download data", tmp_path / "live")
    assert list(tables["participants"].excluded) == [1, 0]
    assert list(tables["trials"].response_label) == people[0].pressed + people[1].pressed
    open_tab(admin, "Audit log")
    assert "P0001, with the condition hidden" in admin.inner_text(".page")

    open_tab(admin, "Preview")
    admin.get_by_label("How many").fill("30")
    press(admin, "Simulate")
    admin.get_by_text("30 of 30").wait_for(timeout=60_000)
    admin.get_by_role("link", name="Home").first.click()
    press(admin, "First study")
    download(admin, "Download with 30 simulated runs", tmp_path / "all")

    [script] = [text for kind, text in blocks("docs/first-steps/tutorial.md") if kind == "r"]
    done = subprocess.run(
        ["Rscript", "-"], input=script, cwd=tmp_path / "all", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "participant, 31" in done.stdout
    assert "Pr(>Chisq)" in done.stdout
