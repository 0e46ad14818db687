"""These tests make a report's folder, from the command and from the admin."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from analysis.models import CurriculumSimulation, Report
from analysis.reports import document
from analysis.reports.curriculum import figures
from analysis.reports.curriculum.figures import FIGURES
from analysis.sweeps import probabilities
from stimuli.backbones import BackboneError
from tests.support.admin import STUDIES, finish_jobs, save, submit
from tests.support.api import Visitor, trials_in
from tests.support.material import add_class_features
from tests.support.reports import as_file, made_up, page_of, words
from tests.support.studies import THREE_CONDITIONS, create_study, export, teaching_study

pytestmark = pytest.mark.django_db(transaction=True)
REPORTS = "/admin/analysis/report"
PEOPLE, LEARNER, DESIGNER = made_up()
HEADERS = {
    "effectiveness": "source,curriculum,alpha,beta,f",
    "agreement": "source_a,source_b,spearman,p_value,discrepancy",
    "recall": "designer,k,recall,chance",
    "reliability": "source,reliability",
}


@pytest.fixture
def draw_only(monkeypatch):
    """Figures take most of a report's time, and a PDF's font is slow to embed."""

    def draw_only(*names, formats=("svg",)):
        monkeypatch.setattr(figures, "FIGURES", {name: FIGURES[name] for name in names})
        monkeypatch.setattr(document, "FIGURE_FORMATS", formats)

    return draw_only


@pytest.fixture
def compare(tmp_path, draw_only):
    """The command draws no figure unless the test asks for some with `draw_only`."""
    draw_only()

    def compare(*arguments):
        for index, table in enumerate(arguments):
            if isinstance(table, pd.DataFrame):
                (path := tmp_path / f"{index}.csv").write_bytes(as_file(table))
                arguments = (*arguments[:index], path, *arguments[index + 1 :])
        call_command("compare_rankings", *arguments, "--output", tmp_path / "report")
        return tmp_path / "report"

    return compare


def test_the_folder_has_its_tables_its_figures_and_a_page_that_needs_nothing_else(
    compare, draw_only
):
    draw_only(*FIGURES, formats=("svg", "pdf"))
    ablation = made_up(seed=1)[2].assign(source="designer-euclidean")
    folder = compare(PEOPLE, LEARNER, pd.concat([DESIGNER, ablation]))
    for name, header in HEADERS.items():
        assert (folder / f"{name}.csv").read_text().startswith(header)
    drawn = set(FIGURES) - {"confusions", "contrasts", "confirmation", "final-accuracy"}
    assert (
        {path.stem for path in folder.glob("*.svg")}
        == {p.stem for p in folder.glob("*.pdf")}
        == drawn
    )
    assert all(path.read_bytes().startswith(b"%PDF") for path in folder.glob("*.pdf"))
    page = page_of(folder)
    assert page.select_one("#answer strong").text.startswith("People agree with")
    assert "which needs a study and a stored simulation" in page.text
    assert len(page.select("img")) == len(drawn)
    assert page.select_one(".opening figure .file").text == "closest.svg, .pdf"
    for name in ("closest", "effectiveness", "curves", "f-by-tasks"):
        assert ">chance<" in (folder / f"{name}.svg").read_text()
    assert all(
        (e.get("src") or e["href"]).startswith("data:") for e in page.select("[src], [href]")
    )

    before = (folder / "effectiveness.svg").read_bytes()
    draw_only("effectiveness", "recall")
    compare(PEOPLE, LEARNER)
    assert not (folder / "recall.svg").exists()
    assert (folder / "effectiveness.svg").read_bytes() == before


@pytest.mark.parametrize(
    "tables",
    [
        [DESIGNER],
        [PEOPLE.query("task == 1"), DESIGNER],
        [LEARNER[:4]],
        [LEARNER.assign(accuracy_seen=1, accuracy_first=1)],
        [LEARNER.assign(source="joint")],
    ],
    ids=["only scores", "nobody finished", "one run", "all tie", "only a line"],
)
def test_the_thinnest_data_still_give_a_page_that_says_so(compare, draw_only, tables):
    draw_only(*FIGURES)
    page = page_of(compare(*tables))
    assert re.search("These data cannot tell|is at ceiling", page.select_one("#answer").text)
    assert not {"nan", "inf", "None"} & set(words(page.main.text))


def test_names_stay_text_in_the_page_the_figures_and_the_tables(compare, draw_only):
    draw_only("curves", "effectiveness")
    name, hostile = "=cmd|<script>$\\x$", LEARNER.curriculum.str.replace("fa1", "@<b&'$^$")
    folder = compare(LEARNER.assign(source=name, curriculum=hostile), "--title", "<i>")
    page = page_of(folder)
    assert name in page.text
    assert not page.select("script, b, i")
    assert "&lt;script&gt;$\\x$" in (folder / "curves.svg").read_text()
    table = pd.read_csv(folder / "effectiveness.csv")
    assert (table.source[0], table.curriculum[0][:4]) == (f"'{name}", "'@<b")


def test_a_study_gives_what_its_export_gives_and_says_who_was_lost(
    compare, draw_only, nod, tmp_path
):
    study = create_study(nod, THREE_CONDITIONS | {"training_s": 7.5}, places_per_condition=9)
    for number in range(9):
        records = (visitor := Visitor(study).enrol()).script()
        trials = [
            t
            for t in trials_in(records)
            if visitor.participation.plan.trials[t["trial_index"]].kind == "test"
        ]
        trials[-1]["presentation"]["measured_ms"] += 50 * (number == 0)
        visitor.send_all(records[:3] if number == 1 else records)
        if number != 1:
            visitor.finish()
    study.participations.filter(number=3).update(exclusion_reason="Inattentive")
    call_command("simulate_participants", "shapes", count=3)

    draw_only("confusions")
    folder = compare("--study", "shapes")
    assert (folder / "confusions.svg").exists()
    text, own = page_of(folder).text, (folder / "effectiveness.csv").read_text()
    assert (
        "Of 9 participants in human, these are left out: 1 excluded and 1 still under way" in text
    )
    assert "leave out 1 test trial flagged" in text
    assert "With and without the excluded" in text
    assert "studied for 7.5 s" in text
    assert "simulated" not in text
    assert page_of(folder).select(".with-thumbnail")

    exported = export(study, tmp_path / "data")
    last = exported["trials"].query(
        "kind == 'test' and task == 2 and not flagged and participant != 'P0003'"
    )
    confusions = pd.read_csv(folder / "confusions.csv").query("count > 0")
    assert dict(confusions.set_index(["true_class", "response"])["count"]) == dict(
        last.groupby(["true_class", "response"]).size()
    )
    from_file = pd.read_csv(compare(exported["results"]) / "effectiveness.csv")
    pd.testing.assert_frame_equal(from_file, pd.read_csv(io.StringIO(own)))


def test_simulated_people_and_other_versions_come_in_only_on_request(compare, admin_client, nod):
    study = create_study(nod, THREE_CONDITIONS)
    with pytest.raises(CommandError, match="no participants yet"):
        compare("--study", "shapes")
    call_command("simulate_participants", "shapes", count=6)
    save(admin_client, study, setting_image_ms=100)
    call_command("simulate_participants", "shapes", count=3)
    with pytest.raises(CommandError, match="--include simulated"):
        compare("--study", "shapes")

    def runs(*flags):
        folder = compare("--study", "shapes", "--include", "simulated", *flags)
        assert page_of(folder).select_one(".simulated")
        return dict(pd.read_csv(folder / "effects.csv").set_index("source").runs)

    assert runs() == {"simulated (version 1)": 6, "simulated (version 2)": 3}
    assert runs("--pool") == {"simulated": 9}
    assert runs("--design-version", 2) == {"simulated": 3}


def test_named_groups_of_curricula_are_contrasted(compare, draw_only, nod):
    draw_only("contrasts")
    listed = {"curricula": ["fb1+fa1>fc1", "fb1+fc1>fa1"], "curriculum_groups": ["worst", "best"]}
    create_study(nod, THREE_CONDITIONS | listed)
    call_command("simulate_participants", "shapes", count=8)
    folder = compare("--study", "shapes", "--include", "simulated")
    groups = pd.read_csv(folder / "contrasts.csv").query("family == 'group'")
    assert (set(groups.contrast), set(groups.n_a)) == ({"worst − best"}, {4})
    assert (folder / "contrasts.svg").exists()


def test_bad_requests_name_their_cause(compare, trees, tmp_path):
    teaching_study(trees, "random")
    for arguments, cause in [
        ([], "Give at least one"),
        ([LEARNER, LEARNER], "are the same table"),
        ([LEARNER.drop(columns="task")], "has no column task"),
        (["--study", "trees"], "has no curricula"),
        (["--simulation", 7], "no curriculum simulation 7"),
        ([tmp_path / "report/recall.csv"], "would overwrite its input"),
    ]:
        with pytest.raises(CommandError, match=cause):
            compare(*arguments)
    assert not (tmp_path / "report").exists()


def test_the_admin_mixes_stored_runs_with_uploads(admin_client, nod, compare, tmp_path):
    study = create_study(nod)
    call_command("simulate_participants", "shapes", count=2)
    chosen = add_class_features(nod) | {"learning_rate": 0.001}
    submit(admin_client, "/admin/analysis/curriculumsimulation/add/", **chosen)
    submit(admin_client, "/admin/analysis/designerrun/add/", **chosen)
    finish_jobs()
    assert f"{REPORTS}/study/{study.pk}/" in admin_client.get(f"{STUDIES}/{study.pk}/data/").text
    form = admin_client.get(f"{REPORTS}/study/{study.pk}/").url
    refused = submit(
        admin_client,
        form,
        tables=[SimpleUploadedFile("x.csv", b"source,curriculum,score\nd,a>b,1")],
    )
    assert "different classes" in refused.text

    uploads = [
        SimpleUploadedFile(f"{n}.csv", as_file(t))
        for n, t in enumerate([PEOPLE, LEARNER.assign(source="theirs")])
    ]
    assert submit(admin_client, form, tables=uploads)["Refresh"]
    url = f"{REPORTS}/{Report.objects.get().pk}"
    assert admin_client.get(f"{url}/report.zip").status_code == 404
    finish_jobs()
    assert "Open the report" in admin_client.get(f"{url}/change/").text
    assert "Simulated data" in admin_client.get(f"{url}/files/report.html").text
    assert admin_client.get(f"{url}/files/secret-key").status_code == 404
    zipfile.ZipFile(io.BytesIO(admin_client.get(f"{url}/report.zip").content)).extractall(
        tmp_path / "zip"
    )
    pairs, scores, counts = (
        pd.read_csv(tmp_path / f"zip/{n}.csv") for n in ("agreement", "effectiveness", "confusions")
    )
    assert {*pairs.source_a, *pairs.source_b} == {
        "human",
        "simulated",
        "vanilla",
        "theirs",
        "designer",
    }

    scores = scores.query("source == 'vanilla'")
    matrix = counts.query("source == 'vanilla'").pivot(
        index="true_class", columns="response", values="count"
    )
    assert np.mean(np.diag(matrix) / matrix.sum(axis=1)) == pytest.approx(scores.alpha.mean())
    table = admin_client.get(
        f"/admin/analysis/curriculumsimulation/{CurriculumSimulation.objects.get().pk}/table/"
    )
    from_file = pd.read_csv(
        compare(pd.read_csv(io.BytesIO(table.getvalue()))) / "effectiveness.csv"
    )
    assert list(from_file.f) == pytest.approx(list(scores.f))


def test_each_person_is_set_beside_a_network_with_the_same_order_and_images(
    admin_client, nod, compare, tmp_path, monkeypatch
):
    study = create_study(nod, THREE_CONDITIONS)
    call_command("simulate_participants", "shapes", count=3)
    chosen = add_class_features(nod) | {"learning_rate": 0.001, "seeds": 2}
    chosen |= {"classes": "fa1\nfb1\nfc1", "learners": "vanilla\njoint"}
    submit(admin_client, "/admin/analysis/curriculumsimulation/add/", **chosen)
    finish_jobs()
    simulation = CurriculumSimulation.objects.get()
    arguments = "--study", "shapes", "--include", "simulated", "--simulation", simulation.pk
    folder = compare(*arguments)
    assert "same order, with one of 2 seeds" in page_of(folder).text

    exported = export(study, tmp_path / "data", ["simulated"])
    people = exported["participants"].set_index("participant").condition.sort_index()
    last = exported["trials"].query("kind == 'test' and task == 2")
    found = probabilities.compute(simulation, list(people))
    turns = people.index.get_indexer(last.participant)
    images, classes = map(pd.Index, (found.stimuli, found.classes))
    places = (
        turns % 2,
        turns,
        images.get_indexer(last.stimulus),
        classes.get_indexer(last.true_class),
    )
    expected = last.assign(machine=found.by_source["vanilla"][places]).groupby("stimulus")
    images = pd.read_csv(folder / "answer-images.csv", index_col="image").sort_index()
    assert dict(images.accuracy) == pytest.approx(dict(expected.correct.mean()))
    assert dict(images.machine_probability) == pytest.approx(dict(expected.machine.mean()))

    def without_torch(*_):
        raise BackboneError("Install torch.")

    monkeypatch.setattr(probabilities, "compute", without_torch)
    assert "answer by answer with vanilla. Install torch." in page_of(compare(*arguments)).text
    assert not (folder / "answer-images.csv").exists()


def test_nobody_reaches_anothers_report_or_study(client, colleague, study):
    report = Report.objects.create(
        inputs={}, options={}, archive_sha256="0", results={"files": ["report.html"]}
    )
    for path in (
        f"{report.pk}/change/",
        f"{report.pk}/report.zip",
        f"{report.pk}/files/report.html",
        f"study/{study.pk}/",
    ):
        assert client.get(f"{REPORTS}/{path}").status_code == 404
    assert "Select a valid choice" in submit(client, f"{REPORTS}/add/", studies=study.pk).text
    assert (
        "Select a valid choice"
        in submit(client, "/admin/analysis/studyplan/add/", pilot=study.pk).text
    )
