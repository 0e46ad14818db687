"""Comparisons are tested on published logs, ragged data, and tables as people save them."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.reports.curriculum import gathering, inputs, methods
from analysis.stats.catalogue import Catalogue
from benchmarks.observers import NOD
from experiments.paradigms.curriculum import curricula
from tests.support.processes import ROOT
from tests.support.reports import Compared, as_file, made_up

LOGS = ROOT.parent / "shared/data/curricula"
PUBLISHED = {
    "mnist": ([0.1998, 0.2343], [0.3332, 0.4310], ["0>2>1>3>4"], 0.532, [0.5, 0.6]),
    "fashion-mnist": (
        [0.1879, 0.2453],
        [0.3164, 0.4188],
        ["top>dress>trouser>pullover>coat"],
        0.442,
        [0, 0],
    ),
    "nod": ([0.1250, 0.2500], [0.2443, 0.4511], 6, 0.833, []),
}
PEOPLE, LEARNER, DESIGNER = made_up()
SIX = Catalogue(map(curricula.write, curricula.every("abc", [1, 1, 1])))


@pytest.mark.skipif(not LOGS.is_dir(), reason=f"The published logs are not in {LOGS}.")
@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_logs_give_the_published_table_in_any_row_order(name):
    alphas, fs, best, rho, recalls = PUBLISHED[name]
    tables = [pd.read_csv(path, dtype=str) for path in LOGS.glob(f"{name}-*.csv")]
    compared = Compared(*tables)
    assert (
        Compared(*(t.sample(frac=1, random_state=0) for t in tables[::-1])).files == compared.files
    )

    vanilla = compared["effectiveness"].query("source == 'vanilla'")
    assert list(vanilla.alpha.agg(["min", "max"])) == pytest.approx(alphas, abs=5e-5)
    assert list(vanilla.f.agg(["min", "max"])) == pytest.approx(fs, abs=5e-5)
    top = list(vanilla.curriculum[vanilla.f.round(9) == vanilla.f.round(9).max()])
    assert best in (top, len(top))
    assert compared.pair("vanilla", "ewc").spearman == pytest.approx(rho, abs=5e-4)
    recall = compared["recall"].query("k in (2, 5)")
    assert list(recall.recall) == recalls
    if name == "mnist":
        assert list(recall.chance) == pytest.approx([0.05, 0.1])
    if name == "nod":
        shares = compared["reliability"].first_task_share
        assert (shares.min(), shares.max()) == pytest.approx((0.83, 1), abs=0.005)
    assert "no participants" in compared.cautions
    floor = "Final accuracy is at floor for vanilla and lwf, and near floor for ewc: on most orders"
    assert compared.answer.startswith(floor) == (name != "nod")


def test_a_report_names_each_head_and_never_pools_two():
    _, learner, _ = made_up(SIX)
    heads = [learner.assign(head=each) for each in ("centred", "Running")]
    compared = Compared(pd.concat(heads), learner.assign(source="ewc"), pool=True)
    named = compared["effectiveness"].fillna("").groupby("source")["head"].agg(set)
    assert dict(named) == {
        "vanilla:head=centred": {"centred"},
        "vanilla:head=running": {"running"},
        "ewc": {""},
    }
    assert "centred head was used for vanilla:head=centred. It subtracts" in compared.cautions
    method = methods.analysis_paragraph(compared.found)
    assert "The running head was used for vanilla:head=running." in method
    assert "do not say which head was used for ewc." in method


def test_alpha_and_beta_are_averaged_before_f_and_one_pair_has_no_f():
    rows = """source,run,curriculum,task,accuracy_seen,accuracy_first
        net,0,a>b>c,1,1,1\nnet,0,a>b>c,3,0.2,1
        net,0,b>a>c,1,1,1\nnet,0,b>a>c,3,0.2,0\nnet,1,b>a>c,1,1,1\nnet,1,b>a>c,3,0.8,1
        net,0,c>a>b,1,0,0\nnet,0,c>a>b,3,1,1"""
    compared = Compared(rows.encode())
    table = compared["effectiveness"]
    assert list(table.f) == pytest.approx([0.4, 2 * 0.5 / (0.5 * 0.5 + 1), np.nan], nan_ok=True)
    assert "has no F" in table.note[2]
    assert "net has no F for 1 curriculum" in compared.cautions


def test_missing_lone_and_unfinished_participants_are_counted_and_named():
    runs, place = PEOPLE.run.astype(int), PEOPLE.run.astype(int) % 60
    ragged = PEOPLE[
        (place >= 5) & ((place >= 8) | (runs < 60)) & ~((runs >= 230) & (PEOPLE.task > 2))
    ]
    ragged = ragged.assign(
        accuracy_seen=ragged.accuracy_seen.mask((runs == 20) & (ragged.task == 4))
    )
    compared = Compared(ragged, LEARNER, DESIGNER)
    assert "10 unfinished or returned and 1 with no accuracy" in compared.cautions
    assert "no usable participant for 5 of the 60" in compared.cautions
    assert "only one participant on 3 curricula" in compared.cautions
    assert compared["attrition"].began.sum() == ragged.run.nunique()

    def alphas(table):
        return table.query("task == 4").groupby("curriculum").accuracy_seen.mean().round(9)

    expected = alphas(ragged).corr(alphas(LEARNER), "spearman")
    pair = compared.pair("human", "vanilla")
    assert (pair.curricula, pair.spearman_alpha) == (55, pytest.approx(expected))
    assert "People agree with" in compared.answer


def test_one_person_to_a_curriculum_gives_no_reliability_interval_or_test_of_order():
    compared = Compared(PEOPLE[PEOPLE.run.astype(int) < 60], LEARNER)
    assert "cannot be tested" in compared.body
    assert "Its reliability is unknown" in compared.cautions
    pair = compared.pair("human", "vanilla")
    assert pair[["spearman_low", "ceiling"]].isna().all()
    assert "human ran no curriculum twice" in pair.note


def test_a_source_that_all_ties_has_no_ranking_and_is_no_judge_of_recall():
    flat = LEARNER.assign(source="flat", accuracy_seen=0.2, accuracy_first=0.5)
    compared = Compared(PEOPLE, LEARNER, flat, DESIGNER.assign(source="idle", score=1), DESIGNER)
    assert "All curricula tie for flat" in compared.cautions
    assert "All curricula tie for idle" in compared.cautions
    pair = compared.pair("human", "flat")
    assert (np.isnan(pair.spearman), pair.note) == (True, "The shared curricula all tie for flat.")
    assert compared["recall"].equals(Compared(LEARNER, DESIGNER)["recall"])


def test_replay_is_left_out_of_recall_unless_it_is_asked_for():
    replay = made_up(seed=1)[1].assign(source="replay")
    chance = Compared(LEARNER, replay, DESIGNER)["recall"].chance
    assert list(chance) == pytest.approx(np.arange(1, 31) / 60)
    wider = Compared(LEARNER, replay, DESIGNER, recall_learners=["Vanilla", "replay"])["recall"]
    assert wider.chance[9] > chance[9]
    with pytest.raises(ValueError, match="no learner 'lwf'"):
        Compared(LEARNER, recall_learners=["lwf"])


def test_a_designer_that_lists_only_its_best_has_the_same_recall():
    whole, top = (
        Compared(LEARNER, t)["recall"] for t in (DESIGNER, DESIGNER.nlargest(12, "score"))
    )
    assert top[["recall", "chance"]].equals(whole[["recall", "chance"]][:12])


def test_sources_with_no_curriculum_in_common_are_said_to_have_none():
    early = PEOPLE.curriculum < NOD.texts[30]
    compared = Compared(PEOPLE[early], LEARNER[LEARNER.curriculum >= NOD.texts[30]])
    assert "no machine shares enough curricula" in compared.answer
    assert compared.pair("human", "vanilla").note == "They share 0 curricula."


def test_few_curricula_get_contrasts_between_people_in_place_of_rankings():
    people, learner, _ = made_up(SIX, people=120, sd=1.5, seed=3)
    compared = Compared(people, learner)
    assert "People ended more accurate on the best order than on the worst" in compared.answer
    pairs = compared["contrasts"].query("family == 'pair' and measure == 'alpha'")
    assert len(pairs) == 15
    a, b = (
        people.query("task == 3 and curriculum == @text").accuracy_seen for text in SIX.texts[:2]
    )
    welch, first = stats.ttest_ind(a, b, equal_var=False), pairs.iloc[0]
    assert (first.low, first.high) == pytest.approx(welch.confidence_interval(1 - 0.05 / 15))
    assert first.p_corrected == pytest.approx(min(15 * welch.pvalue, 1))
    assert first.hedges_g == pytest.approx(welch.statistic * 0.1**0.5 * (1 - 3 / 151))
    f = compared["effectiveness"].query("source == 'human'").f
    by_f = compared["contrasts"].query("family == 'pair' and measure == 'f'")
    assert by_f.difference.iloc[0] == pytest.approx(f[0] - f[1])
    assert "too few for this to mean much" in compared.pair("human", "vanilla").note


def test_the_excluded_are_left_out_and_then_put_back():
    is_out = PEOPLE.run.astype(int) % 60 < 6
    compared = Compared(PEOPLE.assign(excluded=is_out.map({True: "TRUE", False: ""})), LEARNER)
    assert (
        compared["agreement"].spearman[0]
        == Compared(PEOPLE[~is_out], LEARNER)["agreement"].spearman[0]
    )
    assert (
        compared["agreement-with-excluded"].spearman[0]
        == Compared(PEOPLE, LEARNER)["agreement"].spearman[0]
    )
    assert "Some curricula lost more of human than others" in compared.cautions


def test_versions_and_namesakes_are_pooled_only_on_request():
    is_later = PEOPLE.run.astype(int) >= 120
    versions = PEOPLE.assign(design_version=1 + is_later)
    assert list(Compared(versions)["effects"].source) == ["human (version 1)", "human (version 2)"]
    labs = PEOPLE[~is_later], PEOPLE[is_later]
    assert list(Compared(*labs)["effects"].source) == ["human (1.csv)", "human (2.csv)"]
    for parts in ([versions], labs):
        pooled = Compared(*parts, pool=True)["effectiveness"]
        assert list(pooled.f) == pytest.approx(list(Compared(PEOPLE)["effectiveness"].f))
    with pytest.raises(ValueError, match="two inputs have its run"):
        Compared(PEOPLE, labs[0], pool=True)


def test_sources_over_different_classes_are_refused():
    other = LEARNER.assign(curriculum=LEARNER.curriculum.str.replace("fc1", "fc2"))
    with pytest.raises(ValueError, match=r"different classes.* fc1, but vanilla in 2\.csv .* fc2"):
        Compared(PEOPLE, other)


def test_tables_as_people_save_them_give_the_same_report():
    respelt = LEARNER.curriculum.str.replace(r"^(\w+)\+(\w+)>", r"\2 + \1 > ", regex=True)
    messy = LEARNER.assign(curriculum=respelt.mask(LEARNER.run == "1", respelt.str.upper()))
    messy = messy.assign(
        source=messy.source.mask(messy.task == 2, "Vanilla"), task=messy.task * 1.0
    )
    messy.columns = ["Source", "Seed", "Curriculum", "Task", "Accuracy seen", "accuracy.first"]
    content = b"Our results\r\n\r\n" + as_file(pd.concat([messy, messy[:3]]), sep=";", decimal=",")
    DESIGNER.to_excel(workbook := io.BytesIO())
    compared, clean = Compared(content, workbook.getvalue()), Compared(LEARNER, DESIGNER)
    assert compared.files == clean.files
    assert "exact copies of other rows (3)" in compared.cautions


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("net,0,a>b,2,55,0", "line 3: accuracy_seen must be a share"),
        ("net,0,a>b,0,0.5,0", "line 3: task must count from 1"),
        ("net,0,a>b,3,0.5,0", "line 3: task must count from 1"),
        ("net,0,a>b,1,0.5,0", "line 3: an earlier row has the same"),
        ("net,0,a>a,1,0.5,0", "line 3: 'a>a' is not a curriculum"),
        ("net,0,a>b,2,high,0", "line 3: the column 'accuracy_seen' has 'high'"),
        (",0,a>b,2,0.5,0", "line 3: its source is empty"),
        ("net,0,a>c,1,0.5,0", "different classes"),
    ],
)
def test_a_bad_row_is_refused_with_its_cause(row, cause):
    with pytest.raises(ValueError, match=cause):
        Compared(f"{','.join(inputs.RESULTS)}\nnet,0,a>b,1,1,1\n{row}\n".encode())


def test_too_many_sources_or_curricula_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="60 sources, and the limit is 40"):
        Compared(DESIGNER.assign(source=range(60)))
    monkeypatch.setattr(gathering, "MAX_CURRICULA", 50)
    with pytest.raises(ValueError, match="60 curricula, and the limit is 50"):
        Compared(DESIGNER)
