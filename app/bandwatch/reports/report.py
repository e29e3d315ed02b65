"""Writing a report."""

from collections.abc import Iterator
from pathlib import Path

import matplotlib

from bandwatch.files import replacing
from bandwatch.reports import drawing, html, pdf
from bandwatch.reports.document import Element


def write_blocks(drawn: Iterator[Element], path: Path) -> list[str]:
    """PDF if the name ends so, else HTML. It gives any notices for the one who asked for it."""
    with matplotlib.rc_context(drawing.STYLE):  # type: ignore[arg-type]
        blocks = list(drawn)  # whose pictures are drawn as they are taken
    content, notice = (pdf if path.suffix.lower() == ".pdf" else html).render(blocks)
    with replacing(path) as draft:
        draft.write_bytes(content)
    return [notice] * bool(notice)
