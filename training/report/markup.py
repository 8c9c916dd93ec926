"""HTML and SVG elements. Text is escaped unless one of these functions made it."""

from collections.abc import Iterable, Sequence
from html import escape


class Markup(str):
    """Text that is already HTML."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """`class_` and `text_anchor` stand for the attributes `class` and `text-anchor`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    inside = "".join(c if isinstance(c, Markup) else escape(str(c)) for c in children)
    return Markup(f"<{name}{written}>{inside}</{name}>")


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    """The first cell of a row names it."""
    head = tag("tr", *(tag("th", cell, scope="col") for cell in header))
    body = (
        tag("tr", tag("th", name, scope="row"), *(tag("td", cell) for cell in cells))
        for name, *cells in rows
    )
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="scroll")
