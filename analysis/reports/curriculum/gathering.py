"""This module sorts the inputs' rows into sources, over one catalogue of curricula."""

import dataclasses
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.continual import LEARNERS, ORDER_FREE_LEARNERS
from analysis.stats.catalogue import Catalogue, spelling_among
from analysis.stats.formatting import listing
from experiments.paradigms.curriculum import curricula

from . import searches, sources
from .inputs import OPTIONAL_COLUMNS, Input, MachineRankings
from .searches import Search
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
    # Order cannot matter to these learners, so they are drawn as lines and are in no comparison.
    references: Sequence[Source] = ()

    def by_kind(self, *kinds: str) -> list[Source]:
        return [each for each in self.sources if each.kind in kinds]


@dataclass(frozen=True, eq=False)
class _Part:
    """A part is one input's rows for one source, with one head, scenario and version of its design.

    The versions of a staged design share its stages, and so are one part.
    """

    input: Input
    source: str
    versions: Sequence[str]
    head: str
    rows: pd.DataFrame
    search: Search | None = None
    note: str = ""

    @property
    def conditions(self) -> dict[str, str]:
        planned = self.input.conditions.get(self.versions[-1])
        return dict(planned or dict.fromkeys(self.rows.curriculum.unique(), ""))

    @property
    def rankings(self) -> MachineRankings:
        return self.input.rankings.get(self.versions[-1], {})


def gather(inputs: Sequence[Input], *, pool: bool = False) -> SourceSet:
    """Make the sources. Parts with the same name become one source only if `pool` is set."""
    parts = [part for each in inputs for part in _parts(each)]
    names = _names(parts)
    parts_by_name: dict[tuple[Kind, str], list[_Part]] = defaultdict(list)
    for part, name in names.items():
        parts_by_name[sources.kind_of(name, part.input.is_scores), name.casefold()].append(part)
    texts = {text for part in parts for text in part.conditions}
    # Each staged study has a winner and a confirmation of its own, so it is never pooled.
    pooled = {
        key for key, alike in parts_by_name.items() if pool and not any(p.search for p in alike)
    }
    check_size(sum(1 if k in pooled else len(v) for k, v in parts_by_name.items()), len(texts))
    spelt = _spellings(texts)
    check_classes(
        (f"{part.source} in {part.input.name}", curricula.classes(spelt[text]))
        for part in parts
        for text in part.conditions
    )
    catalogue = Catalogue(spelt.values())
    indices = {text: catalogue.index_of[usual] for text, usual in spelt.items()}

    result, notes = [], [note for each in inputs for note in each.notes]
    notes += [part.note for part in parts if part.note]
    clashing = Counter(name for _, name in parts_by_name)
    for (kind, key), alike in parts_by_name.items():
        name = names[alike[0]] + (" (scores)" if kind == "designer" and clashing[key] > 1 else "")
        labels, is_pooled = _labels(alike), (kind, key) in pooled
        if is_pooled or len(alike) == 1:
            result.append(_source(name, kind, alike, catalogue, indices))
        else:
            for label, part in zip(labels, alike, strict=True):
                result.append(_source(f"{name} ({label})", kind, [part], catalogue, indices))
        if len(alike) > 1:
            why = "a staged study cannot be pooled" if pool else "pooling was not asked for"
            verdict = "pooled, as asked" if is_pooled else f"kept apart, since {why}"
            notes.append(f"The parts of {name} ({listing(labels)}) are {verdict}.")
        if is_pooled and len({part.head for part in alike}) > 1:
            notes.append(f"Only some parts of {name} name their head, so they may differ in it.")
    result.sort(key=_sort_key)
    references = [each for each in result if each.is_one_of(ORDER_FREE_LEARNERS)]
    return SourceSet(catalogue, [e for e in result if e not in references], notes, references)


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
    for (source, head, scenario), rows in table.groupby(["source", "head", "scenario"]):
        if scenario != "class" and "scenario=" not in str(source):
            source = f"{source}:scenario={scenario}"
        is_people = sources.kind_of(str(source), given.is_scores) == "people"
        is_staged = (rows.stage > 0) & is_people
        for version, own in rows[~is_staged].groupby("design_version"):
            yield _Part(given, str(source), [str(version)], str(head), own)
        if is_staged.any():
            yield _staged_part(given, str(source), str(head), rows[is_staged])


