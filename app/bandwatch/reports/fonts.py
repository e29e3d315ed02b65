"""Which of this computer's fonts print a text, and which scripts none of them has."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_OWN = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


class Fonts(NamedTuple):
    families: list[str]  # in the order in which they are tried
    folders: list[Path]
    missing_scripts: list[str]

    @property
    def notice(self) -> str:
        return (
            f"This computer has no font for {', '.join(self.missing_scripts)}, which the PDF "
            "shows as boxes. Install one, such as Noto Sans, or write the report as HTML."
        ) * bool(self.missing_scripts)


def fonts_for(text: str) -> Fonts:
    """The system's are searched only for what our own lacks."""
    wanted = {each for each in text if unicodedata.category(each)[0] not in "CZ"}
    families, folders = list[str](), list[Path]()
    for path in _candidates():
        with suppress(OSError, RuntimeError):  # a file that is no font is of no use, and no harm
            font = FT2Font(path)
            if held := {each for each in wanted if font.get_char_index(ord(each))}:
                families.append(font.family_name)
                folders.append(Path(path).parent)
                wanted -= held
        if not wanted:
            break
    return Fonts(families, sorted(set(folders)), sorted(set(map(_script, wanted))))


def _candidates() -> Iterator[str]:
    yield str(_OWN)
    yield from sorted(font_manager.findSystemFonts(), key=lambda p: ("sans" not in p.lower(), p))


def _script(character: str) -> str:
    name = unicodedata.name(character, "UNNAMED").split()[0].partition("-")[0]
    known = {
        "CJK": "Chinese characters",
        "HANGUL": "Korean",
        "HIRAGANA": "Japanese",
        "KATAKANA": "Japanese",
    }
    return (
        known.get(name, name.title())
        if character.isalpha() or unicodedata.category(character)[0] == "M"
        else "some symbols"
    )
