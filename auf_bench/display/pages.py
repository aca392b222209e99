"""Self-contained HTML pages, in which every value is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render_page(template: str, **values: Any) -> str:
    """Fill a template that extends `base.html`, which needs a `title`.

    A template is named by its file in `display/templates/`, or as `advice/templates/plan.html`
    by its path in the package. `parts.html` has macros for tables and figures.
    """
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    package = Path(__file__).parents[1]
    return Environment(
        loader=FileSystemLoader([package / "display" / "templates", package]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
