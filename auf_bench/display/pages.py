"""Self-contained HTML pages, in which every value is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=FileSystemLoader([Path(__file__).parent / "templates", Path(__file__).parents[1]]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, **values: Any) -> str:
    """Fill a template that extends `base.html`, which needs a `title`.

    A template is named by its file in `display/templates/`, or as `advice/templates/plan.html`
    by its path in the package. `parts.html` has macros for tables and figures.
    """
    return _TEMPLATES.get_template(template).render(**values)
