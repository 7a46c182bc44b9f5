"""Filling in the templates of self-contained HTML pages."""

from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from simstudy.report.mathematics import readable
from simstudy.report.table import Heading, spans

MOST_ROWS = 2000


def render(template: str, *, title: str, **content: object) -> str:
    """A template that extends `page.html`, and may use `parts.html`. All text is escaped."""
    return _environment().get_template(template).render(title=title, **content)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("simstudy.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["most_rows"] = MOST_ROWS
    environment.filters["base64"] = _base64
    environment.filters |= {"readable": readable, "spans": spans}
    environment.tests["heading"] = lambda row: isinstance(row, Heading)
    return environment


def _base64(path: Path) -> str:
    return b64encode(path.read_bytes()).decode("ascii")
