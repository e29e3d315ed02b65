"""The report as a PDF. Typst lays it out, since it shapes and orders every script."""

import json
import shutil
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import typst

from bandwatch.reports.document import Element, Text
from bandwatch.reports.fonts import fonts_for
from bandwatch.shipped import shipped

_PICTURE_SCALES = (1.0, 0.94, 0.88, 0.82, 0.76, 0.7, 0.64)  # of the page's width
_WELL_FILLED = 0.6


def render(blocks: Sequence[Element]) -> tuple[bytes, str]:
    """And a notice, if a font is missing. Pictures shrink a little where that fills the pages."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        template = shutil.copyfile(shipped("resources/report.typ"), folder / "report.typ")
        described = [_described(block, folder) for block in blocks]
        fonts = fonts_for(json.dumps(described, ensure_ascii=False))
        if fonts.notice:
            described.append(_described(Text(fonts.notice), folder))
        content = json.dumps({"fonts": fonts.families, "blocks": described})
        (folder / "blocks.json").write_text(content)

        def compiler(scale: float) -> typst.Compiler:
            return typst.Compiler(
                template,
                font_paths=typst.Fonts(False, False, list(fonts.folders)),
                sys_inputs={"picture_scale": str(scale)},
            )

        shares = {}
        for each in map(compiler, _PICTURE_SCALES):
            shares[each] = _emptiest_page_share(each)
            if shares[each] > _WELL_FILLED:
                break
        document = max(shares, key=shares.__getitem__)
        return bytes(document.compile(format="pdf")), fonts.notice  # type: ignore[arg-type]


def _emptiest_page_share(document: typst.Compiler) -> float:
    return float(document.query("<filled>", "value", one=True))


def _is_rtl(text: str) -> bool:
    kinds = (unicodedata.bidirectional(each) for each in text)
    return next((kind for kind in kinds if kind in ("L", "R", "AL")), "L") != "L"


def _described(value: object, folder: Path) -> object:
    """As JSON holds it: a picture by its file's name, and a text with its direction."""
    match value:
        case str():
            # Each line of a note has its own direction, which Unicode's isolates keep for it.
            is_rtl, lines = _is_rtl(value), value.encode(errors="replace").decode().split("\n")
            own = (line if _is_rtl(line) == is_rtl else f"\u2068{line}\u2069" for line in lines)
            return {"text": "\n".join(own), "is_rtl": is_rtl}
        case bytes():
            path = folder / f"{len(list(folder.iterdir()))}.png"
            path.write_bytes(value)
            return path.name
        case list():
            return [_described(each, folder) for each in value]
        case dict():
            return {name: _described(each, folder) for name, each in value.items()}
        case _ if isinstance(value, Element):
            fields = {name: _described(each, folder) for name, each in vars(value).items()}
            return {"kind": type(value).__name__, **fields}
    return value
