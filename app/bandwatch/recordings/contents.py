"""The recordings that a file holds, under any compression and in any archive."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from bandwatch.errors import RecordingError
from bandwatch.progress import Progress, silent
from bandwatch.recordings import folders, unpacking
from bandwatch.recordings.formats import instruments, sigmf
from bandwatch.recordings.formats.containers import Unwrapped, tar_members
from bandwatch.recordings.formats.signatures import Signature, foreign_kind, read_head, signature_of
from bandwatch.recordings.header import MAX_ARCHIVE_MEMBERS
from bandwatch.recordings.sidecar import shown

MAX_LAYERS = 4


@dataclass
class Contents:
    files: dict[str, Unwrapped] = field(default_factory=dict)  # by their names within it
    notices: list[str] = field(default_factory=list)


def is_archive(path: Path) -> bool:
    return signature_of(unpacking.peek(path)) in (Signature.TAR, Signature.ZIP)


def contents(path: Path, progress: Progress = silent) -> Contents:
    found = Contents()
    _unwrap(Unwrapped(path, path), "", 0, found, progress)
    if not found.files:
        raise RecordingError("the archive holds no recordings.")
    # A name must do for a file beside the archive, so it has folders only where it needs them.
    namesakes = Counter(PurePosixPath(name).name for name in found.files)
    found.files = {
        short if namesakes[short := PurePosixPath(name).name] == 1 else name.replace("/", "+"): file
        for name, file in found.files.items()
    }
    return found


def _unwrap(file: Unwrapped, name: str, layers: int, found: Contents, progress: Progress) -> None:
    if layers > MAX_LAYERS:
        raise RecordingError(f"it is packed more than {MAX_LAYERS} layers deep.")
    signature = signature_of(read_head(file.path))
    members = tar_members(file.path) if signature is Signature.TAR else {}
    described = sorted(each for each in members if each.endswith(sigmf.META))
    unpaired = [Path(each) for each in members if ".sigmf-" not in each]
    if unpacking.is_compressed(signature):
        plain = unpacking.decompressed(file.path, progress)
        if plain.name == unpacking.CUT:
            found.notices.append("The compressed file is cut short. What it holds was read.")
        named = unpacking.uncompressed_name(file.named)
        _unwrap(Unwrapped(plain, named), name, layers + 1, found, progress)
    elif described and not any(path.suffix.lower() in folders.SAMPLE_SUFFIXES for path in unpaired):
        found.notices += folders.left_out(shown(file.named.name), unpaired)
        for each in described:
            stem = str(PurePosixPath(name, each.removesuffix(sigmf.META)))
            found.files[stem] = Unwrapped(file.path, file.named, each)
    elif signature is Signature.ZIP or (members and not instruments.iq_tar_description(members)):
        folder = unpacking.extracted(file.path, progress)
        recordings, others = folders.sort_out(p for p in folder.rglob("*") if p.is_file())
        if not recordings and len(others) == 1 and not foreign_kind(read_head(others[0])):
            recordings, others = others, []  # as in URH's .coco, where it has a random name
        found.notices += folders.left_out(shown(file.named.name), others)
        # An archive's own labels and job are those of its first SigMF recording.
        for path in sorted(recordings, key=lambda path: path.suffix != sigmf.DATA):
            inner = str(PurePosixPath(name, path.relative_to(folder).as_posix()))
            _unwrap(Unwrapped(path, path), inner, layers + 1, found, progress)
    else:
        found.files[name] = file
    if len(found.files) > MAX_ARCHIVE_MEMBERS:
        raise RecordingError(f"it holds more than {MAX_ARCHIVE_MEMBERS:,} recordings.")
