"""These read a report's sections from a response."""

from bs4 import BeautifulSoup

FRAME = {"Before you rely on this"}


def headings(page):
    found = BeautifulSoup(page.text, "html.parser").select(".report-page h2")
    return [each.text for each in found if each.text not in FRAME]


def table_under(page, heading, number=0):
    """Give the rows of one of the section's tables, each keyed by the header."""
    section = BeautifulSoup(page.text, "html.parser").find("h2", string=heading).parent
    table = section.select("table")[number]
    header = [each.text for each in table.select("th")]
    rows = ([cell.text for cell in row.select("td")] for row in table.select("tbody tr"))
    return [dict(zip(header, row, strict=True)) for row in rows]
