"""Describes a design in the admin's words, and what changed between two versions."""

import difflib
import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from core.settings_forms import field_label, table_of
from core.words import counted
from experiments.models import Design, Study
from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.survey import SurveyQuestion

# Comparing words takes time with the square of their number, so longer texts go by lines.
MAX_WORDS = 2000
# A table's changes are shown in at most this many places, each with at most this many rows.
MAX_SHOWN = 10


class Change(NamedTuple):
    label: str
    # Each piece of the text is marked `same`, `removed` or `added`.
    pieces: list[tuple[str, str]]


def used_settings(study: Study) -> list[str]:
    names = list(study.paradigm.Settings.model_fields)
    if study.follows_id is None:
        return names
    used = {*CommonSettings.model_fields, *study.paradigm.require_retest().setting_names}
    return [name for name in names if name in used]


def settings_in_words(design: Design) -> dict[str, str]:
    """A table is only summed up here. `tables` gives it whole."""
    settings = design.typed_settings()
    words = {
        field_label(name, type(settings).model_fields[name]): _in_words(getattr(settings, name))
        for name in used_settings(design.study)
    }
    return words | {label: _table_in_words(text) for label, text in tables(design).items()}


def tables(design: Design) -> dict[str, str]:
    """Maps the label of each setting that holds a table to its text."""
    fields = design.study.paradigm.Settings.model_fields
    return {
        field_label(name, fields[name]): design.settings[name]
        for name in used_settings(design.study)
        if table_of(fields[name]) and design.settings.get(name)
    }


def question_in_words(question: SurveyQuestion) -> str:
    need = "required" if question.is_required else "optional"
    options = f": {'; '.join(question.options)}" if question.options else ""
    return f"{question.prompt} ({question.asked} the task, {need}, {question.answer}{options})"


def between(old: Design, new: Design) -> Iterator[Change]:
    before, after = _everything(old), _everything(new)
    old_tables, new_tables = tables(old), tables(new)
    for label in after | before:
        if before.get(label) == after.get(label):
            continue
        if label in old_tables and label in new_tables:
            yield Change(label, list(_changed_rows(old_tables[label], new_tables[label])))
        elif label in old_tables | new_tables:
            yield Change(label, list(_replaced(before[label], after[label])))
        else:
            yield Change(label, list(_pieces(before.get(label, ""), after.get(label, ""))))


def _everything(design: Design) -> dict[str, str]:
    questions = design.typed_survey()
    return {
        "Stimulus set": f"{design.stimulus_set} ({design.stimuli_sha256[:12]})",
        "Number of conditions": str(len(design.conditions)),
        "Features used": str(design.preparation.features) if design.preparation else "",
        **settings_in_words(design),
        **{f"Text: {name.replace('_', ' ')}": text for name, text in design.typed_texts()},
        "Survey": " ".join(each.name for each in questions),
        **{f"Survey: {each.name}": question_in_words(each) for each in questions},
    }


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "(empty)"
    return "(empty)" if value in (None, "") else str(value).removesuffix(".0")


def _table_in_words(text: str) -> str:
    sha256 = hashlib.sha256(text.encode()).hexdigest()
    return f"a table of {counted(len(text.splitlines()), 'line')} with its header ({sha256[:12]})"


def _changed_rows(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = old.splitlines(), new.splitlines()
    yield "same", f"It is now {_table_in_words(new)}.\n"
    pairs = enumerate(zip(before, after, strict=False))
    start = next((line for line, (a, b) in pairs if a != b), min(len(before), len(after)))
    before, after = before[start:], after[start:]
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    places = [("replace", 0, len(before), 0, len(after))] if before or after else []
    if max(len(before), len(after)) <= MAX_WORDS:
        opcodes = difflib.SequenceMatcher(None, before, after).get_opcodes()
        places = [each for each in opcodes if each[0] != "equal"]
    for _, *ends in places[:MAX_SHOWN]:
        yield "same", f"From line {start + ends[2] + 1:,}:\n"
        gone, come = before[ends[0] : ends[1]], after[ends[2] : ends[3]]
        for kind, rows in [("removed", gone), ("added", come)]:
            more = [f"and {len(rows) - MAX_SHOWN:,} more"] if len(rows) > MAX_SHOWN else []
            if rows:
                yield kind, "\n".join([*rows[:MAX_SHOWN], *more, ""])
    if len(places) > MAX_SHOWN:
        yield "same", f"Rows also differ in {counted(len(places) - MAX_SHOWN, 'later place')}."


def _pieces(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = re.findall(r"\S+|\s+", old), re.findall(r"\S+|\s+", new)
    if max(len(before), len(after)) > 2 * MAX_WORDS:
        before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for kind, *ends in difflib.SequenceMatcher(None, before, after).get_opcodes():
        gone, come = "".join(before[ends[0] : ends[1]]), "".join(after[ends[2] : ends[3]])
        yield from [("same", come)] if kind == "equal" else _replaced(gone, come)


def _replaced(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Without the arrow, a change from 2 to 3 would read as 23."""
    pieces = [("removed", old), ("same", " → " if old and new else ""), ("added", new)]
    return (piece for piece in pieces if piece[1])
