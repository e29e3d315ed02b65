"""Where the SigMF metadata that goes with a file of samples is kept."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import platformdirs

from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.header import Extent


class Sidecar(NamedTuple):
    path: Path
    document: sigmf.Document
    metadata: sigmf.Metadata

    @classmethod
    def load(cls, path: Path) -> "Sidecar":
        return cls(path, *sigmf.load(Extent.whole(path)))

    @property
    def data_path(self) -> Path:
        # Only a bare name is allowed there, so metadata cannot point outside its own folder.
        name = Path(self.metadata.info.dataset or "").name
        return self.path.parent / (name or self.path.stem + sigmf.DATA)


def mark(data_path: Path) -> str:
    """Tells a file from a later one of the same name, however its samples are read."""
    with data_path.open("rb") as file:
        return hashlib.sha256(file.read(1 << 18)).hexdigest()[:8]


def stand_in(data_path: Path, suffix: str) -> Path:
    """A place in the user's data folder for what cannot be written beside a recording."""
    # Another memory card can hold another recording at the same path.
    digest = hashlib.sha256(bytes(data_path.resolve()) + mark(data_path).encode()).hexdigest()[:16]
    return platformdirs.user_data_path("bandwatch") / "beside" / f"{digest}{suffix}"


def places(data_path: Path) -> list[Path]:
    """Where a sidecar may be, best first. The longer name is for when two files share a stem."""
    short, long = data_path.with_suffix(sigmf.META), Path(f"{data_path}{sigmf.META}")
    return [short] if data_path.suffix == sigmf.DATA else [short, long]


def find(data_path: Path) -> Sidecar | None:
    # A stand-in starts as a copy of what lies beside the samples, so it is the later of the two.
    for path in [stand_in(data_path, sigmf.META), *places(data_path)]:
        if path.is_file():
            sidecar = Sidecar.load(path)
            if sidecar.data_path.name == data_path.name or path not in places(data_path):
                return sidecar
    return None
