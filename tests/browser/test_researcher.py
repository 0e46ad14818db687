import zipfile

from experiments.models import Study
from stimuli.models import Stimulus
from tests.support.admin import edit_design, launch, log_in, open_tab, press
from tests.support.person import FINISHED, Person
from tests.support.processes import wait_until
from tests.support.studies import TINY, read_dataset


def test_from_a_stimulus_set_to_downloaded_data(
    nod, server, new_page, visit, django_user_model, tmp_path
):
    page = new_page()
    log_in(page, server, django_user_model)
    page.get_by_role("link", name="Stimulus sets").click()
    page.get_by_role("link", name="nod", exact=True).click()
    page.wait_for_load_state()
    assert (
        page.evaluate("[...document.querySelectorAll('.sheet img')].map(i => i.naturalWidth)")
        == [640] * 29
    )

    page.get_by_role("link", name="Create a study").click()
    page.get_by_label("Title").press_sequentially("Shapes")
    page.get_by_role("button", name="Save", exact=True).click()
    typed = TINY | {"classes": "fa1\nfc1", "task_sizes": 2, "names": "<i>Ash</i>\nÖzdemir"}
    edit_design(page, **typed)

    visit().wait_for("notice: This study is not open")
    open_tab(page, "Preview")
    with page.context.expect_page() as opened:
        press(page, "Start the preview")
    opened.value.wait_for_load_state()
    previewer = Person(opened.value).go_until("page: Round 1")
    assert "<i>Ash</i> and Özdemir" in previewer.page.inner_text("#task")
    assert "Preview" in previewer.page.inner_text("header")
    previewer.page.close()

    launch(page)
    person = visit().go_until("start")
    page.get_by_role("button", name="Pause").click()
    visit().wait_for("notice: This study is not open")
    person.go_until(FINISHED)
    page.get_by_role("button", name="Close").click()
    assert "1 of 4 places filled" in page.inner_text(".overview")
    assert Study.objects.get().state == "closed"

    open_tab(page, "Data")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download data").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    assert list(read_dataset(tmp_path)["trials"].response_label) == person.pressed
    page.locator(".page").get_by_role("link", name="Participants").click()
    assert person.code() in page.inner_text("#result_list")


def test_the_local_worker_renders_a_set_that_is_cancelled_and_retried(admin, server, workers):
    page = admin
    page.goto(f"{server.url}/admin/stimuli/stimulusset/add/")
    page.get_by_label("Name").fill("small")
    page.get_by_label("Height").fill("60")
    page.get_by_label("Width").fill("80")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("link", name="Cancel or retry").click()

    def cancel_once_past(count):
        wait_until(lambda: Stimulus.objects.count() > count, 60)
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name="Retry").wait_for()
        assert f"{Stimulus.objects.count()} of 1056 · Cancelled" in page.inner_text("#content")
        return Stimulus.objects.count()

    rendered = cancel_once_past(0)
    page.get_by_role("button", name="Retry").click()
    cancel_once_past(rendered)
