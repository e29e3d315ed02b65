"""A report as a list of blocks of plain text and pictures, which HTML and PDF both render."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Text:
    text: str
    is_lead: bool = False


@dataclass(frozen=True)
class Facts:
    pairs: dict[str, str]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    widths: list[float]  # relative


@dataclass(frozen=True)
class Picture:
    png: bytes
    caption: str


Element = Heading | Text | Facts | Table | Picture
