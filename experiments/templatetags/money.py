from django import template

from experiments.models import Study

register = template.Library()


@register.filter
def money(cents: int, study: Study) -> str:
    return study.money(cents)
