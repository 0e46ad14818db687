"""Turns a study's texts into HTML that is safe to put on a page."""

import html
import re
from collections.abc import Mapping
from functools import lru_cache

from markdown_it import MarkdownIt

from .texts import MARKDOWN, CommonTexts

PLACEHOLDER = re.compile(r"\{(\w+)\}")
# The default texts count these things with placeholders, and stored designs keep their wording.
COUNTED = re.compile(r"(\bare )?(\{(\w+)\} (?:new )?(?:minute|second|round|example|picture))s\b")
# Images stay off because a page must load nothing from another host.
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
# Most texts are the same in every condition.
_as_html = lru_cache(maxsize=512)(_markdown.render)


def render(texts: CommonTexts, placeholders: Mapping[str, object]) -> dict[str, str]:
    """A placeholder that is not among the given ones is left for the page to fill."""
    rendered = {}
    for name, info in type(texts).model_fields.items():
        text = fill(getattr(texts, name), placeholders)
        rendered[name] = _as_html(text) if MARKDOWN in info.metadata else html.escape(text)
    # The comprehension questions hold their right answers, so the page must not get them.
    del rendered["comprehension_questions"]
    return rendered


def fill(text: str, placeholders: Mapping[str, object]) -> str:
    def singular(match: re.Match[str]) -> str:
        is_one = str(placeholders.get(match[3])) == "1"
        return f"{'is ' if match[1] else ''}{match[2]}" if is_one else match[0]

    text = COUNTED.sub(singular, text)
    return PLACEHOLDER.sub(lambda match: str(placeholders.get(match[1], match[0])), text)


def check_placeholders(texts: CommonTexts, placeholders: Mapping[str, object]) -> None:
    for name, info in type(texts).model_fields.items():
        known = {*placeholders, *PLACEHOLDER.findall(info.default)}
        if unknown := set(PLACEHOLDER.findall(getattr(texts, name))) - known:
            offered = ", ".join(f"{{{each}}}" for each in sorted(known))
            raise ValueError(
                f"The text “{name.replace('_', ' ')}” has the placeholder {{{min(unknown)}}}, "
                f"which nothing fills. It can use {offered}."
            )
