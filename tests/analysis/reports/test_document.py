"""A report shows itself in a notebook, and saves itself without Django."""

import pickle

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from analysis.reports import document
from analysis.reports.curriculum import figures
from analysis.reports.curriculum.comparison import compare_rankings
from analysis.reports.page import Page, Picture, Section
from tests.support.reports import made_up

PEOPLE, LEARNER, _ = made_up()


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    monkeypatch.setattr(figures, "FIGURES", {})


def small_report(*names):
    section = Section("Images", galleries={"Hard": [Picture("", ['"><b>'])]})
    page = Page("A & B", [["Yes.", "By far."]], ["Few people."], [section], ["So it was done."])
    table = pd.DataFrame({"name": ["=1+1", None], "value": [None, 2.0]})
    return document.assemble(page, dict.fromkeys(names, table), {"unused": lambda: None})


def test_a_notebook_gets_the_whole_page_in_a_frame_and_the_tables_as_they_are():
    report = pickle.loads(pickle.dumps(small_report("by-name")))
    shown = BeautifulSoup(report._repr_html_(), "html.parser")
    assert [each.name for each in shown.find_all()] == ["div", "iframe"]
    assert shown.iframe["srcdoc"].encode() == report.files["report.html"]
    assert (
        BeautifulSoup(shown.iframe["srcdoc"], "html.parser").select_one(".gallery span").text
        == '"><b>'
    )
    assert repr(report) == "Yes. By far.\n- Few people."
    assert report.by_name.name[0] == "=1+1"
    assert report.files["by-name.csv"] == b"name,value\n'=1+1,\n,2\n"
    with pytest.raises(AttributeError, match="Its tables are by-name"):
        _ = report.other


def test_saving_removes_an_earlier_reports_files_and_no_others(tmp_path):
    small_report("old", "both").save(tmp_path)
    (tmp_path / "mine.csv").touch()
    (tmp_path / "unused.pdf").touch()
    assert small_report("both").save(str(tmp_path)) == tmp_path / "report.html"
    assert {each.name for each in tmp_path.iterdir()} == {"both.csv", "mine.csv", "report.html"}
    with pytest.raises(ValueError, match="Cannot write"):
        small_report().save(tmp_path / "mine.csv" / "below")


def test_paths_and_data_frames_give_the_same_tables_and_no_input_is_overwritten(tmp_path):
    LEARNER.to_csv(path := tmp_path / "curves.csv", index=False)
    report = compare_rankings(PEOPLE, str(path), seed=1, recall_learner="vanilla")
    pd.testing.assert_frame_equal(
        report.agreement, compare_rankings(PEOPLE, LEARNER, seed=1).agreement
    )
    with pytest.raises(ValueError, match="would overwrite its input"):
        report.save(tmp_path)


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        ([], {}, "Give at least one"),
        ([LEARNER, LEARNER], {}, "table 1 and table 2 are the same"),
        ([LEARNER.drop(columns="task")], {}, "table 1 has no column task"),
        (["missing.csv"], {}, "Cannot read missing.csv"),
        ([LEARNER], {"seed": -1}, "seed: Input should be greater"),
        ([LEARNER], {"study": "nod"}, "no option 'study'"),
    ],
)
def test_bad_input_raises_the_commands_message(tables, options, cause):
    with pytest.raises(ValueError, match=cause):
        compare_rankings(*tables, **options)
