"""What a file is, by its first bytes."""

import re
from enum import Enum
from pathlib import Path

HEAD_BYTES = 4096
MODEL = "a model"


class Signature(Enum):
    GZIP = rb"\x1f\x8b\x08[\x00-\x1f]"
    BZIP2 = rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"
    XZ = rb"\xfd7zXZ\x00"
    ZSTANDARD = rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18\x04\x00\x00\x00"  # the second is pzstd's
    ZIP = rb"PK(\x03\x04|\x05\x06)"
    TAR = rb".{257}ustar|[^\0].{99}[0-7 \0]{48}[0-7 ]{6}[ \0]"  # the oldest have only octal fields
    WAV = rb"(RIFF|RF64|BW64)....WAVE"
    NUMPY = rb"\x93NUMPY"
    BLUE = rb"BLUE(EEEI|IEEE)"
    GNU_RADIO = rb"[\x07\x09]\x07\x02.{0,130}rx_rate"
    SIQ = rb"RSASIQHT:"
    SIGNAL_HOUND = rb".{0,300}<SignalHoundIQFile"
    SWEEP_LOG = rb"Bandwatch sweeps\n"
    POWER_CSV = (
        rb"(.{0,2000}[\r\n]|\xef\xbb\xbf)?"
        rb'"?\d[\w ./-]{6,9}\d"?(?P<s>[,;\t])[ "]{0,8}\d+:\d\d[\d:.]*'
        rb'("?(?P=s)[ "]{0,8}\d[\d.eE+]{0,20}(,\d{1,9})?){4}"?(?P=s)[ "]{0,8}-?[\din]'
    )


_AUDIO = "sound in a format other than WAV. Convert it to WAV"
_UNREAD = "which Bandwatch cannot read. Export its samples as SigMF, WAV or .npy"
_FOREIGN = {
    rb"version https://git-lfs": "Git LFS's pointer to a recording. Fetch that with `git lfs pull`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head)": (
        "a web page, saved in place of the file that it shows. Download the raw file"
    ),
    rb"PK\x03\x04.{26}(\[Content_Types]\.xml|mimetype|_rels/|docProps/|xl/)": "an office document",
    rb"\d{5}(?P<s>[,;\t])0([.,]\d+)?(?P=s)\d{5,}(?P=s)\d{5,}(?P=s)": (
        "a sweep log whose dates and times became numbers in a spreadsheet. Format those two "
        "columns as a date and a time, and save it again"
    ),
    rb"%PDF-\d": "a PDF",
    rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)": "a picture",
    rb"fLaC[\x00\x80]|OggS\x00|ID3[\x02-\x04]\x00|FORM....AIF|riff\x2e\x91|RIFX....WAVE": _AUDIO,
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x04\x22\x4d\x18[\x40-\x7d]|\x5d\0\0..(\xff{8}|.{5}\0{4})": (
        "packed with 7-Zip, RAR, LZ4 or LZMA. Unpack it first"
    ),
    rb"MATLAB \d\.\d MAT|\x89HDF\r\n": f"a MATLAB or HDF5 file, {_UNREAD}",
    rb"ZIQ_|ZIQ2|TDSm|\{TYPE:": f"a ZIQ, TDMS or waveform file, {_UNREAD}",
    rb"SQLite format 3\x00": "a database, such as a Bandwatch job",
    rb'.{4}\x00{4}\{"': MODEL,
}
# Samples that stray as low as a line feed also hit the control codes on either side of it.
_TEXT = re.compile(rb'(?=.*[\n\r]|<\?xml|\{\s*")[^\x00-\x08\x0b\x0e-\x1f]+', re.DOTALL)
_WIDE_TEXT = re.compile(rb"\xff\xfe([\t\n\r -~]\0){12}|(([\t -~]\0)+(\r\0)?\n\0){8}")


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def signature_of(head: bytes) -> Signature | None:
    found = (each for each in Signature if re.match(each.value, head, re.DOTALL))
    signature = next(found, None)
    return None if signature is Signature.ZIP and foreign_kind(head) else signature


def foreign_kind(head: bytes) -> str | None:
    """What it is, and any remedy, if it is known not to be samples."""
    for pattern, kind in _FOREIGN.items():
        if re.match(pattern, head, re.DOTALL):
            return kind
    # Quiet cu8 samples are printable too, but half of them lie above ASCII.
    is_text = _TEXT.fullmatch(head) and sum(byte > ord("z") for byte in head) < len(head) / 3
    return "text, and not samples" if is_text or _WIDE_TEXT.match(head) else None
