"""This module sorts the inputs' rows into sources, over one catalogue of curricula."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.continual import LEARNERS
from analysis.stats.catalogue import Catalogue
from analysis.stats.formatting import listing
from experiments.paradigms.curriculum import curricula

from . import sources
from .inputs import OPTIONAL_COLUMNS, Input
from .sources import Kind, Source

MAX_CURRICULA = 50_000
MAX_SOURCES = 40
MAX_PAIRS_TIMES_CURRICULA = 2_000_000
KINDS = ("people", "learner", "designer")


@dataclass(frozen=True, eq=False)
class SourceSet:
    catalogue: Catalogue
    sources: list[Source]
    notes: list[str]

    def by_kind(self, *kinds: str) -> list[Source]:
        return [each for each in self.sources if each.kind in kinds]


@dataclass(frozen=True, eq=False)
class _Part:
    """A part is one input's rows for one source, with one head and one version of its design."""

    input: Input
    source: str
    version: str
    head: str
    rows: pd.DataFrame

    @property
    def conditions(self) -> dict[str, str]:
        planned = self.input.conditions.get(self.version)
        return dict(planned or dict.fromkeys(self.rows.curriculum.unique(), ""))


def gather(inputs: Sequence[Input], *, pool: bool = False) -> SourceSet:
    """Make the sources. Parts with the same name become one source only if `pool` is set."""
    parts = [part for each in inputs for part in _parts(each)]
    names = _names(parts)
    parts_by_name: dict[tuple[Kind, str], list[_Part]] = defaultdict(list)
    for part, name in names.items():
        parts_by_name[sources.kind_of(name, part.input.is_scores), name.casefold()].append(part)
    texts = {text for part in parts for text in part.conditions}
    check_size(len(parts_by_name if pool else parts), len(texts))
    spelt = _spellings(texts)
    check_classes(
        (f"{part.source} in {part.input.name}", curricula.classes(spelt[text]))
        for part in parts
        for text in part.conditions
    )
    catalogue = Catalogue(spelt.values())
    indices = {text: catalogue.index_of[usual] for text, usual in spelt.items()}

    result, notes = [], [note for each in inputs for note in each.notes]
    clashing = Counter(name for _, name in parts_by_name)
    for (kind, key), alike in parts_by_name.items():
        name = names[alike[0]] + (" (scores)" if kind == "designer" and clashing[key] > 1 else "")
        labels = _labels(alike)
        if pool or len(alike) == 1:
            result.append(_source(name, kind, alike, catalogue, indices))
        else:
            for label, part in zip(labels, alike, strict=True):
                result.append(_source(f"{name} ({label})", kind, [part], catalogue, indices))
        if len(alike) > 1:
            verdict = "pooled, as asked" if pool else "kept apart, since pooling was not asked for"
            notes.append(f"The parts of {name} ({listing(labels)}) are {verdict}.")
        if pool and len({part.head for part in alike}) > 1:
            notes.append(f"Only some parts of {name} name their head, so they may differ in it.")
    return SourceSet(catalogue, sorted(result, key=_sort_key), notes)


def check_size(source_count: int, curriculum_count: int) -> None:
    if source_count > MAX_SOURCES:
        raise ValueError(f"There are {source_count:,} sources, and the limit is {MAX_SOURCES}.")
    if curriculum_count > MAX_CURRICULA:
        raise ValueError(
            f"There are {curriculum_count:,} curricula, and the limit is {MAX_CURRICULA:,}. "
            "Compare a sample."
        )
    if source_count * (source_count - 1) // 2 * curriculum_count > MAX_PAIRS_TIMES_CURRICULA:
        raise ValueError(
            f"{source_count} sources over {curriculum_count:,} curricula are past the limit of "
            f"{MAX_PAIRS_TIMES_CURRICULA:,} for pairs of sources × curricula. Compare fewer."
        )


def check_classes(named: Iterator[tuple[str, Iterable[str]]]) -> None:
    """Raise ValueError unless every named input has the same classes."""
    first, classes = next(named)
    expected = sorted(classes)
    for name, others in named:
        if (actual := sorted(others)) != expected:
            raise ValueError(
                f"Sources over different classes cannot be compared: {first} has "
                f"{listing(expected, 12)}, but {name} has {listing(actual, 12)}."
            )


