"""The inputs of a comparison are tables of results or of scores, from files or stored runs."""

import functools
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.continual.data import MAX_CLASSES
from analysis.reports.answers.section import ImageOpener
from analysis.stats.formatting import listing
from core.errors import InputError
from core.tables import reading
from core.tables.cells import unescape_formula
from experiments.paradigms.common.stages import CONTROL, WINNER
from experiments.paradigms.curriculum import curricula

from .searches import CONFIRMATION, Search

MAX_ROWS = 5_000_000
MAX_SCORE = 1e100
ACCURACIES = ["accuracy_seen", "accuracy_first"]
RESULTS = ["source", "run", "curriculum", "task", *ACCURACIES]
SCORES = ["source", "curriculum", "score"]
# An export or a simulation also has these columns. A table that lacks one gets this default.
OPTIONAL_COLUMNS: dict[str, Any] = {
    "status": "finished",
    "excluded": False,
    "usable": True,
    "unusable_reason": "",
    "design_version": "",
    "trials_left_out": 0,
    "head": "",
    "scenario": "class",
    "chance": np.nan,
    "stage": 0,
    "confirmation_arm": "",
    "confirmation_size": 0,
    "search_score": "alpha",
}
STAGING = ["stage", "confirmation_arm", "confirmation_size"]
SCENARIOS = ["class", "task", "domain"]
SEARCH_SCORES = {"alpha": "final accuracy (α)", "mean": "mean accuracy over all tests"}
NUMERIC = ["score", "task", "trials_left_out", "stage", "confirmation_size", "chance", *ACCURACIES]
CONFUSIONS = ["source", "design_version", "true_class", "response", "count"]
ANSWERS = [*CONFUSIONS[:-1], "participant", "curriculum", "image_sha256"]
SYNONYMS = {
    **{name.replace("_", gap): name for name in [*ACCURACIES, *OPTIONAL_COLUMNS] for gap in " .-"},
    **{"seed": "run", "participant": "run"},
}
YES, NO = {"1", "1.0", "true", "yes"}, {"0", "0.0", "false", "no"}
# Each machine maps curricula to its scores.
MachineRankings = Mapping[str, Mapping[str, float]]


class MachineAnswers(NamedTuple):
    # There is a column for each class, and a row for each curriculum, seed and image.
    probabilities: pd.DataFrame
    # This maps the images' hashes to the names that the rows have.
    image_names: Mapping[str, str]
    open_image: ImageOpener


# This trains a learner on the curricula, or raises ValueError. It reports progress to the callback.
AskLearner = Callable[[Sequence[str], Callable[[], None]], MachineAnswers]


@dataclass(frozen=True, eq=False)
class Input:
    name: str
    # The columns are SCORES and perhaps `head`, or else RESULTS and any OPTIONAL_COLUMNS.
    table: pd.DataFrame
    # Each version of a design maps its curricula to their groups, with "" for no group.
    conditions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # These count the answers in the last test, with the columns CONFUSIONS.
    confusions: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    # This text goes into the report's methods paragraph.
    method: str = ""
    # A staged study has a search for each of its sources.
    searches: Mapping[str, Search] = field(default_factory=dict)
    # Each version of a design may give the model of orders some machines' rankings.
    rankings: Mapping[str, MachineRankings] = field(default_factory=dict)
    # A study has its usable people's answers in the last test, with the columns ANSWERS.
    answers: pd.DataFrame | None = None
    # A simulation on a stimulus set can ask each of its learners about the images.
    askers: Mapping[str, AskLearner] = field(default_factory=dict)

    @property
    def is_scores(self) -> bool:
        return "score" in self.table


def read_all(tables: Sequence[tuple[str, bytes]]) -> list[Input]:
    """Read each table from its name and content, or raise InputError."""
    names: dict[bytes, str] = {}
    for name, content in tables:
        if content in names:
            raise InputError(f"{names[content]} and {name} are the same table. Give it once.")
        names[content] = name
    return [read(name, content) for name, content in tables]


def read(name: str, content: bytes) -> Input:
    """Read a table of results or of scores, or raise InputError."""
    table = reading.read(name, content, ["source", "curriculum"], SYNONYMS, MAX_ROWS)
    is_scores = "score" in table.header and not set(RESULTS) <= set(table.header)
    columns = SCORES if is_scores else RESULTS
    if lacking := [each for each in columns if each not in table.header]:
        raise InputError(
            f"{name} has no column {' or '.join(lacking)}. Results have {', '.join(RESULTS)}; "
            f"scores have {', '.join(SCORES)}."
        )
    if repeated := [each for each in columns if table.header.count(each) > 1]:
        raise InputError(f"{name} has two columns named {repeated[0]}.")
    optional = ["head"] if is_scores else list(OPTIONAL_COLUMNS)
    if not {"stage", "confirmation_arm"} <= set(table.header):
        # Someone else's table may have a column `stage` that means something else.
        optional = [each for each in optional if each not in STAGING]
    notes = list(table.notes)
    if not _has_scenarios(table):
        optional = [each for each in optional if each not in ("scenario", "chance")]
        if "scenario" in table.header and not is_scores:
            notes.append(
                f"The column scenario of {name} was ignored, since it holds other words than "
                f"{listing(SCENARIOS)}."
            )
    columns = columns + [each for each in optional if each in table.header]
    numeric = [each for each in columns if each in NUMERIC]
    rows = _texts(table, [each for each in columns if each not in numeric])
    rows[numeric] = table.numbers(list(map(table.header.index, numeric)), allow_missing=True)
    rows = rows.fillna({each: 0 for each in STAGING if each in numeric})
    _check(table, rows)

    distinct = rows.drop_duplicates()
    keys = ["source", "curriculum"] if is_scores else ["source", "run", "curriculum", "task"]
    keys += [each for each in ["design_version", "head", "scenario"] if each in rows]
    for line in distinct.index[distinct.duplicated(keys)][:1]:
        what = f"{', '.join(keys[:-1])} and {keys[-1]}"
        raise table.error_at(line, f"an earlier row has the same {what}, with other values.")
    if copies := len(rows) - len(distinct):
        notes.append(f"{name} has exact copies of other rows ({copies:,}). Each counts once.")
    method = f"Data were read from {name} (SHA-256 {hashlib.sha256(content).hexdigest()[:12]}…)."
    return Input(name, distinct, notes=notes, method=method)


