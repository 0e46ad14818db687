from django import template

register = template.Library()


@register.filter
def roughly(duration_s: float) -> str:
    """Writes an estimate in seconds, or from a minute and a half in minutes."""
    return f"{duration_s:.2g} s" if duration_s < 90 else f"{round(duration_s / 60, 1):g} min"
