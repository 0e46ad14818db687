import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from experiments.teachers import TEACHERS
from tests.support.material import feature_table

CURVE_KEYS = ["teacher", "learner_model", "hypothesis_space", "hypotheses", "size"]


@pytest.fixture
def run(tmp_path):
    def command(words, table=None):
        (feature_table() if table is None else table).to_csv(tmp_path / "in.csv", index=False)
        name, *options = words.split()
        call_command(name, "--features", tmp_path / "in.csv", "--output", tmp_path / "o", *options)
        return pd.read_csv(tmp_path / "o")

    return command


@pytest.mark.parametrize("teacher", TEACHERS)
def test_a_teaching_set_is_rows_of_the_input_and_repeats(run, teacher):
    words = f"select_examples --target ASH --teacher {teacher} --size 6"
    chosen = run(words)
    assert list(chosen) == ["file", "label"]
    assert len(chosen.drop_duplicates().merge(feature_table())) == 6
    assert chosen.equals(run(words))
    assert not chosen.equals(run(f"{words} --seed 1"))


def test_an_error_that_is_not_reached_is_said(run, capsys):
    assert 1 < len(run("select_examples --target ash --error 0.2")) < 20
    assert capsys.readouterr().err == ""
    assert len(run("select_examples --target ash --error 0.001 --size 2")) == 2
    assert "did not reach" in capsys.readouterr().err


def test_a_label_stays_text_in_a_spreadsheet(run):
    table = feature_table().replace({"label": {"ash": "=1+1"}})
    assert "'=1+1" in set(run("select_examples --size 20", table).label)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("select_examples --target oak", "no class 'oak'. The classes are ash, birch, cedar"),
        ("select_examples --teacher best", "no teacher 'best'"),
        ("select_examples --size 59", "needs more examples"),
        ("select_examples --size 0", "at least 1"),
        ("select_examples --alpha nan", "finite"),
        ("select_examples --features none.csv", "Cannot read none.csv"),
        ("select_examples --output /dev/null/o", "Cannot write"),
        ("simulate_teaching --learners 0", "greater than or equal to 1"),
        ("simulate_teaching --learners 10001", "less than or equal to 10000"),
        ("simulate_teaching --figure f.doc", "svg, pdf, png"),
    ],
)
def test_bad_input_is_named(run, words, cause):
    with pytest.raises(CommandError, match=cause):
        run(words)


def test_curves_cover_every_case_and_one_teachers_do_not_depend_on_the_others(
    run, skip_figure, tmp_path
):
    curves = run("simulate_teaching --target ash --learners 3").set_index(CURVE_KEYS).sort_index()
    assert len(curves) == len(set(curves.index)) == len(TEACHERS) * 2 * 2 * 2 * 10
    assert curves.expected_error.between(0, 0.6).all()
    assert (curves.standard_error > 0).all()
    means = curves.groupby("teacher").expected_error.mean()
    assert means["refined"] < means["alta"] < means["random"]
    assert "<svg" in (tmp_path / "o-figure.svg").read_text()

    skip_figure()
    alone = run("simulate_teaching --target ash --learners 3 --teacher alta --max-size 5")
    alone = alone.set_index(CURVE_KEYS).expected_error
    assert list(alone) == pytest.approx(list(curves.expected_error[alone.index]))


def test_one_learner_has_no_standard_error(run):
    flags = "--learners 1 --max-size 2 --hypothesis-space random --teacher alta random"
    assert run(f"simulate_teaching {flags}").standard_error.isna().all()
