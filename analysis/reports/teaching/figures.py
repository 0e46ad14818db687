from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from analysis import plotting
from analysis.stats import contrasts
from analysis.teaching.figures import add_legend, plot_with_bars, tidy_axes

from .results import Person


def review_behaviour(people: Sequence[Person], example_count: int, title: str = "") -> Figure:
    """Draw when people reviewed, what they reviewed, and their accuracy by number of reviews."""
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    when, which, gain = figure.subplots(1, 3)
    numbers = np.arange(1, example_count + 1)
    arms = sorted({person.arm for person in people if person.arm.review})
    for style, arm in enumerate(arms, start=1):
        members = [person for person in people if person.arm == arm]
        sets = [person.teaching_set for person in members]
        shift = 0.5 * (style / (len(arms) + 1) - 0.5)
        for axes, part in ((when, "after_example"), (which, "example")):
            counts = [
                [sum(getattr(r, part) == n for r in p.reviews) for p in members] for n in numbers
            ]
            means = [contrasts.estimate({contrasts.Group(each, sets): 1}) for each in counts]
            margins = [np.nan if each.high is None else each.high - each.value for each in means]
            values = [each.value for each in means]
            plot_with_bars(axes, style, str(arm), numbers + shift, values, margins)
        scored = [(len(p.reviews), a) for p in members if (a := p.measures["accuracy"]) is not None]
        gain.plot(*np.reshape(scored, (-1, 2)).T, linestyle="", alpha=0.6, **plotting.style(style))
    when.set(xlabel="After example", ylabel="Reviews per person (95% interval)", ylim=(0, None))
    which.set(xlabel="Example reviewed", ylabel="Reviews per person (95% interval)", ylim=(0, None))
    gain.set(xlabel="A person's reviews", ylabel="Their test accuracy (%)", ylim=(-3, 103))
    tidy_axes(gain)
    add_legend(figure, when, title)
    return figure
