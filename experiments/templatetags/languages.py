from django import template
from django.conf import settings

register = template.Library()


@register.filter
def direction(language: str) -> str:
    return "rtl" if language.lower().split("-")[0] in settings.LANGUAGES_BIDI else "ltr"