def _parts(given: Input) -> Iterator[_Part]:
    defaults = {k: v for k, v in OPTIONAL_COLUMNS.items() if k not in given.table}
    table = given.table.assign(**defaults)
    for (source, version, head), rows in table.groupby(["source", "design_version", "head"]):
        yield _Part(given, str(source), str(version), str(head), rows)


def _names(parts: list[_Part]) -> dict[_Part, str]:
    """Add the head to a source's name if that name comes with more than one head."""
    named = {(part.source.casefold(), part.head) for part in parts if part.head}
    head_counts = Counter(source for source, _ in named)
    return {
        part: f"{part.source}:head={part.head}"
        if part.head and head_counts[part.source.casefold()] > 1
        else part.source
        for part in parts
    }


def _spellings(texts: set[str]) -> dict[str, str]:
    """Map curricula to one spelling. Case is ignored unless it alone tells two classes apart."""
    parsed = {text: curricula.parse(text) for text in texts}
    names = Counter(name for tasks in parsed.values() for task in tasks for name in task)
    usual = {name.casefold(): name for name in sorted(names, key=lambda n: (names[n], n))}
    if len(usual) == len(names) or len(usual) < sum(map(len, parsed[min(texts)])):
        return {text: text for text in texts}
    return {
        text: curricula.write([[usual[name.casefold()] for name in task] for task in tasks])
        for text, tasks in parsed.items()
    }


def _labels(alike: list[_Part]) -> list[str]:
    versions = Counter(part.input for part in alike)
    labels = []
    for part in alike:
        words = [part.input.name] if len(versions) > 1 else []
        words += [f"version {part.version or 'unknown'}"] if versions[part.input] > 1 else []
        labels.append(", ".join(words))
    if len(set(labels)) < len(labels):
        return [f"{label}, no. {number}" for number, label in enumerate(labels, start=1)]
    return labels


def _source(
    name: str, kind: Kind, parts: list[_Part], catalogue: Catalogue, indices: dict[str, int]
) -> Source:
    rows = pd.concat(part.rows.assign(part=number) for number, part in enumerate(parts))
    rows["curriculum_index"] = rows.curriculum.map(indices).astype(int)
    keys = ["part", "curriculum_index", *(() if kind == "designer" else ("run", "task"))]
    for text in rows.curriculum[rows.duplicated(keys)][:1]:
        raise ValueError(f"{name} has the curriculum {text} twice, in different letter case.")
    head = parts[0].head if len({part.head for part in parts}) == 1 else ""
    if kind == "designer":
        return dataclasses.replace(sources.from_scores(name, rows, catalogue), head=head)

    group_of = {indices[text]: group for part in parts for text, group in part.conditions.items()}
    groups = {
        group: np.array(sorted(index for index in group_of if group_of[index] == group))
        for group in dict.fromkeys(group_of.values())
        if group
    }
    return dataclasses.replace(
        sources.from_results(name, kind, rows, catalogue),
        is_planned=np.isin(np.arange(len(catalogue)), list(group_of)),
        groups=groups,
        confusions=_confusions(parts),
        head=head,
    )


def _confusions(parts: list[_Part]) -> pd.DataFrame | None:
    """Sum the parts' confusions, or return None if they would describe only some parts."""
    tables = []
    for part in parts:
        if (table := part.input.confusions) is None:
            return None
        tables.append(table[(table.source == part.source) & (table.design_version == part.version)])
    counts = pd.concat(tables).groupby(["true_class", "response"])["count"].sum()
    if not counts.sum():
        return None
    classes = list(counts.index.unique("true_class"))
    answers = [*classes, *counts.index.unique("response").difference(classes)]
    return counts.unstack(fill_value=0).reindex(columns=answers, fill_value=0)


def _sort_key(source: Source) -> tuple[int, int, str]:
    known = [index for index, name in enumerate(LEARNERS) if source.name.startswith(name)]
    return KINDS.index(source.kind), min(known, default=len(LEARNERS)), source.name
