"""The report as a PDF."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import matplotlib
from reportlab import platypus, rl_config
from reportlab.lib import colors, pagesizes, units
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics, ttfonts

from bandwatch.reports.document import Element, Facts, Heading, Picture, Table, Text

_MARGIN = 16 * units.mm
_WIDTH = pagesizes.A4[0] - 2 * _MARGIN - 12  # the page's frame has padding of its own
_GREY, _RULE, _TINT = (colors.HexColor(code) for code in ("#586474", "#d8dee6", "#eef4f9"))
_REGULAR, _BOLD = "DejaVuSans", "DejaVuSans-Bold"

_BODY = ParagraphStyle("body", fontName=_REGULAR, fontSize=8.5, leading=12, spaceAfter=5)
_LEAD = ParagraphStyle(
    "lead",
    _BODY,
    fontSize=10.5,
    leading=15,
    backColor=_TINT,
    borderPadding=6,
    spaceBefore=8,
    spaceAfter=14,
)
_NAME = ParagraphStyle("name", _BODY, textColor=_GREY)
_CELL = ParagraphStyle("cell", _BODY, fontSize=7, leading=9)
_HEAD = ParagraphStyle("head", _CELL, fontName=_BOLD)
_CAPTION = ParagraphStyle("caption", _CELL, textColor=_GREY, spaceAfter=8)
_HEADINGS = {
    level: ParagraphStyle(
        f"h{level}", _BODY, fontName=_BOLD, fontSize=size, leading=size + 4, spaceBefore=10
    )
    for level, size in ((1, 18), (2, 13), (3, 10))
}


def render(blocks: Sequence[Element]) -> bytes:
    rl_config.useA85 = 0  # which would take longer than all the rest, and only add bulk
    for name in (_REGULAR, _BOLD):  # PDF's own fonts know little beyond Latin-1
        path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
        pdfmetrics.registerFont(ttfonts.TTFont(name, path))
    output = io.BytesIO()
    margins: dict[str, Any] = {
        f"{side}Margin": _MARGIN for side in ("left", "right", "top", "bottom")
    }
    pages = platypus.SimpleDocTemplate(
        output, pagesize=pagesizes.A4, title="Bandwatch report", author="", **margins
    )
    story = [flowable for block in blocks for flowable in _flowables(block)]
    pages.build(story, onFirstPage=_footer, onLaterPages=_footer)
    return output.getvalue()


def _flowables(block: Element) -> list[platypus.Flowable]:
    match block:
        case Heading(text, level, new_page):
            # A higher heading needs more room, or the one under it would leave it stranded.
            needed = (90 + 15 * (3 - level)) * units.mm
            room = platypus.PageBreak() if new_page else platypus.CondPageBreak(needed)
            return [room, _paragraph(text, _HEADINGS[level])]
        case Text(text, is_lead):
            return [_paragraph(text, _LEAD if is_lead else _BODY)]
        case Facts(pairs):
            cells = [[_paragraph(k, _NAME), _paragraph(v, _BODY)] for k, v in pairs.items()]
            return _table(cells, [1, 3.6], 0.5, [])
        case Table(header, rows, widths):
            cells = [[_paragraph(cell, _HEAD) for cell in header]]
            cells += [[_paragraph(cell, _CELL) for cell in row] for row in rows]
            lines = [
                ("BACKGROUND", (0, 0), (-1, 0), _TINT),
                ("LINEBELOW", (0, 0), (-1, -1), 0.4, _RULE),
            ]
            return _table(cells, widths, 2.5, lines)
        case Picture(png, caption):
            image = platypus.Image(io.BytesIO(png), _WIDTH, _WIDTH, kind="proportional")
            return [platypus.KeepTogether([image, _paragraph(caption, _CAPTION)])]


def _table(
    cells: list[list[Any]], widths: list[float], padding: float, style: list[Any]
) -> list[platypus.Flowable]:
    everywhere = (0, 0), (-1, -1)
    paddings = {"TOP": padding, "BOTTOM": padding, "LEFT": padding, "RIGHT": 2}
    style = [*style, ("VALIGN", *everywhere, "TOP")]
    style += [(f"{side}PADDING", *everywhere, points) for side, points in paddings.items()]
    points = [_WIDTH * width / sum(widths) for width in widths]
    table = platypus.Table(
        cells, points, style=style, splitInRow=1, repeatRows=int(len(widths) > 2)
    )
    return [table, platypus.Spacer(0, 8)]


def _paragraph(text: str, style: ParagraphStyle) -> platypus.Paragraph:
    printable = text.encode(errors="replace").decode()
    return platypus.Paragraph(escape(printable).replace("\n", "<br/>"), style)


def _footer(canvas: Any, pages: Any) -> None:
    canvas.setFont(_REGULAR, 7)
    canvas.setFillColor(_GREY)
    canvas.drawRightString(
        pagesizes.A4[0] - _MARGIN, _MARGIN / 2, f"Bandwatch report, page {pages.page}"
    )
