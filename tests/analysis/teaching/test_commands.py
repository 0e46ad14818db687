import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from scipy import stats

import psychlab
from analysis.teaching import comparisons, curves
from analysis.teaching.options import DEFAULT_TEACHERS, Options
from experiments.teachers import ADAPTIVE_TEACHERS, TEACHERS
from tests.support.material import clusters, feature_table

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
        ("select_examples --teacher Tracking", "chooses for each person while they learn"),
        ("select_examples --teacher leitner+yoked", "chooses for each person while they learn"),
        ("select_examples --teacher runs-3", "is a schedule"),
        ("simulate_teaching --teacher alta+yoked", "no teacher 'alta\\+yoked'"),
        ("simulate_teaching --teacher leitner --learner-model active", "only the exemplar learner"),
        ("select_examples --size 59", "needs more examples"),
        ("select_examples --size 0", "greater than or equal to 1"),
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
    table = run("simulate_teaching --target ash --learners 3")
    assert not table.duplicated(CURVE_KEYS).any()
    exemplar, others = (table.query(f"learner_model {how} 'exemplar'") for how in ("==", "!="))
    assert len(others) == len(TEACHERS) * 2 * 2 * 2 * 10
    assert len(exemplar) == len(DEFAULT_TEACHERS) * 2 * 10
    assert {*TEACHERS, *ADAPTIVE_TEACHERS, "tracking+yoked"} < set(exemplar.teacher)
    assert set(exemplar.hypotheses) == {"unseen"}
    assert set(exemplar.hypothesis_space) == {"random", "cluster-random"}
    assert table.expected_error.between(0, 0.6).all()
    assert (others.standard_error > 0).all()
    means = others.groupby("teacher").expected_error.mean()
    assert means["refined"] < means["alta"] < means["random"]
    assert "<svg" in (tmp_path / "o-figure.svg").read_text()

    skip_figure()
    errors = table.set_index(CURVE_KEYS).expected_error
    for flags in ["tracking+yoked interleaved alta", "refined --learner-model exemplar active"]:
        alone = run(f"simulate_teaching --target ash --learners 3 --max-size 5 --teacher {flags}")
        alone = alone.set_index(CURVE_KEYS).expected_error
        assert list(alone) == pytest.approx(list(errors[alone.index]))


def test_schedules_and_adaptive_teachers_need_no_other(run, capsys):
    names = ["blocked", "runs-2", "easy-first", "tracking", "tracking+yoked"]
    table = run(f"simulate_teaching --learners 2 --max-size 12 --teacher {' '.join(names)}")
    assert set(table.learner_model) == {"exemplar"}
    errors = table.groupby(["size", "teacher"]).expected_error.mean()
    assert errors[12].nunique() == len(names)
    assert (errors[12] < errors[1]).all()
    said = capsys.readouterr().out
    assert "Minus its yoked control" in said
    assert "Minus random" not in said


def test_only_the_answers_set_a_teacher_apart_from_its_yoked_control():
    teachers = ["tracking-blind", "tracking-blind+yoked", "leitner", "leitner+yoked", "random"]
    options = Options(teachers=teachers, learner_models=["exemplar"], max_size=12)
    learners = [curves.simulate_learner(clusters(20, 0), options, number) for number in range(6)]
    errors = comparisons.exemplar_errors(learners, options)
    assert errors["tracking-blind"].equals(errors["tracking-blind+yoked"])

    own, yoked = errors["leitner", 12], errors["leitner+yoked", 12]
    low, high = stats.ttest_rel(own, yoked).confidence_interval()
    assert low < high
    row = comparisons.summary(learners, options).set_index("Teacher").loc["leitner"]
    assert row["Minus its yoked control"].endswith(f"[{low:+.3f}, {high:+.3f}]")
    table = curves.table(learners, options).query("teacher == 'leitner' and size == 12")
    assert list(table.expected_error) == pytest.approx([own.mean()] * 2)


def test_one_learner_has_no_standard_error(run):
    flags = "--learners 1 --max-size 2 --hypothesis-space random --teacher alta random"
    assert run(f"simulate_teaching {flags}").standard_error.isna().all()


def test_the_notebook_s_functions_give_the_commands_tables(run, skip_figure):
    skip_figure()
    written = run("select_examples --target ASH --teacher refined --size 4 --no-b --seed 2")
    options = {"target": "ASH", "teacher": "refined", "size": 4, "no_b": True, "seed": 2}
    assert psychlab.select_examples(feature_table(), **options).equals(written)

    written = run("simulate_teaching --target ash --learners 2 --teacher alta --max-size 3")
    options = {"target": "ash", "learners": 2, "teacher": "alta", "max_size": 3}
    found = psychlab.simulate_teaching(feature_table().set_index("file"), **options)
    pd.testing.assert_frame_equal(found, written, check_dtype=False)


def test_the_notebook_s_functions_raise_and_warn_in_the_commands_words():
    with pytest.raises(ValueError, match=r"no class 'oak'\. The classes are ash, birch, cedar"):
        psychlab.select_examples(feature_table(), target="oak")
    with pytest.raises(ValueError, match="no option 'sise'"):
        psychlab.select_examples(feature_table(), sise=3)
    with pytest.warns(UserWarning, match="did not reach"):
        psychlab.select_examples(feature_table(), error=0.001, size=2)
    with pytest.warns(UserWarning, match="'note' was left out"):
        psychlab.select_examples(feature_table().assign(note="seen"))
