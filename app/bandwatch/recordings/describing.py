"""From a path to what the file and its sidecar say of a recording."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path

from bandwatch.errors import RecordingError
from bandwatch.progress import Progress
from bandwatch.recordings import folders, sidecar
from bandwatch.recordings.contents import contents
from bandwatch.recordings.formats import parsing, sigmf
from bandwatch.recordings.formats.containers import Unwrapped
from bandwatch.recordings.formats.headerless import HEADERLESS
from bandwatch.recordings.formats.names import Named, read_name
from bandwatch.recordings.formats.signatures import Signature, read_head, signature_of
from bandwatch.recordings.header import Extent, Header, Overrides
from bandwatch.recordings.notices import few
from bandwatch.recordings.unpacking import uncompressed_name


@dataclass(frozen=True)
class Description:
    path: Path  # after which its sidecar and its job are named
    header: Header
    named: Named
    saved: Overrides  # the user's earlier answers


@dataclass(frozen=True)
class Located:
    path: Path  # after which its sidecar and its job are named
    file: Unwrapped
    notes: sidecar.Sidecar | None
    notices: list[str]

    @property
    def is_log(self) -> bool:
        return signature_of(read_head(self.file.path)) in (Signature.SWEEP_LOG, Signature.POWER_CSV)


def locate(given: Path, progress: Progress) -> Located:
    path, notes = _data_file(given)
    archive = sidecar.file_of(path)
    held, wanted = contents(archive, progress), path.name[len(archive.name) + 1 :]
    first, *others = held.files
    if wanted and wanted not in held.files:
        raise RecordingError(f"{archive.name} has no such recording. It has {_few(held.files)}.")
    path, notices = archive if wanted == first else path, held.notices
    if others and not wanted:
        notices.append(
            f"This is the first of {len(held.files)} recordings in the archive. For another, put "
            f"{sidecar.MEMBER_MARK} and its name after the archive's: {_few(others)}."
        )
    notes = notes or sidecar.find(path)
    if notes is None and (earlier := next(sidecar.namesakes(path), None)):
        notices.append(
            f"{sidecar.shown(earlier.path.name)} is for an earlier file of this name, so its "
            "labels and answers are not used."
        )
    return Located(path, held.files[wanted or first], notes, notices)


def describe(found: Located) -> Description:
    path, file, notes, archive = found.path, found.file, found.notes, sidecar.file_of(found.path)
    inner = sidecar.of_unwrapped(file.named, file.path) if file.path != archive else None
    header = parsing.parse(file)
    for each in filter(None, (inner, notes)):
        header = _with_sidecar(header, each, file)
    if header.container == HEADERLESS and file.named.suffix == sigmf.DATA:
        raise RecordingError(
            f"its metadata is missing. Put {file.named.stem}{sigmf.META} beside it."
        )
    header.notices += found.notices
    answers = (each.metadata.info.answers for each in (notes, inner) if each)
    saved = next(filter(None, answers), Overrides())
    return Description(path, header, _read_names(file, archive), saved)


def _data_file(path: Path) -> tuple[Path, sidecar.Sidecar | None]:
    """The file that holds the samples, and its SigMF metadata if that is what was named."""
    if not path.exists() and (meta := Path(f"{path}{sigmf.META}")).exists():
        path = meta
    sidecar.file_of(path).stat()
    if not sidecar.file_of(path).is_file():
        raise RecordingError("it is not a regular file.")
    suffix = uncompressed_name(path).suffix.lower()
    if suffix != sigmf.META:
        # A Signal Hound pair keeps its labels and its job by whichever half was opened.
        return (path if suffix == ".xml" else folders.owner_of(path) or path), None
    notes = sidecar.Sidecar.load(path)
    info, data = notes.metadata.info, notes.data_file
    if info.metadata_only and not info.packed_dataset:
        raise RecordingError("it is metadata only, and comes with no samples.")
    if data is None:
        raise RecordingError(f"its samples are missing. Put {notes.data_path.name} beside it.")
    if data != sidecar.file_of(notes.data_path):  # compressed since, and found again from there
        return data, None
    is_moved = sidecar.stand_in(notes.data_path, sigmf.META).is_file()
    is_stale = not notes.is_of(data)
    return notes.data_path, None if is_moved or is_stale else notes


def _with_sidecar(own: Header, notes: sidecar.Sidecar, file: Unwrapped) -> Header:
    described = sigmf.describe(notes.document, notes.metadata, Extent.whole(file.path))
    if own.container == HEADERLESS:
        return described
    # A container knows its own layout best, and its sidecar adds what it leaves out.
    if len(own.captures) == 1 and own.captures[0].center_frequency_hz is None:
        own.captures = [described.captures[0]._replace(time=own.captures[0].time)]
    notices = list(dict.fromkeys(own.notices + described.notices))
    return replace(own, labels=described.labels, notices=notices)


def _read_names(file: Unwrapped, archive: Path) -> Named:
    """What a member's name leaves out, its archive's may give."""
    outer = uncompressed_name(archive)
    inner = read_name(Path(file.member) if file.member else file.named)
    if (
        outer.suffix.lower() in (".zip", ".tar", ".tgz")
        and read_name(outer.with_suffix("")).datatype
    ):
        outer = outer.with_suffix("")
    said = read_name(outer)
    values = {f.name: getattr(inner, f.name) or getattr(said, f.name) for f in fields(Named)}
    return Named(**values)


def _few(names: Iterable[str]) -> str:
    return sidecar.shown(few(list(names)))
