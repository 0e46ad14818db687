import io

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from analysis.models import CurriculumSimulation, DesignerRun
from analysis.sweeps import human_studies
from experiments.models import Study
from jobs.models import Job
from tests.support.admin import finish_jobs, save, submit
from tests.support.material import add_class_features
from tests.support.studies import export
from tests.support.vectors import npz

SIMULATIONS, DESIGNS = "/admin/analysis/curriculumsimulation", "/admin/analysis/designerrun"


def start(client, address, **changes):
    response = submit(client, f"{address}/add/", **changes)
    finish_jobs()
    return f"{address}/{response.context['object'].pk}"


def download(client, url):
    return pd.read_csv(io.BytesIO(client.get(f"{url}/table/").getvalue()))


def make_study(client, url, **changes):
    return submit(client, f"{url}/study/", **{"title": "Orders", "slug": "orders", **changes})


@pytest.fixture
def form_choices(nod):
    return add_class_features(nod)


def test_an_upload_gives_what_the_command_gives(admin_client, transactional_db, tmp_path):
    upload = SimpleUploadedFile("<b>.npz", npz())
    page = submit(
        admin_client, f"{SIMULATIONS}/add/", features_file=upload, learners="lwf\r\nreplay"
    )
    assert "24 curricula × 6 runs" in page.text
    assert (page["Refresh"], "<b>" in page.text) == ("3", False)
    url = f"{SIMULATIONS}/{page.context['object'].pk}"
    assert admin_client.get(f"{url}/table/").status_code == 404
    finish_jobs()
    assert "Worst" in admin_client.get(f"{url}/change/").text

    (tmp_path / "in.npz").write_bytes(npz())
    paths = "--features", tmp_path / "in.npz", "--output", tmp_path / "out.csv"
    call_command("simulate_curricula", *paths, "--learner", "lwf,replay")
    assert download(admin_client, url).equals(pd.read_csv(tmp_path / "out.csv"))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "Choose exactly one"),
        ({"dataset": "mnist", "task_sizes": "1 " * 10}, "too long.*--sample"),
        ({"dataset": "mnist", "learners": "sgd"}, "no learner"),
        ({"dataset": "mnist", "image_px": 9000}, "image size"),
        ({"features_file": SimpleUploadedFile("x.npz", b"text")}, "not a whole npz"),
    ],
)
def test_the_form_refuses_by_cause(admin_client, given, cause):
    errors = submit(admin_client, f"{SIMULATIONS}/add/", **given).context["form"].errors
    assert pd.Series(list(errors.values())).astype(str).str.contains(cause).all()
    assert errors
    assert not Job.objects.exists()


def test_a_ranking_becomes_a_study_whose_export_names_the_groups(
    admin_client, transactional_db, form_choices, tmp_path
):
    url = start(admin_client, SIMULATIONS, **form_choices)
    chosen = {"action": "make_study", "_selected_action": CurriculumSimulation.objects.get().pk}
    assert admin_client.post(f"{SIMULATIONS}/", chosen).url == f"{url}/study/"
    make_study(admin_client, url, ranking="vanilla:learning_rate=0.02 by F", random=3)

    table = download(admin_client, url)
    first, last = (table.query(f"task == {task}").groupby("curriculum") for task in (1, 4))
    alpha, beta = (
        last.accuracy_seen.mean(),
        first.accuracy_first.mean() - last.accuracy_first.mean(),
    )
    ranked = list((2 * alpha / (alpha * beta + 1)).sort_values(ascending=False).index)
    study = Study.objects.get(slug="orders", state="draft")
    save(admin_client, study, setting_test_trials_per_class=1)
    call_command("simulate_participants", "orders", "--count", 7)
    people = export(study, tmp_path / "out", ["simulated"])["participants"]
    groups = people.groupby("curriculum_group").condition.agg(set)
    assert (groups["best"], groups["worst"]) == (set(ranked[:2]), set(ranked[-2:]))
    assert len(groups["random"] & set(ranked[2:-2])) == 3


