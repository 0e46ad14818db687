"""Tables of teaching trials, as labs save them."""

import io

import pandas as pd
import pytest

from analysis.reports.teaching import files, items, table_source, trial_tables
from analysis.reports.teaching.options import Options
from core.tables.frames import name_and_content

CLEAN = """participant,condition,trial_index,kind,file,true_class,response,correct
p1,easy,0,teach,a1.png,Red oak,ash,0
p1,easy,1,test,a2.png,Red oak,Red oak,1
p1,easy,2,test,b2.png,ash,ash,1
p2,easy,0,teach,b1.png,ash,ash,1
p2,easy,1,test,a2.png,Red oak,ash,0
p2,easy,2,test,b2.png,ash,ash,1
p3,hard,0,teach,b1.png,ash,ash,1
p3,hard,1,test,a2.png,Red oak,ash,0
p3,hard,2,test,b2.png,ash,Red oak,0
"""
TABLE = pd.read_csv(io.StringIO(CLEAN))
NUMBERS = {"Red oak": 1, "ash": 2}
SAVED_FORMS = {
    "clean": TABLE,
    "semicolons and a title": "My study\n" + CLEAN.replace(",", ";"),
    "TRUE": TABLE.assign(correct=TABLE.correct.map({0: "FALSE", 1: "TRUE"})),
    "other headers": TABLE.rename(columns=lambda name: name.replace("_", " ").title()),
    "other names": TABLE.rename(columns={"participant": "subject", "trial_index": "trial"}),
    "other cases": TABLE.assign(kind=TABLE.kind.str.upper(), response=TABLE.response.str.lower()),
    "a condition in two cases": CLEAN.replace("p2,easy,1", "p2,Easy,1"),
    "stray characters": CLEAN.replace("p1,easy,0,teach", "p1,easy\0,0,teach."),
    "counted from 1": TABLE.assign(trial_index=TABLE.trial_index + 1.0),
    "counted in each phase": TABLE.assign(trial_index=[1, 1, 2] * 3)[::-1],
    "no kind": TABLE.query("kind == 'test'").drop(columns="kind"),
    "numbered classes": TABLE.assign(
        true_class=TABLE.true_class.map(NUMBERS), response=TABLE.response.map(NUMBERS) * 1.0
    ),
    "practice": CLEAN + "p1,,NA,practice,dog.png,dog,cat,0\n",
    "a timeout": CLEAN.replace("b2.png,ash,Red oak", "b2.png,ash,NA").replace(
        "Red oak,ash,0", "Red oak,late,0", 1
    ),
}


def select(table, **options):
    given = ("t", table.encode()) if isinstance(table, str) else name_and_content(table, "t")
    read = table_source.with_usable(trial_tables.read(*given), None)
    return table_source.select(read, Options(**options))


@pytest.mark.parametrize("table", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_table_gives_the_same_results_however_it_was_saved(table):
    source, trials = select(table)
    conditions = files.tables(source.found)["conditions"]
    assert conditions.iloc[:, :3].to_numpy().tolist() == [["easy", 2, 0.75], ["hard", 1, 0]]
    assert list(items.table(trials.query("kind == 'test'")).accuracy) == [1 / 3, 2 / 3]
    assert source.found.chance_percent == 50
    assert list(trials.kind)[-2:] == ["test", "test"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.drop(columns="response"), "It has no response."),
        (CLEAN + CLEAN, "line 11: the header comes again"),
        (CLEAN + "Total,,,,,,,5", "line 11: it has no kind"),
        (CLEAN.replace("1,test", "1,transfer"), "line 3: its kind is 'transfer'"),
        (CLEAN.replace("p3,hard,2", "p3,hard,1"), "line 10: p3 already has a trial 1"),
        (CLEAN.replace("p3,hard,2", "p3,hard,two"), "line 10: the column 'trial_index' has 'two'"),
        (CLEAN.replace("p3,hard,2", ",hard,2"), "line 10: it has no participant"),
        (CLEAN.replace("p3,hard,2", "P3,hard,2"), "differ only in letter case"),
        (CLEAN.replace("p3,", "p1,"), "line 8: p1 is in hard here, and in easy above"),
        (CLEAN.replace("b1.png,ash", "b1.png,Ash"), "differ only in letter case"),
        (CLEAN.replace("ash,ash,1", "ash,ash,0"), "line 4: correct is 0, but the response"),
        (TABLE.assign(response=TABLE.response.map(NUMBERS)), "line 2: the response '2' is not a"),
        (TABLE.assign(response="").drop(columns="correct"), "has no responses"),
        (TABLE.assign(true_class="ash"), "has 1 class in true_class"),
        (TABLE.assign(usable="maybe"), "line 2: usable is 'maybe'"),
        (TABLE.assign(flagged=1), "Every test trial of t is flagged"),
        (TABLE.assign(usable=0), "nobody who is usable"),
        (TABLE.assign(kind="catch"), "no trial of the kind test or teach"),
        (TABLE.assign(design_version=1, taught_in_task=1), "is from a curriculum study"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_or_ambiguous_table_is_explained(table, cause):
    with pytest.raises(ValueError, match=cause):
        select(table)


@pytest.mark.parametrize(
    ("table", "accuracy", "words"),
    [
        (CLEAN.replace("ash,0\np2,easy,2", ",\np2,easy,2"), 1, "left out of accuracy"),
        (CLEAN.replace("ash,0\np2,easy,2", ",0\np2,easy,2"), 0.75, "count as wrong, as correct"),
        (CLEAN.replace("a1.png", "a2.png"), 0.75, "In 1 test trial the person had been taught"),
        (TABLE.assign(usable=TABLE.participant != "p1"), 0.5, None),
        (TABLE.assign(flagged=[0, 0, 0, 0, "TRUE", "", 0, 0, 0]), 1, None),
    ],
    ids=range(5),
)
def test_what_does_not_count_is_left_out_and_said(table, accuracy, words):
    source, _ = select(table)
    assert files.tables(source.found)["conditions"].accuracy[0] == accuracy
    assert [words in each for each in source.cautions] == [True] * bool(words)


def test_a_table_with_no_test_gives_accuracy_during_teaching():
    found = select(TABLE.assign(kind="teach"))[0].found
    assert not found.has_test
    assert list(files.tables(found)["conditions"].accuracy) == pytest.approx([2 / 3, 1 / 3])
