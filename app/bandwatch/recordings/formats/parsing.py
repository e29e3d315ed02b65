"""Choosing a file's parser: by what it holds, and only then by what it is called."""

from collections.abc import Callable

from bandwatch.errors import RecordingError
from bandwatch.recordings.formats import blue, gnuradio, headerless, instruments, npy, sigmf, wav
from bandwatch.recordings.formats.containers import Unwrapped
from bandwatch.recordings.formats.signatures import Signature, foreign_kind, read_head, signature_of
from bandwatch.recordings.header import Header

_PARSERS: dict[Signature | None, Callable[[Unwrapped], Header]] = {
    Signature.WAV: wav.parse,
    Signature.NUMPY: npy.parse,
    Signature.BLUE: blue.parse,
    Signature.GNU_RADIO: gnuradio.parse,
    Signature.SIQ: instruments.parse_siq,
    Signature.SIGNAL_HOUND: instruments.parse_signal_hound,
    Signature.TAR: instruments.parse_iq_tar,
}
# A file that is called so, and starts otherwise, has a damaged header and not bare samples.
CONTAINER_BY_SUFFIX = {
    ".wav": "WAV", ".rf64": "WAV", ".npy": "NumPy", ".blue": "BLUE", ".siq": "Tektronix",
    ".sdriq": "SDRangel", sigmf.ARCHIVE: "tar", ".tar": "tar", ".tgz": "tar", ".zip": "zip",
    ".npz": "zip",
}  # fmt: skip


def is_container(head: bytes) -> bool:
    return signature_of(head) is not None or instruments.is_sdriq(head)


def parse(file: Unwrapped) -> Header:
    head, suffix = read_head(file.path), file.named.suffix.lower()
    if file.member:
        return sigmf.parse_archive(file)
    if parser := _PARSERS.get(signature_of(head)):
        return parser(file)
    if kind := foreign_kind(head):
        raise RecordingError(f"it is {kind}.")
    if instruments.is_sdriq(head) or suffix == ".sdriq":
        return instruments.parse_sdriq(file)
    if head and suffix in CONTAINER_BY_SUFFIX:
        raise RecordingError(
            f"it does not start as a {CONTAINER_BY_SUFFIX[suffix]} file does. It is damaged, or "
            "is something else under that name."
        )
    headers = file.companion(file.named.suffix + gnuradio.DETACHED)
    if headers and signature_of(read_head(headers)) is Signature.GNU_RADIO:
        return gnuradio.parse_detached(file, headers)
    if suffix == ".iq" and file.companion(".xml"):
        return instruments.parse_signal_hound(file)
    return headerless.parse(file)
