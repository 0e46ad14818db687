from django import template

from experiments.models import Payment, Study

register = template.Library()


@register.filter
def state_label(event: str) -> str:
    """A payment's entries in the ledger hold its states as they are stored."""
    return str(dict(Payment.State.choices).get(event, event))


@register.filter
def money(cents: int, study: Study) -> str:
    return study.money(cents)
