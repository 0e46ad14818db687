"""The admin's way from a zip to a preview, its live drawing, and its accessibility."""

import shutil

import pytest
from playwright.sync_api import expect

from experiments.models import Study
from tests.support.admin import STUDIES, finish_jobs, follow, log_in, open_tab, press
from tests.support.api import Visitor
from tests.support.axe import serious_findings
from tests.support.material import lab_files, write
from tests.support.person import CONSENT, Person
from tests.support.studies import let_time_pass

COUNT_CLICKS = "addEventListener('pointerdown', () => window.countClick(), true)"
OVERFLOW_PX = "document.documentElement.scrollWidth - innerWidth"


def test_a_zip_becomes_a_preview_of_the_chosen_template_within_ten_clicks(admin, tmp_path):
    folder = write(tmp_path / "trees", lab_files(12, features=False))
    archive, clicks = shutil.make_archive(tmp_path / "Bäume 2", "zip", folder), []
    admin.expose_function("countClick", lambda: clicks.append(admin.url))
    admin.add_init_script(COUNT_CLICKS)
    admin.reload()

    follow(admin, "Find the best order")
    follow(admin, "Import images")
    with admin.expect_file_chooser() as dialogue:
        admin.get_by_label("Images:", exact=True).click()
    dialogue.value.set_files(archive)
    # Choosing the file in the system's dialogue takes a click too.
    clicks.append("the file")
    follow(admin, "Import images")
    finish_jobs()
    with admin.expect_navigation(url="**/study/add/*"):
        press(admin, "Create a study")
    expect(admin.get_by_label("Title")).to_be_focused()
    admin.keyboard.type("Trees")
    follow(admin, "Save")
    open_tab(admin, "Try")
    with admin.context.expect_page() as opened:
        press(admin, "Start the preview")
    opened.value.wait_for_load_state()
    Person(opened.value).wait_for(CONSENT)

    assert len(clicks) == 9
    design = Study.objects.get(slug="trees").current_design()
    assert (design.stimulus_set.name, design.settings["allocation"]) == ("Baume-2", "staged")


def test_the_drawing_follows_the_form_and_never_shows_a_design_that_cannot_run(
    admin, server, study
):
    admin.goto(server.url + study.admin_url("study_change"))
    drawing = admin.locator("#journey")
    expect(drawing).to_contain_text("1.08 USD")
    admin.get_by_label("Training per class").fill("300")
    admin.get_by_label("Places per condition").fill("10")
    admin.get_by_label("Image (ms)").fill("150")
    for text in ("12 min", "16.00 USD", "150 ms"):
        expect(drawing).to_contain_text(text)
    admin.get_by_label("Image (ms)").fill("0")
    expect(drawing.get_by_text("16.00 USD")).to_be_hidden()

    # Leaving would lose these edits, so the browser asks first.
    admin.on("dialog", lambda dialogue: dialogue.dismiss())
    with admin.expect_event("dialog"):
        admin.locator("#next-step").click(no_wait_after=True)
    expect(admin.get_by_label("Places per condition")).to_have_value("10")


@pytest.mark.parametrize(("scheme", "width_px"), [("light", 1280), ("dark", 1024)])
def test_the_pages_fit_and_have_no_serious_axe_finding(
    scheme, width_px, study, server, new_page, django_user_model
):
    Visitor(study).enrol().complete()
    Visitor(study).enrol()
    let_time_pass(study.live, hours=1)
    # The monitor of an open study would refresh itself under axe.
    Study.objects.update(state="paused")
    page = new_page(
        real_time=True, color_scheme=scheme, viewport={"width": width_px, "height": 800}
    )
    page.goto(f"{server.url}/admin/login/")
    findings = {"login": serious_findings(page)}
    log_in(page, server, django_user_model)
    tabs = ["change", "recruitments", "launch", "quality", "monitor"]
    paths = ["/admin/", f"{STUDIES}/add/", "/admin/experiments/participation/"]
    paths.append(f"/admin/auth/user/{django_user_model.objects.get().pk}/change/")
    for path in [*paths, *(f"{STUDIES}/{study.pk}/{tab}/" for tab in tabs)]:
        page.goto(server.url + path)
        findings[path] = serious_findings(page)
        assert page.evaluate(OVERFLOW_PX) <= 0, path
    page.set_viewport_size({"width": 360, "height": 740})
    findings["phone"] = serious_findings(page)
    assert page.evaluate(OVERFLOW_PX) <= 0
    assert {path: found for path, found in findings.items() if found} == {}


def test_a_folded_setting_can_be_changed_by_keyboard_alone(admin, server, study):
    admin.goto(server.url + study.admin_url("study_change"))

    def tab_to(selector):
        for _ in range(100):
            admin.keyboard.press("Tab")
            if admin.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}.")

    tab_to(".skip-to-content-link")
    admin.keyboard.press("Enter")
    tab_to("summary:has-text('Trials')")
    admin.keyboard.press("Enter")
    tab_to("[name=setting_practice_trials]")
    admin.keyboard.type("2\n")
    admin.get_by_text("Saved.", exact=True).wait_for()
    assert study.current_design().settings["practice_trials"] == 2
