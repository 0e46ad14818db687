"""This module makes the curriculum report, for a notebook, the command and the admin alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from analysis.reports import document
from analysis.reports.answers import section as answers_section
from analysis.reports.options import TableOptions
from analysis.reports.page import Page
from core.errors import InputError
from core.options import from_keywords
from core.tables.frames import PathOrFrame, name_and_content

from . import (
    answer,
    cautions,
    figures,
    findings,
    gathering,
    inputs,
    methods,
    sections,
    single_answers,
    tables,
)
from .inputs import Input

# Given the classes, this returns their pictures' data URLs, and any problems in finding them.
FindThumbnails = Callable[[list[str]], tuple[dict[str, str], list[str]]]
TABLE_NAMES = [*tables.TABLES, *answers_section.TABLES]


def compare_rankings(*tables: PathOrFrame, title: str = "", **options: Any) -> document.Report:
    """Report whether people, learners and designers agree on which curricula are best.

    Each table holds results or scores, and is a path or a data frame. The options are `pool`,
    `recall_learner` and `seed`, as for the command. Bad input raises ValueError.
    """
    chosen = from_keywords(TableOptions, options)
    if not tables:
        raise InputError("Give at least one table.")
    named = (name_and_content(each, f"table {n}") for n, each in enumerate(tables, start=1))
    given = inputs.read_all([(Path(name).name, content) for name, content in named])
    return replace(build(given, chosen, title), input_paths=document.paths_among(tables))


def build(
    given: Sequence[Input],
    options: TableOptions,
    title: str = "",
    find_thumbnails: FindThumbnails = lambda _: ({}, []),
    on_progress: Callable[[], None] = lambda: None,
) -> document.Report:
    source_set = gathering.gather(given, pool=options.pool)
    found = findings.analyse(source_set, options.seed, options.recall_learners, on_progress)
    thumbnails, problems = find_thumbnails(source_set.catalogue.classes)
    part = single_answers.build(found, on_progress)
    body = sections.body(found, [part.section] if part else [])
    captions = {name: text for each in body for name, text in each.figures.items()}
    opening, warnings = answer.paragraphs(found), [*cautions.collect(found), *problems]
    page = Page(
        title or answer.title(found),
        opening,
        warnings,
        body,
        [
            " ".join(filter(None, (each.method for each in given))),
            methods.analysis_paragraph(found),
            answers_section.METHOD if part and part.tables else "",
        ],
        {name: captions[name] for name in answer.lead_figures(found) if name in captions},
        answer.key(opening, warnings),
        [each.name for each in source_set.sources if each.is_simulated],
        thumbnails,
    )
    drawn: dict[str, Any] = {name: partial(draw, found) for name, draw in figures.FIGURES.items()}
    frames = tables.frames(found)
    if part:
        drawn, frames = drawn | part.figures, frames | part.tables
    return document.assemble(page, frames, drawn, on_progress)
