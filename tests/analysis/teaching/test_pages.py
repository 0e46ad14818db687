import io

import pandas as pd
import pytest
from django.core.management import call_command
from django.urls import reverse

from analysis.models import TeachingSimulation
from tests.support.admin import STUDIES, finish_jobs, save, submit
from tests.support.api import Visitor
from tests.support.material import feature_table
from tests.support.report_pages import table_under
from tests.support.studies import export, teaching_study

SIMULATIONS = "/admin/analysis/teachingsimulation"


def results(client, study, **query):
    return client.get(reverse("admin:analysis_teaching_results", args=[study.pk]), query)


def simulate(client, stimulus_set, **changes):
    data = {"stimulus_set": stimulus_set.pk, "learners": 2, "max_size": 3, **changes}
    response = submit(client, f"{SIMULATIONS}/add/", **data)
    finish_jobs()
    return response


def test_the_tables_agree_with_the_export_and_keep_simulated_people_apart(
    admin_client, trees, tmp_path
):
    study = teaching_study(trees, design="crossed", teachers=["random", "alta"])
    call_command("simulate_participants", "trees", "--count", 30, "--dropout", 0.2)
    study.participations.filter(number__lte=2).update(exclusion_reason="Inattentive")
    assert "no usable finisher" in results(admin_client, study).text

    page = results(admin_client, study, mode="simulated")
    people = export(study, tmp_path / "out", ["simulated"])["participants"]
    usable = people.query("status == 'finished' and excluded == 0").groupby("condition")
    for heading, column, means in [
        ("Test accuracy", "New images (%)", 100 * usable.test_accuracy.mean()),
        ("Teaching time", "Teaching time (s)", usable.teaching_time_s.mean()),
    ]:
        found = {e["Condition"]: float(e[column].split()[0]) for e in table_under(page, heading)}
        assert found == pytest.approx(means.to_dict(), abs=0.051)
    counted = ["Usable finishers", "Did not finish, or returned", "Excluded"]
    assert sum(int(e[name]) for e in table_under(page, "Who counts") for name in counted) == 30
    assert len(table_under(page, "Each pair of conditions")) == 6
    effects = {row["Difference"] for row in table_under(page, "Separate effects")}
    assert {"Review: on − off", "Teacher: alta − random"} < effects
    assert "Simulated data." in page.text
    assert "data:image/svg+xml" in page.text


def test_thin_data_and_a_confounded_design_are_said_plainly(admin_client, trees):
    study = teaching_study(trees, "strict", "alta+review", teaching_sets=1)
    Visitor(study).enrol().complete()
    page = results(admin_client, study).text
    for words in ["no data", "no interval", "cannot be put down to review", "same teaching set"]:
        assert words in page
    assert ">nan" not in page.lower()


def test_versions_are_pooled_only_on_request(admin_client, trees):
    study = teaching_study(trees, "alta")
    Visitor(study).enrol().complete()
    save(admin_client, study, text_question="What is it?")
    Visitor(study).enrol().complete()
    assert results(admin_client, study).context["people_count"] == 1
    assert results(admin_client, study, version="all").context["people_count"] == 2


def test_the_admin_simulates_what_the_command_does(admin_client, trees, skip_figure, tmp_path):
    assert "classes are ash, birch, cedar" in simulate(admin_client, trees, target_class="oak").text
    simulate(admin_client, trees, target_class="ash", teachers="alta\nrefined")
    address = f"{SIMULATIONS}/{TeachingSimulation.objects.get().pk}"
    assert admin_client.get(f"{address}/curves.pdf").content.startswith(b"%PDF")
    skip_figure()

    feature_table().sort_values("file").to_csv(tmp_path / "in.csv", index=False)
    options = ["--target", "ash", "--learners", 2, "--max-size", 3, "--teacher", "alta", "refined"]
    call_command("simulate_teaching", *options, features=tmp_path / "in.csv", output=tmp_path / "o")
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(admin_client.get(f"{address}/curves.csv").text)),
        pd.read_csv(tmp_path / "o"),
    )


def test_a_researcher_reaches_only_their_own(client, admin_client, colleague, trees):
    study = teaching_study(trees)
    assert simulate(client, trees).context["form"].errors
    simulate(admin_client, trees, teachers="alta")
    simulation = TeachingSimulation.objects.get()
    pages = [
        reverse("admin:analysis_teaching_results", args=[study.pk]),
        f"{STUDIES}/{study.pk}/galleries/",
        f"{STUDIES}/{study.pk}/picture/{trees.stimuli.first().sha256}/",
        f"{SIMULATIONS}/{simulation.pk}/change/",
        f"{SIMULATIONS}/{simulation.pk}/curves.csv",
        f"/admin/stimuli/stimulusset/{trees.pk}/features/",
    ]
    assert {client.get(page).status_code for page in pages} == {404}
    for owned in (study, trees, simulation):
        owned.owner = colleague
        owned.save()
    assert {client.get(page).status_code for page in pages} == {200}