def _has_scenarios(table: reading.Table) -> bool:
    """Someone else's table may have the columns `scenario` and `chance` for something else."""
    if "scenario" not in table.header:
        return False
    found = {text.casefold() for _, [text] in table.texts("scenario")}
    return found <= {*SCENARIOS, *reading.NO_VALUE}


def _texts(table: reading.Table, columns: list[str]) -> pd.DataFrame:
    """Read the columns of text into a data frame that is indexed by line number."""
    readers: dict[str, Any] = {
        "curriculum": _curriculum,
        "excluded": functools.partial(_is_yes, "excluded"),
        "usable": functools.partial(_is_yes, "usable"),
        "status": _status,
        "run": _run,
        "head": _head,
        "scenario": functools.partial(_one_of, "scenario", SCENARIOS),
        "confirmation_arm": functools.partial(_one_of, "confirmation_arm", [WINNER, CONTROL]),
        "search_score": functools.partial(_one_of, "search_score", list(SEARCH_SCORES)),
    }
    cached = [functools.cache(readers.get(column, unescape_formula)) for column in columns]
    lines, cells = [], []
    for line, texts in table.texts(*columns):
        lines.append(line)
        try:
            cells += [reader(text) for reader, text in zip(cached, texts, strict=True)]
        except ValueError as error:
            raise table.error_at(line, str(error)) from error
    grid = np.array(cells, object).reshape(len(lines), -1)
    rows = pd.DataFrame(grid, lines, columns).infer_objects()
    # Vanilla and vanilla are one source, under its most frequent spelling.
    spellings = rows.source.value_counts().sort_index().sort_values(kind="stable").index
    usual = {each.casefold(): each for each in spellings}
    rows["source"] = rows.source.map({each: usual[each.casefold()] for each in spellings})
    return rows


def _curriculum(text: str) -> str:
    tasks = curricula.parse(unescape_formula(text))
    names = [name for task in tasks for name in task]
    if len(names) > MAX_CLASSES:
        raise ValueError(f"its curriculum is past the limit of {MAX_CLASSES} classes.")
    if "" in names or len(set(names)) < len(names) or len(names) < 2:
        raise ValueError(
            f"{text[:80]!r} is not a curriculum. Name each class once, with > between tasks and "
            "+ within one, as in a+b>c>d."
        )
    return curricula.write(tasks)


def _run(text: str) -> str:
    # A spreadsheet may write one seed as 1 and as 1.0.
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unescape_formula(text))


def _status(text: str) -> str:
    return text.casefold().replace(" ", "_") or "finished"


def _head(text: str) -> str:
    return "" if text.casefold() in reading.NO_VALUE else unescape_formula(text).casefold()


def _one_of(column: str, choices: list[str], text: str) -> str:
    if text.casefold() in reading.NO_VALUE:
        return str(OPTIONAL_COLUMNS[column])
    if text.casefold() not in choices:
        raise ValueError(f"{column} must be {' or '.join(choices)}, not {text[:30]!r}.")
    return text.casefold()


def _is_yes(column: str, text: str) -> bool:
    if text.casefold() in reading.NO_VALUE:
        return bool(OPTIONAL_COLUMNS[column])
    if text.casefold() not in YES | NO:
        raise ValueError(f"{column} must be 1 or 0, not {text[:30]!r}.")
    return text.casefold() in YES


def _check(table: reading.Table, rows: pd.DataFrame) -> None:
    problems = {
        f"its {name} is empty.": rows[name] == "" for name in ("source", "run") if name in rows
    }
    if "score" in rows:
        problems[f"its score is beyond ±{MAX_SCORE:g}."] = rows.score.abs() > MAX_SCORE
    else:
        last = rows.curriculum.map({text: text.count(">") + 1 for text in rows.curriculum.unique()})
        is_task = (rows.task % 1 == 0) & rows.task.between(1, last)
        problems["task must count from 1 up to the curriculum's number of tasks."] = ~is_task
        for name in rows.columns.intersection([*ACCURACIES, "chance"]):
            why = f"{name} must be a share from 0 to 1, and not a percentage."
            problems[why] = (rows[name] < 0) | (rows[name].round(9) > 1)
    if "stage" in rows:
        is_stage = rows.stage.isin(range(CONFIRMATION + 1))
        problems[f"stage must be empty or from 1 to {CONFIRMATION}."] = ~is_stage
        why = f"stage {CONFIRMATION} must have a confirmation_arm, and no other stage may."
        problems[why] = (rows.stage == CONFIRMATION) != (rows.confirmation_arm != "")
    if "confirmation_size" in rows:
        is_count = (rows.confirmation_size % 1 == 0) & (rows.confirmation_size >= 0)
        problems["confirmation_size must be a number of people."] = ~is_count
    for why, is_bad in problems.items():
        for line in rows.index[is_bad][:1]:
            raise table.error_at(line, why)
