import io

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup

from analysis.reports import document
from analysis.reports.curriculum import (
    answer,
    cautions,
    findings,
    gathering,
    inputs,
    sections,
    tables,
)
from benchmarks import observers
from benchmarks.observers import NOD


def made_up(catalogue=NOD, people=240, sd=0.8, seed=0):
    """Return tables of people, a learner and a designer that share one effect of order."""
    rng, odds = np.random.default_rng(seed), observers.confusions(catalogue)
    effects = observers.order_effects(catalogue, sd, rng)
    return (
        observers.people(catalogue, people, effects, odds, rng, "human"),
        observers.learner(catalogue, "vanilla", effects, odds, rng),
        observers.designer(catalogue, effects),
    )


def as_file(table, **options):
    return table.to_csv(index=False, **options).encode()


class Compared:
    """This makes all of a report but its figures. Each table is read as a file would be."""

    def __init__(self, *given, pool=False, **options):
        contents = [each if isinstance(each, bytes) else as_file(each) for each in given]
        read = [inputs.read(f"{number}.csv", each) for number, each in enumerate(contents, 1)]
        self.found = findings.analyse(gathering.gather(read, pool=pool), **options)
        self.files = {
            f"{name}.csv": document.to_csv(table)
            for name, table in tables.frames(self.found).items()
        }
        self.answer = " ".join(answer.paragraphs(self.found)[0])
        self.cautions = " ".join(cautions.collect(self.found))
        self.sections = {each.title: each for each in sections.body(self.found)}
        self.body = " ".join(text for each in self.sections.values() for text in each.paragraphs)
        text = f"{answer.paragraphs(self.found)} {self.cautions} {self.body} {self.files}"
        cells = [str(t.rows) for section in self.sections.values() for t in section.tables]
        assert not {"nan", "inf", "None"} & set(words(" ".join([text, *cells])))

    def __getitem__(self, name):
        return pd.read_csv(io.BytesIO(self.files[f"{name}.csv"]), dtype={"curriculum": str})

    def pair(self, a, b):
        return self["agreement"].set_index(["source_a", "source_b"]).loc[a, b]


def words(text):
    return "".join(each if each.isalpha() else " " for each in text).split()


def page_of(folder):
    return BeautifulSoup((folder / "report.html").read_bytes(), "html.parser")
