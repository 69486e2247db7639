"""Offline pages in one style. Plain strings are always escaped; only `Markup` is taken as HTML."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from shm_core.report.wording import number

_TEMPLATES = Environment(
    loader=PackageLoader("shm_core.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(values))


def render_page(title: str, sections: Mapping[str, Sequence[str]], subtitle: str = "") -> str:
    """A whole page. Each section is a heading, which may be empty, and blocks: paragraphs, tables and plots."""
    return str(render("page.html", title=title, subtitle=subtitle, sections=sections))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Markup:
    """With no `header`, it is a list of names and values."""
    cells = [["–" if v is None else number(v, 4) if isinstance(v, float) else v for v in row] for row in rows]
    return render("table.html", header=header, rows=cells)


def gallery(plots: Iterable[Markup]) -> Markup:
    """Plots side by side, as many to a row as fit."""
    return Markup('<div class="gallery">{}</div>').format(Markup().join(plots))
