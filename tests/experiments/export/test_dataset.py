import csv
import io
import re
import subprocess
import zipfile
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command

from core.tables.cells import cell
from experiments.export import dataset
from experiments.export.columns import COLUMNS
from tests.support.api import Visitor, mturk, stamp, trials_in
from tests.support.studies import THREE_CONDITIONS, TINY, create_study, export, read_dataset

pytestmark = pytest.mark.django_db(transaction=True)

COMMENT = '=HYPERLINK("x"), "très"; \'dur\' # 😀\nsecond line\\'
REQUIRED = {
    "participants": "participant condition status",
    "trials": "participant trial_index task kind stimulus true_class response correct rt_ms",
    "results": "source run curriculum task accuracy_seen accuracy_first",
}


@pytest.fixture
def busy_study(nod):
    """This has a dropout, a simulated run, and a finisher with a mistimed trial and a comment."""
    study = create_study(nod, THREE_CONDITIONS, slug="my-study_2")
    finisher = Visitor(study, **mturk()).enrol()
    records = finisher.script()
    tests = [
        i for i, trial in enumerate(finisher.participation.plan.trials) if trial.kind == "test"
    ]
    trials_in(records)[tests[0]]["presentation"]["measured_ms"] = 250
    finisher.send_all([*records, stamp({"kind": "comment", "response": COMMENT})])
    finisher.finish()
    dropout = Visitor(study).enrol()
    dropout.send_all(dropout.script()[:10])
    call_command("simulate_participants", study.slug, count=1)
    return study


@pytest.mark.parametrize("fixture", ["study", "busy_study"])
def test_it_is_a_valid_psych_ds_dataset_with_or_without_data(request, fixture, tmp_path):
    call_command("export_results", request.getfixturevalue(fixture).slug, output=tmp_path)
    tables = read_dataset(tmp_path)
    description = tables.pop("description")
    assert (description["@context"], description["@type"]) == ("https://schema.org/", "Dataset")
    assert description["name"]
    assert description["description"]
    described = {v["name"] for v in description["variableMeasured"] if v["description"]}
    assert described == {column for table in tables.values() for column in table}
    for name, columns in REQUIRED.items():
        assert set(columns.split()) <= set(tables[name])
    for path in (tmp_path / "data").iterdir():
        assert re.fullmatch(r"([a-z]+-[A-Za-z0-9]+_)+data\.csv", path.name)
        with path.open(newline="") as file:
            header, *rows = csv.reader(file)
        assert len(set(header)) == len(header)
        assert all(len(row) == len(header) for row in rows)


def test_the_tables_agree_with_each_other(busy_study, tmp_path):
    tables = export(busy_study, tmp_path)
    people, trials = tables["participants"].set_index("participant"), tables["trials"]
    assert list(people.status) == ["finished", "in_progress"]
    assert dict(people.trials_answered) == dict(trials.groupby("participant").size())
    assert list(trials.correct) == list((trials.response == trials.true_class).astype(int))
    assert people.trials_left_out["P0001"] == trials.flagged.sum() == trials.mistimed.sum() == 1

    used = trials.query("participant == 'P0001' and kind == 'test' and flagged == 0")
    by_class = used.groupby(["task", "taught_in_task", "true_class"]).correct.mean()
    results = tables["results"]
    assert list(results.source) == ["human", "human"]
    assert list(results.accuracy_seen) == pytest.approx(list(by_class.groupby("task").mean()))
    assert list(results.accuracy_first) == pytest.approx(
        list(by_class[:, 1].groupby("task").mean())
    )


