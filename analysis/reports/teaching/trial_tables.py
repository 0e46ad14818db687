"""This module reads a table of teaching trials as labs save it, and refuses what is ambiguous."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.formatting import listing
from core.errors import InputError
from core.tables import cells, frames, reading
from core.words import counted
from stimuli.readers import class_names

REQUIRED = ["participant", "condition", "trial_index", "file", "true_class", "response"]
OPTIONAL = ["kind", "correct", "usable", "flagged", "teaching_set"]
# Only psychlab's exports have these.
EXPORTED = ["mode", "design_version", "yoked_to", "choice_count"]
ALIASES = {
    "participant": ["participant_id", "subject", "subject_id"],
    "condition": ["group"],
    "trial_index": ["trial", "trial_number"],
    "kind": ["phase"],
    "file": ["stimulus", "image", "file_name"],
    "true_class": ["correct_answer", "correct_response", "label", "class", "category"],
    "response": ["answer"],
    "teaching_set": [],
}
SYNONYMS = {
    spelling: name
    for name, others in ALIASES.items()
    for each in (name, *others)
    for gap in ("_", " ", "-", ".", "")
    if (spelling := each.replace("_", gap)) != name
}
# The kinds are in the order in which they come, and the last two are not used.
KINDS = {
    "pretest": ["pre"],
    "study": [],
    "teach": ["teaching", "train", "training", "learn", "learning"],
    "test": ["testing", "posttest"],
    "old_test": [],
    "catch": [],
    "practice": [],
}
KIND_OF = {each.replace("_", ""): kind for kind, own in KINDS.items() for each in (kind, *own)}
TRUTHS = dict.fromkeys(["1", "true", "t", "yes", "y"], True)
TRUTHS |= dict.fromkeys(["0", "false", "f", "no", "n"], False)
# R, pandas and Excel write these for an empty cell.
MISSING = {"NA", "NaN", "nan", "N/A", "#N/A", "<NA>", "NULL"}
MAX_ROWS, MAX_CONDITIONS, MAX_CLASSES = 5_000_000, 50, 100


@dataclass(frozen=True, eq=False)
class TrialTable:
    name: str
    # The rows are by participant and then in order, and are indexed by their lines in the file.
    # `is_right` is NaN for a trial with no answer, and `response` is empty unless it is a class.
    trials: pd.DataFrame
    notes: list[str]

    @property
    def is_export(self) -> bool:
        return set(EXPORTED) <= set(self.trials.columns)


def read(name: str, content: bytes) -> TrialTable:
    table = reading.read(name, content, REQUIRED, SYNONYMS, MAX_ROWS)
    if {"design_version", "taught_in_task"} <= set(table.header) and "teacher" not in table.header:
        raise InputError(f"{name} is from a curriculum study. Use compare_rankings for those.")
    columns = [each for each in (*REQUIRED, *OPTIONAL, *EXPORTED) if each in table.header]
    if repeated := [each for each in columns if table.header.count(each) > 1]:
        raise InputError(f"{name} has two columns named {repeated[0]}.")
    checker = _Checker(table, frames.categories(table, columns))
    notes = [*table.notes, *checker.check()]
    return TrialTable(name, checker.trials, notes)


def recode(column: "pd.Series[Any]", change: Callable[[str], str]) -> "pd.Series[Any]":
    """Change each distinct text once. The categories come out sorted, and all in use."""
    codes, texts = pd.factorize(column)
    numbers, changed = pd.factorize(
        pd.Index([change(each) for each in texts], dtype=str), sort=True
    )
    return pd.Series(pd.Categorical.from_codes(numbers[codes], changed), column.index)


def truth(text: str) -> bool | None:
    return TRUTHS.get(_without_zeros(text).casefold())


def _without_zeros(text: str) -> str:
    """A column of whole numbers becomes 1.0, 2.0 and so on wherever it has an empty cell."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _plain(text: str) -> str:
    return "" if text in MISSING else cells.unescape_formula(text.strip("\0"))


