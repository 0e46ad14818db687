"""States a staged study's rule in advance, in words."""

from collections.abc import Sequence

from . import model, rule

SCORES = {
    "alpha": "their accuracy in the last test (α), as a mean over the classes",
    "mean": "the mean of their accuracies in all the tests, each a mean over its classes",
}


def describe(
    curriculum_count: int,
    sizes: Sequence[int],
    *,
    score: str,
    control: str,
    sources: Sequence[str],
    seed: int,
) -> list[str]:
    *search, confirmation = sizes
    held = rule.held_counts(curriculum_count - bool(control))[:-1]
    winners, controls = rule.confirmation_places(confirmation).values()
    left_out = " The control takes no part in the search, and cannot win." if control else ""
    return [
        f"The study has {sum(sizes):,} usable finishers. The first {sum(search):,} search for the "
        f"best of {held[0]:,} curricula, in stages of {_listed(search)} people. The other "
        f"{confirmation:,} confirm the winner.{left_out} A person's score is {SCORES[score]}. "
        "Interrupted and mistimed trials are left out, and someone who is left with no trial of a "
        "class has no score.",
        f"The stages hold {_listed(held)} curricula. A stage closes when it has its usable "
        "finishers. The model is then fitted to all the scores so far. Of the curricula still in, "
        "those with the highest posterior means go on, and after the last of these stages the "
        "highest is the winner. A dropped curriculum does not return. Someone who finishes or is "
        "excluded later changes later fits, and no past decision.",
        "A stage's people are spread evenly over its curricula, and spare places go to those with "
        "the highest posterior means. A stage with fewer people than curricula tries a subset "
        "that balances classes over positions, and the model estimates the rest. Each newcomer "
        f"gets one of the least-filled curricula at random. Ties are broken with the seed {seed}.",
        _model(sources),
        f"The confirmation randomises fresh people, over the same period, between the winner "
        f"({winners:,} people) and the control ({controls:,}). The control is "
        f"{control or f'drawn afresh for each person from all {curriculum_count:,} curricula'}. "
        "The headline result is the difference between these two groups' mean scores, with "
        "Welch's two-sided test at 5% and its 95% interval. Nobody from the search counts in it.",
    ]


def _model(sources: Sequence[str]) -> str:
    text = (
        "In the model, a score is the sum of the stage's mean, a term for each class in its "
        "position, a residual for the curriculum, and noise. The terms, residuals and noise are "
        "normal, and their three variances maximise the marginal likelihood under weak priors. "
        f"The prior on the noise counts as one person who is {model.PRIOR_NOISE_SD * 100:g} "
        "points from their expected score. The standard deviations of the summed terms and of the "
        f"residuals are log-normal, with a median of {model.PRIOR_RATIO:g} times the noise's and "
        f"a log standard deviation of {model.PRIOR_LOG_RATIO_SD:g}."
    )
    if not sources:
        return text
    return (
        f"{text} Each machine ranking ({', '.join(sources)}) is standardised and added with a "
        "weight that is learnt from the people. A weight's prior is normal, with a mean of 0 and "
        f"a standard deviation of {model.PRIOR_TRUST_RATIO / len(sources) ** 0.5:.2g} times the "
        "noise's."
    )


def _listed(numbers: Sequence[int]) -> str:
    return f"{', '.join(f'{each:,}' for each in numbers[:-1])} and {numbers[-1]:,}"