@pytest.mark.slow
def test_pandas_and_r_read_it_as_it_is_and_text_stays_text(busy_study, tmp_path):
    tables = export(busy_study, tmp_path)
    assert tables["participants"].comment[0] == f"'{COMMENT}"
    script = """
        tables <- lapply(list.files("data", full.names = TRUE), read.csv, encoding = "UTF-8")
        cat(sapply(tables, nrow), sum(tables[[4]]$correct), is.numeric(tables[[4]]$rt_ms),
            nchar(tables[[2]]$comment[1]))"""
    printed = subprocess.check_output(["Rscript", "-e", script], cwd=tmp_path, text=True)
    rows = [len(tables[name]) for name in sorted(COLUMNS)]
    expected = [*rows, tables["trials"].correct.sum(), "TRUE", len(COMMENT) + 1]
    assert printed.split() == list(map(str, expected))


def test_it_holds_no_id_token_or_code(busy_study, tmp_path):
    export(busy_study, tmp_path)
    everything = "".join(path.read_text() for path in tmp_path.rglob("*.*"))
    person = busy_study.participations.get(status="finished", mode="live")
    for secret in ["A1WORKER", "3ASSIGNMENT", person.token, person.completion_code]:
        assert secret not in everything


def test_simulated_runs_appear_only_on_request_and_say_so(busy_study, tmp_path):
    assert set(export(busy_study, tmp_path)["trials"]["mode"]) == {"live"}
    tables = export(busy_study, tmp_path, ["simulated"])
    assert set(tables["results"].source) == {"human", "simulated"}
    assert tables["participants"].participant.iloc[-1] == "simulated-0001"
    assert "simulated" in tables["description"]["name"]


def test_an_interrupted_export_leaves_the_last_one_whole(busy_study, tmp_path, monkeypatch):
    (tmp_path / "analysis.R").write_text("mine")
    export(busy_study, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    def interrupt(run):
        raise KeyboardInterrupt

    monkeypatch.setitem(dataset.ROWS, "results", interrupt)
    with pytest.raises(KeyboardInterrupt):
        dataset.write(busy_study, tmp_path, ["simulated"])
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_it_never_overwrites_another_dataset(study, nod, tmp_path):
    export(create_study(nod, TINY, slug="shapes2"), tmp_path)
    with pytest.raises(CommandError, match="different dataset"):
        call_command("export_results", "shapes", output=tmp_path)


def test_the_admin_s_download_is_the_same_dataset(busy_study, admin_client, tmp_path):
    response = admin_client.get(f"/admin/experiments/study/{busy_study.pk}/export/")
    zipfile.ZipFile(io.BytesIO(response.getvalue())).extractall(tmp_path / "zip")
    assert read_dataset(tmp_path / "zip")["trials"].equals(
        export(busy_study, tmp_path / "dir")["trials"]
    )


@pytest.mark.parametrize("equals", [(0, False, 0.0, -0.0), (1, True, 1.0), (-2, -2.0)])
def test_equal_values_are_written_alike_so_that_their_text_can_be_cached(equals):
    assert {str(cell(each)) for each in equals} == {str(equals[0])}


def test_each_trial_s_columns_are_its_own(busy_study, tmp_path):
    person = busy_study.participations.get(status="finished", mode="live")
    numbers = "rt_ms requested_ms measured_ms frames refresh_hz longest_frame_ms fixation_ms"
    numbers = [*numbers.split(), "mask_ms", "blank_ms", "height_deg"]
    distinct = {name: 1001 + place for place, name in enumerate(numbers)}
    noon = datetime(2030, 1, 2, 12, tzinfo=UTC)
    times = {"answered_at": noon, "received_at": noon.replace(microsecond=999_999)}
    person.trials.update(**distinct, **times)
    row, trial = export(busy_study, tmp_path)["trials"].iloc[1], person.trials.get(index=1)
    assert dict(row[numbers]) == distinct
    assert (row.occurred_at, row.received_at) == tuple(map(cell, times.values()))
    for name in ("instance", "azimuth_deg", "elevation_deg"):
        assert row[name] == getattr(trial.stimulus, name)
    assert (row["mode"], row.design_version, row.condition) == ("live", 1, person.condition)
