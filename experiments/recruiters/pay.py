"""Works out what a participant earns, and what that costs with a recruiter's fees."""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction


@dataclass(frozen=True)
class Terms:
    base_cents: int = 0
    max_bonus_cents: int = 0
    # The bonus rises evenly between these two accuracies.
    bonus_from_percent: int = 50
    bonus_full_percent: int = 100
    base_fee_rate: float = 0
    bonus_fee_rate: float = 0

    def bonus_cents(self, correct: int, trials: int) -> int:
        percent = Fraction(100 * correct, trials or 1)
        if percent >= self.bonus_full_percent:
            return self.max_bonus_cents
        if percent <= self.bonus_from_percent:
            return 0
        span = self.bonus_full_percent - self.bonus_from_percent
        return math.ceil(self.max_bonus_cents * (percent - self.bonus_from_percent) / span)

    def base_fee_cents(self) -> int:
        return _fee(self.base_cents, self.base_fee_rate)

    def bonus_fee_cents(self, cents: int) -> int:
        return _fee(cents, self.bonus_fee_rate)

    @property
    def most_cents(self) -> int:
        """One person costs at most this much, with the whole bonus and all fees."""
        fees = self.base_fee_cents() + self.bonus_fee_cents(self.max_bonus_cents)
        return self.base_cents + self.max_bonus_cents + fees

    def describe_bonus(self, currency: str) -> str:
        """Explain the bonus to participants."""
        if not self.max_bonus_cents:
            return ""
        whole, full = format_money(self.max_bonus_cents, currency), self.bonus_full_percent
        if self.bonus_from_percent == full:
            return f"You get a bonus of {whole} if at least {full}% of your test answers are right."
        return (
            f"You get a bonus for accuracy in the tests. It rises from nothing at "
            f"{self.bonus_from_percent}% right to {whole} at {full}%."
        )


def cents_to_decimal(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def format_money(cents: int, currency: str) -> str:
    return f"{cents_to_decimal(cents):,} {currency}"


def _fee(cents: int, rate: float) -> int:
    # Fees round up, so the budget never counts too little. The inner rounding removes float error.
    return math.ceil(round(cents * rate, 6))
