"""The report as one self-contained HTML file."""

import base64
from collections.abc import Sequence

import jinja2

from bandwatch.reports.document import Element
from bandwatch.shipped import shipped


def render(blocks: Sequence[Element]) -> tuple[bytes, str]:
    """With no notice, since the reader's browser finds its own fonts."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["kind"] = lambda block: type(block).__name__
    template = environment.from_string(shipped("resources/report.html").read_text("utf-8"))
    return template.render(blocks=blocks).encode(errors="replace"), ""
