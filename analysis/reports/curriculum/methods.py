"""This module writes the part of the methods paragraph that describes the analysis itself."""

from collections import defaultdict
from importlib.metadata import version

from analysis.stats.formatting import listing
from core.words import counted
from experiments.paradigms.curriculum.search.model import DRAWS

from .draws import PERMUTATIONS, SPLITS
from .findings import Findings
from .gathering import SourceSet
from .orders import STANDARD_ERRORS_IN_INTERVAL

PACKAGES = ("psychlab", "numpy", "scipy", "pandas")
SCENARIOS = {
    "class": "an image was scored among all the classes",
    "task": "an image was scored among the classes of its own task",
    "domain": "the tasks shared their outputs",
}


def head_sentences(source_set: SourceSet) -> list[str]:
    """Write a sentence for each head, and one for the learners whose head is unknown."""
    names = defaultdict(list)
    for each in [*source_set.sources, *(each for each in source_set.references if each.head)]:
        if each.head or each.kind == "learner":
            names[each.head].append(each.name)
    return [
        f"The {head} head was used for {listing(users, 20)}."
        if head
        else f"The inputs do not say which head was used for {listing(users, 20)}."
        for head, users in names.items()
    ]


def _scenario_sentences(source_set: SourceSet) -> list[str]:
    names = defaultdict(list)
    for each in [*source_set.by_kind("learner"), *source_set.references]:
        names[each.scenario].append(each.name)
    return [
        f"For {listing(users, 20)}, {SCENARIOS[scenario]} (the {scenario} scenario)."
        for scenario, users in names.items()
    ]


def analysis_paragraph(findings: Findings) -> str:
    draws, catalogue = findings.draws, findings.source_set.catalogue
    sentences = [
        f"The analysis covers {counted(len(catalogue), 'curriculum', 'curricula')} over the "
        f"classes {listing(catalogue.classes, 20)}.",
        *head_sentences(findings.source_set),
        *_scenario_sentences(findings.source_set),
    ]
    if findings.confirmations:
        sentences.append(
            "A staged study's winner was compared with its control by a two-sided Welch's t test, "
            "on the usable participants of its confirmation alone. Its test of an effect of "
            "curriculum permuted the participants of each search stage against the earlier stages "
            "as observed, and asked whether those with the same or similar orders had similar α. "
            "Its other statistics of rankings used the first stage alone."
        )
    if findings.orders:
        sentences.append(
            "Each order's effect on people is its posterior mean in a linear Gaussian model, with "
            "a mean for each stage or design version, a term for each class in each position, a "
            "weight for each machine ranking that the study names, and a residual for each order. "
            "The three variances maximise the marginal likelihood under weak priors. Intervals "
            f"are ±{STANDARD_ERRORS_IN_INTERVAL} posterior standard deviations given those "
            f"variances, and chances of being best come from {DRAWS:,} draws. No test used these "
            "estimates."
        )
    if findings.profiles:
        sentences.append(
            "Final accuracy α and forgetting β were averaged over each curriculum's finished runs, "
            f"and F = 2α / (αβ + 1). An effect of curriculum on α was tested with {PERMUTATIONS:,} "
            "permutations of the runs, within seeds or design versions, and corrected by Holm's "
            "method among learners and among groups of people. Reliability is the Spearman "
            f"correlation between halves of each curriculum's runs, averaged over {SPLITS} splits "
            "and corrected by the Spearman–Brown formula; a seed fell in one half for all "
            "curricula."
        )
    if any(each.is_meaningful for each in findings.agreements):
        used = len(draws.relabellings)
        which = "all" if used == catalogue.relabelling_count else "a sample of"
        sentences.append(
            "Rankings were compared by Spearman's ρ and the discrepancy H, on the curricula that "
            "both sources cover. Scores equal to 9 decimals were tied, and H and Recall are exact "
            f"means over all tie-breaks. One-sided p values come from {which} {used:,} "
            "permutations of one source's class names. They were corrected for each statistic and "
            "measure: by Westfall and Young's step-down maximum over the pairs of people with "
            "machines and over those of designers with learners, and by Hochberg's method over the "
            f"pairs within a kind. Intervals are the spread of {draws.count:,} wild-bootstrap "
            "resamples of participants or seeds, centred on the estimate. The ceiling is the "
            "square root of the product of two reliabilities, and its interval comes from the F "
            "distribution. By α, two sources were said to agree if ρ was positive with a corrected "
            "p of at most 0.05, and not to agree if its interval ended below half of the ceiling's "
            "lower end. Neither was said of a source at floor or at ceiling."
        )
    if any(each.evidence for each in findings.verdicts):
        sentences.append(
            "The number of people that would decide is for a new balanced study. It projects ρ, "
            "the ceiling and the test's threshold by the Spearman–Brown formula, over the true "
            "correlations and reliabilities that fit these data."
        )
    if findings.contrasts:
        sentences.append(
            "Groups of participants were compared by two-sided Welch's t tests with Bonferroni's "
            "correction; the variance of F is by the delta method."
        )
    versions = listing([f"{name} {version(name)}" for name in PACKAGES])
    return " ".join([*sentences, f"It used {versions}, with the seed {draws.seed}."])