def _staged_part(given: Input, source: str, head: str, rows: pd.DataFrame) -> _Part:
    search, notes = given.searches.get(source), []
    versions = sorted(set(rows.design_version), key=searches.version_order)
    if search is None:
        latest = searches.latest_versions(rows)
        if earlier := [each for each in versions if each not in latest]:
            notes.append(
                f"The stages of {source} in {given.name} start again in version {latest[0]}, so "
                f"the people of version {listing(earlier)} are left out."
            )
        versions, rows = latest, rows[rows.design_version.isin(latest)]
        search = searches.infer(f"{source} in {given.name}", rows)
    if len(versions) > 1:
        notes.append(
            f"Versions {listing(versions)} of {source} in {given.name} share one set of stages, "
            "so they are one source."
        )
    return _Part(given, source, versions, head, rows, search, " ".join(notes))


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
        if versions[part.input] > 1:
            words.append(f"version {listing(part.versions) or 'unknown'}")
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

    def spell(text: str) -> str:
        return catalogue.texts[indices[text]]

    search = parts[0].search and parts[0].search.respelt(spell)
    # Pooled parts keep their rankings only if they all have the same ones.
    rankings = parts[0].rankings if all(p.rankings == parts[0].rankings for p in parts) else {}
    return dataclasses.replace(
        sources.from_results(name, kind, rows, catalogue, search),
        rankings={
            machine: {spell(text): score for text, score in scores.items() if text in indices}
            for machine, scores in rankings.items()
        },
        is_planned=np.isin(np.arange(len(catalogue)), list(group_of)),
        groups=groups,
        confusions=_confusions(parts),
        head=head,
        answers=_answers(parts, spell, catalogue.classes),
        ask=parts[0].input.askers.get(parts[0].source) if len(parts) == 1 else None,
    )


def _answers(
    parts: list[_Part], spell: Callable[[str], str], classes: list[str]
) -> pd.DataFrame | None:
    """Join the answers of the parts that have any, in the catalogue's spelling."""
    tables = []
    for number, part in enumerate(parts):
        if (table := part.input.answers) is not None:
            own = table[(table.source == part.source) & table.design_version.isin(part.versions)]
            tables.append(own.assign(participant=own.participant + f" of part {number}"))
    if not sum(map(len, tables)):
        return None
    answers = pd.concat(tables, ignore_index=True)
    usual = functools.cache(functools.partial(spelling_among, classes))
    named = {each: answers[each].map(usual) for each in ("true_class", "response")}
    return answers.assign(curriculum=answers.curriculum.map(spell), **named)


def _confusions(parts: list[_Part]) -> pd.DataFrame | None:
    """Sum the parts' confusions, or return None if they would describe only some parts."""
    tables = []
    for part in parts:
        if (table := part.input.confusions) is None:
            return None
        tables.append(
            table[(table.source == part.source) & table.design_version.isin(part.versions)]
        )
    counts = pd.concat(tables).groupby(["true_class", "response"])["count"].sum()
    if not counts.sum():
        return None
    classes = list(counts.index.unique("true_class"))
    answers = [*classes, *counts.index.unique("response").difference(classes)]
    return counts.unstack(fill_value=0).reindex(columns=answers, fill_value=0)


def _sort_key(source: Source) -> tuple[int, int, str]:
    known = [index for index, name in enumerate(LEARNERS) if source.name.startswith(name)]
    return KINDS.index(source.kind), min(known, default=len(LEARNERS)), source.name
