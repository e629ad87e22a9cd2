"""The page is built as elements, so that users' text is escaped wherever it stands."""

from __future__ import annotations

from collections.abc import Iterable
from xml.etree.ElementTree import Element

Child = Element | str | None


def element(tag: str, *children: Child, **attributes: object) -> Element:
    """Children and attributes that are None are left out. `kind` is the class, and `data_x` is data-x."""
    named = {"class" if key == "kind" else key.replace("_", "-"): value for key, value in attributes.items()}
    made = Element(tag, {key: str(value) for key, value in named.items() if value is not None})
    for child in children:
        if isinstance(child, Element):
            made.append(child)
        elif child and len(made):
            made[-1].tail = (made[-1].tail or "") + child
        elif child:
            made.text = (made.text or "") + child
    return made


def section(title: str, *children: Child, kind: str | None = None) -> Element | None:
    """None if there is nothing to put under the title."""
    if all(child is None for child in children):
        return None
    return element("section", element("h2", title), *children, kind=kind)


def remark(text: str) -> Element:
    return element("p", text, kind="quiet")


def table(heads: Iterable[Child], rows: Iterable[Iterable[Child]], kind: str | None = None) -> Element:
    """One that scrolls sideways on a narrow screen. A child that is a `td` is used as it is."""

    def cell(child: Child) -> Element:
        return child if isinstance(child, Element) and child.tag == "td" else element("td", child)

    head = element("thead", element("tr", *(element("th", text, scope="col") for text in heads)))
    body = element("tbody", *(element("tr", *map(cell, row)) for row in rows))
    return element("div", element("table", head, body, kind=kind), kind="scrolls")


def swatch(color: str) -> Element:
    return element("span", kind="swatch", style=f"background: {color}")


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for not quite all."""
    if 0 < share < 0.0095:
        return f"{share:.1%}" if share >= 0.0005 else "<0.1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"
