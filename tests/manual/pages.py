"""Reads the manual's pages, and finds their code blocks, commands and links."""

import functools
import re
import shlex

from markdown_it import MarkdownIt

from tests.support.processes import ROOT

PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md")),
]


@functools.cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def blocks(page):
    """Return the language and the text of each fenced block, in the page's order."""
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def inline_tokens(page):
    return [child for token in tokens(page) for child in token.children or []]


def code_spans(page):
    return [token.content for token in inline_tokens(page) if token.type == "code_inline"]


def commands(script):
    """Return each command of a shell script as the variables that it sets and its words."""
    found = []
    for line in script.replace("\\\n", " ").splitlines():
        words, variables = shlex.split(line, comments=True), {}
        while words and re.match(r"[A-Z_]+=", words[0]):
            name, _, variables[name] = words.pop(0).partition("=")
        if words:
            found.append((variables, words))
    return found


def link_targets(page):
    html = "".join(token.content for token in tokens(page) if token.type.startswith("html"))
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens(page)]
    return [*filter(None, targets), *re.findall(r'src="([^"]+)"', html)]


def anchors(page):
    """Return the anchors that GitHub gives to the page's headings."""
    pairs = zip(tokens(page), tokens(page)[1:], strict=False)
    headings = [text.content for token, text in pairs if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