def test_a_study_is_refused_where_the_ranking_cannot_support_it(admin_client, form_choices):
    partial = start(admin_client, DESIGNS, **form_choices, top=5)
    assert len(download(admin_client, partial)) == 5
    assert (
        "worst are unknown" in make_study(admin_client, partial, ranking="designer", worst=1).text
    )
    assert "too many" in make_study(admin_client, partial, ranking="designer", best=6).text
    upload = SimpleUploadedFile("d.csv", b",a,b,c\na,0,1,2\nb,1,0,4\nc,2,4,0\n")
    others = start(admin_client, DESIGNS, distances_file=upload, preset="nod")
    given = {"stimulus_set": form_choices["stimulus_set"], "best": 1, "worst": 1, "random": 0}
    assert "no class" in make_study(admin_client, others, ranking="designer", **given).text
    assert not Study.objects.exists()
    make_study(admin_client, partial, ranking="designer")
    assert len(Study.objects.get().current_design().conditions) == 4


def test_a_ranking_with_one_class_to_a_task_becomes_a_study(admin_client, form_choices):
    singles = start(admin_client, DESIGNS, **form_choices | {"preset": "none"})
    make_study(admin_client, singles, ranking="designer")
    design = Study.objects.get().current_design()
    assert design.conditions[0] == download(admin_client, singles).curriculum[0]
    assert design.settings["task_sizes"] == [1] * 5
    assert "The tests begin once" in design.texts["instructions"]


def make_search(client, url, **changes):
    return submit(client, f"{url}/search/", **{"title": "Best", "slug": "best", **changes})


def machine_rankings():
    text = Study.objects.get(slug="best").current_design().settings["machine_rankings"]
    return pd.read_csv(io.StringIO(text)).set_index(["source", "curriculum"]).score


def test_a_simulation_gives_a_search_its_head_start(admin_client, form_choices):
    url = start(admin_client, SIMULATIONS, **form_choices, seeds=1)
    assert "random control" not in make_search(admin_client, url, participants=60).text
    design = Study.objects.get().current_design()
    assert (len(design.conditions), design.settings["curricula"]) == (60, [])
    assert design.stage_sizes == [10, 10, 10, 10, 20]
    alpha = download(admin_client, url).query("task == 4").set_index("curriculum").accuracy_seen
    scores = machine_rankings()["vanilla:learning_rate=0.02 by α"]
    assert scores.to_dict() == pytest.approx(alpha.to_dict(), abs=1e-4)


def test_a_search_over_too_many_curricula_keeps_the_best_and_says_so(
    admin_client, form_choices, monkeypatch
):
    monkeypatch.setattr(human_studies, "MAX_CURRICULA", 20)
    choices = form_choices | {"preset": "none", "designers": "designer\r\nrandom"}
    url = start(admin_client, DESIGNS, **choices)
    page = make_search(admin_client, url, ranking=["designer", "random"])
    assert "can hold 20 of the 120 ranked curricula" in page.text
    table = download(admin_client, url).set_index(["source", "curriculum"]).score
    kept = machine_rankings()
    assert len(kept) == 2 * len(Study.objects.get().current_design().conditions) == 40
    assert list(kept) == pytest.approx(list(table[kept.index]), abs=1e-6)
    assert set(table.groupby("source").head(3).index) <= set(kept.index)


@pytest.mark.parametrize(
    ("address", "model"), [(SIMULATIONS, CurriculumSimulation), (DESIGNS, DesignerRun)]
)
def test_a_colleague_reaches_none_of_it(
    admin_client, client, colleague, form_choices, address, model
):
    url = start(admin_client, address, **form_choices)
    for page in ("change", "table", "study", "search"):
        assert client.get(f"{url}/{page}/").status_code == 404
    client.post(f"{url}/delete/", {"post": "yes"})
    assert client.get(f"{address}/").context["cl"].result_count == 0
    assert (
        "stimulus_set" in submit(client, f"{address}/add/", **form_choices).context["form"].errors
    )
    assert model.objects.count() == 1


def test_deleting_one_cancels_its_job(admin_client, form_choices):
    simulation = submit(admin_client, f"{SIMULATIONS}/add/", **form_choices).context["object"]
    admin_client.post(f"{SIMULATIONS}/{simulation.pk}/delete/", {"post": "yes"})
    assert (Job.objects.get().state, CurriculumSimulation.objects.count()) == ("cancelled", 0)
