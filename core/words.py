"""Words a number with its noun, so that no message says “1 minutes”."""


def counted(count: float, singular: str, plural: str = "") -> str:
    return f"{count:,.10g} {singular if count == 1 else plural or singular + 's'}"


def people(count: int) -> str:
    return counted(count, "person", "people")