class _Checker:
    def __init__(self, table: reading.Table, trials: pd.DataFrame) -> None:
        self.table, self.trials = table, trials

    def check(self) -> Iterator[str]:
        """Put the trials in their usual form, and yield notes on how they were read."""
        headers = self.trials.true_class.str.casefold().map(SYNONYMS).eq("true_class")
        headers |= self.trials.true_class.str.casefold() == "true_class"
        is_header = headers & ~self.trials.trial_index.str.contains(r"\d")
        self._refuse(is_header, lambda row: "the header comes again. Delete that line.")
        self._read_indices()
        for name in self.trials.columns.drop("trial_index"):
            self.trials[name] = recode(self.trials[name], _plain)
        yield from self._read_kinds()
        for name in ("participant", "condition", "trial_index", "true_class"):
            column = self.trials[name]
            self._refuse(column.isna() | (column == ""), lambda row, n=name: f"it has no {n}.")  # type: ignore[misc]
        self._read_people()
        self._sort()
        yield from self._read_answers()
        for name in {"usable", "flagged"}.intersection(self.trials.columns):
            self._read_truths(name)

    def _refuse(self, is_bad: "pd.Series[bool]", why: Callable[[Any], str]) -> None:
        if is_bad.any():
            line = int(is_bad.index[is_bad].min())
            raise self.table.error_at(line, why(self.trials.loc[line]))

    def _read_indices(self) -> None:
        column = self.trials.trial_index
        # Most tables have only digits here, and need not be read again for their decimal mark.
        if all(re.fullmatch("[0-9]{1,15}", each) for each in column.cat.categories):
            self.trials["trial_index"] = column.astype(float)
        else:
            place = self.table.header.index("trial_index")
            self.trials["trial_index"] = self.table.numbers([place], allow_missing=True)[:, 0]

    def _read_kinds(self) -> Iterator[str]:
        if "kind" not in self.trials:
            self.trials["kind"] = pd.Series("test", self.trials.index, "category")
            yield f"{self.table.name} has no column kind, so every trial counts as a test trial."
        kinds = recode(self.trials.kind, lambda t: KIND_OF.get(re.sub(r"[\W_]", "", t.lower()), ""))
        self._refuse(self.trials.kind == "", lambda row: "it has no kind.")
        choices = f"Use {', '.join(KINDS)}."
        self._refuse(kinds == "", lambda row: f"its kind is {row.kind!r}. {choices}")
        self.trials = self.trials.assign(kind=kinds)[~kinds.isin(["catch", "practice"])]
        if not self.trials.kind.isin(["teach", "test", "old_test"]).any():
            raise InputError(f"{self.table.name} has no trial of the kind test or teach.")

    def _read_people(self) -> None:
        trials = self.trials
        trials["participant"] = recode(trials.participant, str)
        names = trials.participant.cat.categories
        if len(alike := names[names.str.casefold().duplicated(keep=False)]):
            first, second = sorted(alike, key=str.casefold)[:2]
            raise InputError(
                f"{self.table.name}: the participants {first!r} and {second!r} differ only in "
                "letter case. Spell them alike if they are one person, and rename one if not."
            )
        rarest_first = trials.condition.value_counts().sort_index().sort_values(kind="stable")
        usual = {each.casefold(): each for each in rarest_first.index}
        trials["condition"] = recode(trials.condition, lambda text: usual[text.casefold()])
        if len(trials.condition.cat.categories) > MAX_CONDITIONS:
            raise InputError(f"{self.table.name} is past the limit of {MAX_CONDITIONS} conditions.")
        own = trials.groupby("participant", observed=True).condition.transform("first")
        self._refuse(
            own != trials.condition,
            lambda row: (
                f"{row.participant} is in {row.condition} here, and in {own[row.name]} above. "
                "Each person needs one condition, and a name that nobody else has."
            ),
        )

    def _sort(self) -> None:
        trials, keys = self.trials, ["participant", "trial_index"]
        if trials.duplicated(keys).any():
            # The count may start again in each phase.
            phases = {"pretest": 0, "study": 1, "teach": 1, "test": 2, "old_test": 2}
            trials = trials.assign(phase=trials.kind.map(phases).astype(int))
            self._refuse(
                trials.duplicated(keys := ["participant", "phase", "trial_index"]),
                lambda row: (
                    f"{row.participant} already has a trial {row.trial_index:g}. Delete the line "
                    "if it is a copy, or else number each person's trials through all the blocks."
                ),
            )
        self.trials = self.trials.loc[trials.sort_values(keys).index]

    def _read_answers(self) -> Iterator[str]:
        trials, name = self.trials, self.table.name
        trials["true_class"] = recode(trials.true_class, _without_zeros)
        classes = list(trials.true_class.cat.categories)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise InputError(
                f"{name} has {counted(len(classes), 'class', 'classes')} in true_class. A report "
                f"needs from 2 to {MAX_CLASSES}."
            )
        yield from class_names.check(trials.true_class.tolist())
        spellings = {class_names.comparison_key(each): each for each in classes}
        chosen = recode(
            trials.response,
            lambda text: spellings.get(class_names.comparison_key(_without_zeros(text)), ""),
        )
        is_asked = trials.kind != "study"
        is_blank = is_asked & (trials.response == "")
        is_stray = is_asked & ~is_blank & (chosen == "")
        strays = listing([repr(e) for e in recode(trials.response[is_stray], str).cat.categories])
        if is_stray.sum() > is_asked.sum() / 2 or not set(classes) <= set(chosen.cat.categories):
            self._refuse(
                is_stray,
                lambda row: (
                    f"the response {row.response!r} is not a class. Write responses as in "
                    f"true_class: {listing(classes)}."
                ),
            )
        is_right = chosen.cat.set_categories(classes) == trials.true_class
        marked = trials.correct.map(truth) if "correct" in trials else pd.Series(None, trials.index)
        is_marked_right, is_marked_wrong = (marked.astype(object).eq(e) for e in (True, False))
        self._refuse(
            is_asked & is_marked_right.where(~is_right, is_marked_wrong),
            lambda row: (
                f"correct is {row.correct}, but the response is {row.response!r} and the true "
                f"class is {row.true_class!r}."
            ),
        )
        is_answered = is_asked & ~(is_blank & ~is_marked_wrong)
        trials["is_right"] = np.where(is_answered, is_right, np.nan)
        trials["response"] = recode(chosen.astype(str).where(is_asked, ""), str)
        if not is_answered.any():
            raise InputError(f"{name} has no responses.")
        if is_stray.any():
            yield f"The responses {strays} are not classes. They count as wrong, in {_n(is_stray)}."
        if (is_wrong := is_blank & is_answered).any():
            yield f"There is no response in {_n(is_wrong)}. They count as wrong, as correct says."
        if (is_left_out := is_asked & ~is_answered).any():
            yield f"There is no response in {_n(is_left_out)}. They are left out of accuracy."

    def _read_truths(self, name: str) -> None:
        values = self.trials[name].map(truth).astype(object)
        if name == "flagged":
            values = values.where(self.trials[name] != "", False)
        self._refuse(values.isna(), lambda row: f"{name} is {row[name]!r}. Use 1 or 0.")
        self.trials[name] = values.astype(bool)


def _n(is_counted: "pd.Series[bool]") -> str:
    return counted(int(is_counted.sum()), "trial")
