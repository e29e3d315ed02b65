"""Bare samples, and the text file that a PortaPack puts beside them."""

import re

from bandwatch.recordings.formats.containers import Unwrapped, read_metadata
from bandwatch.recordings.header import Capture, Extent, Header

HEADERLESS = "headerless"


def parse(file: Unwrapped) -> Header:
    header = Header(HEADERLESS, [Extent.whole(file.path)], may_hold_pairs=True)
    if file.named.suffix.lower() in (".c16", ".c8") and (text_file := file.companion(".txt")):
        text = read_metadata(Extent.whole(text_file))
        fields = dict(re.findall(rb"(\w{1,40}) *= *(\d{1,13})\b", text.lower()))
        header.sample_rate_hz = float(fields.get(b"sample_rate", 0)) or None
        header.captures = [Capture(0, float(fields.get(b"center_frequency", 0)) or None)]
    return header
