"""In the admin, a researcher simulates curricula and makes a human study of their ranking."""

import pandas as pd
import pytest

from experiments.models import Study
from tests.support.admin import finish_jobs


@pytest.fixture
def nod_rows(rendered_rows):
    """The stored features have a row for every render."""
    return rendered_rows


def test_nod_is_simulated_and_its_ranking_becomes_a_study(admin, server, nod_with_features):
    admin.goto(f"{server.url}/admin/stimuli/stimulusset/{nod_with_features.pk}/change/")
    admin.get_by_role("link", name="Simulate curricula").click()
    admin.get_by_label("Learners").fill("vanilla\nreplay")
    for section in admin.locator("form summary").all():
        section.click()
    admin.get_by_label("Sample:").fill("8")
    admin.get_by_label("Seeds:").fill("2")
    admin.get_by_role("button", name="Simulate curricula").click()
    admin.get_by_text("8 curricula × 4 runs").wait_for()
    finish_jobs()
    # The page refreshes itself until the job is done.
    with admin.expect_download() as started:
        admin.get_by_role("link", name="Download table").click()
    table = pd.read_csv(started.value.path())
    assert len(table) == 2 * 2 * 8 * 4
    # Chance is a fifth.
    assert table.query("task == 4").accuracy_seen.min() > 0.4

    best = admin.locator("td.curriculum").first.inner_text()
    admin.get_by_role("link", name="Make a human study").click()
    admin.get_by_label("Title").fill("Best and worst")
    admin.get_by_label("Short name").fill("orders")
    admin.get_by_role("button", name="Make a human study").click()
    admin.get_by_text("The study is a draft").wait_for()
    settings = Study.objects.get().current_design().typed_settings()
    assert (len(settings.curricula), settings.curricula[0]) == (6, best)

    admin.go_back()
    admin.go_back()
    admin.get_by_role("link", name="Find the best order for people").click()
    admin.get_by_label("Title").fill("The best order")
    admin.get_by_label("Short name").fill("best")
    admin.get_by_label("replay by α").check()
    admin.get_by_role("button", name="Find the best order for people").click()
    admin.get_by_text("The study has the 8 curricula that were ranked").wait_for()
    assert admin.locator("[name=setting_machine_rankings]").input_value().count("\n") == 2 * 8
    admin.get_by_label("Participants in all").fill("90")
    admin.get_by_text("stages of 15, 15, 15 and 15, and a confirmation of 30").wait_for()
