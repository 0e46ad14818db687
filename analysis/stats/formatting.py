import math
from collections.abc import Sequence


def number(value: float, decimals: int = 2) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−")


def share(value: float) -> str:
    """Format a share with enough decimals that a small one is not written as 0."""
    decimals = 1 - math.floor(math.log10(value)) if 0 < value < 0.095 else 2
    return f"{value:.{decimals}f}"


def span(low: float, high: float, decimals: int = 2) -> str:
    return f"{number(low, decimals)} to {number(high, decimals)}"


def p_value(p: float | None) -> str:
    return "no test" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_phrase(p: float | None) -> str:
    return "no test" if p is None else f"p {'' if p < 0.001 else '= '}{p_value(p)}"


def listing(names: Sequence[str], at_most: int = 6) -> str:
    if len(names) > at_most:
        names = [*names[: at_most - 1], f"{len(names) - at_most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
