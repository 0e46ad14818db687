"""Describes a design in the admin's words, and what changed between two versions."""

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

from core.settings_forms import field_label
from experiments.models import Design, Study
from experiments.paradigms.common.settings import CommonSettings
from experiments.paradigms.common.survey import SurveyQuestion

# Comparing words takes time with the square of their number, so longer texts go by lines.
MAX_WORDS = 2000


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
    settings = design.typed_settings()
    return {
        field_label(name, type(settings).model_fields[name]): _in_words(getattr(settings, name))
        for name in used_settings(design.study)
    }


def question_in_words(question: SurveyQuestion) -> str:
    need = "required" if question.is_required else "optional"
    options = f": {'; '.join(question.options)}" if question.options else ""
    return f"{question.prompt} ({question.asked} the task, {need}, {question.answer}{options})"


def between(old: Design, new: Design) -> Iterator[Change]:
    before, after = _everything(old), _everything(new)
    for label in after | before:
        if before.get(label) != after.get(label):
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


def _pieces(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = re.findall(r"\S+|\s+", old), re.findall(r"\S+|\s+", new)
    if max(len(before), len(after)) > 2 * MAX_WORDS:
        before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for kind, *ends in difflib.SequenceMatcher(None, before, after).get_opcodes():
        gone, come = "".join(before[ends[0] : ends[1]]), "".join(after[ends[2] : ends[3]])
        pieces = [("same", come)] if kind == "equal" else [("removed", gone), ("added", come)]
        yield from (piece for piece in pieces if piece[1])
