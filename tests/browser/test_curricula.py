"""From rendered images to a results table and on to a human study, all in the admin."""

import pandas as pd

from experiments.models import Study


def test_nod_is_simulated_and_its_ranking_becomes_a_study(
    admin, server, workers, nod_with_features
):
    admin.goto(f"{server.url}/admin/stimuli/stimulusset/{nod_with_features.pk}/change/")
    admin.get_by_role("link", name="Simulate curricula").click()
    admin.get_by_label("Learners").fill("vanilla\nreplay")
    admin.get_by_role("button", name="Simulate curricula").click()
    admin.get_by_text("60 curricula × 6 runs").wait_for()
    admin.get_by_role("link", name="Download table").wait_for(timeout=400_000)
    with admin.expect_download() as started:
        admin.get_by_role("link", name="Download table").click()
    table = pd.read_csv(started.value.path())
    assert len(table) == 2 * 3 * 60 * 4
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
