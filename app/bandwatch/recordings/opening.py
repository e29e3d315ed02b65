"""From a path to a recording: choose the parser, then settle each value."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from bandwatch.errors import RecordingError
from bandwatch.recordings import probe, sidecar
from bandwatch.recordings.formats import headerless, instruments, sigmf, wav
from bandwatch.recordings.formats.containers import companion
from bandwatch.recordings.formats.names import read_name
from bandwatch.recordings.header import Capture, Extent, Header, Overrides
from bandwatch.recordings.recording import Recording
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.source import Segment, with_delays
from bandwatch.units import format_tuning

MIN_RATE_HZ, MAX_RATE_HZ = 1.0, 1e12
MAX_FREQUENCY_HZ = 1e13

PARSERS: dict[str, Callable[[Path], Header]] = {
    ".wav": wav.parse,
    ".rf64": wav.parse,
    sigmf.ARCHIVE: sigmf.parse_archive,
    ".sdriq": instruments.parse_sdriq,
    ".tar": instruments.parse_iq_tar,
    ".siq": instruments.parse_siq,
    ".xml": instruments.parse_signal_hound,
}

Value = TypeVar("Value")


class MissingDetailError(RecordingError):
    """The file does not give its rate or its format, and neither is ever guessed."""

    def __init__(self, path: Path, known: Overrides, origins: dict[str, str]) -> None:
        lacking = [
            *([("sample rate", "--rate (such as --rate 250k)")] * (not known.sample_rate_hz)),
            *([("sample format", "--format (cu8, cs8, cs16 or cf32)")] * (not known.datatype)),
        ]
        facts, options = zip(*lacking, strict=True)
        super().__init__(
            f"{path.name} does not give its {' or '.join(facts)}. Add {' and '.join(options)}."
        )
        self.path, self.known, self.origins = path, known, origins


def open_recording(path: Path | str, overrides: Overrides | None = None) -> Recording:
    """Open a file, or either half of a pair, without reading more than a little of it."""
    path = Path(path)
    try:
        return _open(path, overrides or Overrides())
    except MissingDetailError:
        raise
    except RecordingError as error:
        raise RecordingError(f"Cannot open {path.name}: {error}") from error
    except OSError as error:
        raise RecordingError(f"Cannot open {path}: {error.strerror}. Check the path.") from error


def _open(path: Path, given: Overrides) -> Recording:
    name = path.name
    path, notes = _locate(path)
    header = _parse(path, notes)
    saved = _saved_answers(notes) if notes else Overrides()
    stated = Overrides(
        header.sample_rate_hz,
        header.captures[0].center_frequency_hz,
        str(header.datatype) if header.datatype else None,
    )
    named = read_name(path)
    if _has_wrapped(stated.center_frequency_hz, named.center_frequency_hz):
        stated = replace(stated, center_frequency_hz=None)
    voices = {"you": given, "your saved answer": saved, "the header": stated, "the name": named}
    origins: dict[str, str] = {}

    def settle(fact: str, pick: Callable[[Overrides], Value | None]) -> Value | None:
        for origin, voice in voices.items():
            if (value := pick(voice)) is not None:
                origins[fact] = origin
                return value
        return None

    known = Overrides(
        settle("rate", lambda voice: voice.sample_rate_hz),
        settle("frequency", lambda voice: voice.center_frequency_hz),
        settle("format", lambda voice: voice.datatype),
        settle("swap", lambda voice: voice.swap_iq),
        settle("channel", lambda voice: voice.channel),
        settle("time", lambda voice: voice.start_time),
    )
    if not any(extent.size for extent in header.extents):
        raise RecordingError("it holds no samples.")
    if not known.sample_rate_hz or not known.datatype:
        raise MissingDetailError(path, known, origins)
    stored = Datatype.parse(known.datatype)
    if header.datatype and str(header.datatype) == str(stored):
        stored = header.datatype  # which may also know a smaller full scale
    recording = _assemble(path, header, stored, known.sample_rate_hz, known)
    recording.name, recording.origins = name, origins
    if origins.get("frequency") == "the header":
        recording.notices += _disagreement(stated, named, known.sample_rate_hz)
    probe.check_floats(recording)
    probe.treat_as_real_if_so(recording)
    return recording


def _locate(path: Path) -> tuple[Path, sidecar.Sidecar | None]:
    """The file that holds the samples, and the SigMF metadata that goes with it."""
    if not path.exists() and (meta := Path(f"{path}{sigmf.META}")).exists():
        path = meta
    path.stat()
    if not path.is_file():
        raise RecordingError("it is not a regular file.")
    if path.suffix.lower() == ".txt" and (
        data := companion(path, ".c16") or companion(path, ".c8")
    ):
        path = data
    if path.suffix.lower() != sigmf.META:
        return path, sidecar.find(path)
    notes = sidecar.Sidecar.load(path)
    if notes.metadata.info.metadata_only:
        raise RecordingError("it is metadata only, and comes with no samples.")
    if not notes.data_path.is_file():
        raise RecordingError(f"its samples are missing. Put {notes.data_path.name} beside it.")
    if (moved := sidecar.stand_in(notes.data_path, sigmf.META)).is_file():
        return notes.data_path, sidecar.Sidecar.load(moved)
    return notes.data_path, notes


def _parse(path: Path, notes: sidecar.Sidecar | None) -> Header:
    suffix = path.suffix.lower()
    parser = PARSERS.get(suffix)
    if suffix == ".iq" and companion(path, ".xml"):
        parser = instruments.parse_signal_hound
    if notes is None:
        if suffix == sigmf.DATA:
            raise RecordingError(f"its metadata is missing. Put {path.stem}{sigmf.META} beside it.")
        return (parser or headerless.parse)(path)
    header = sigmf.describe(notes.document, notes.metadata, Extent.whole(path))
    if parser is None:
        return header
    # A container knows its own layout best, and its sidecar adds what it leaves out.
    own = parser(path)
    if len(own.captures) == 1 and own.captures[0].center_frequency_hz is None:
        own.captures = [header.captures[0]._replace(time=own.captures[0].time)]
    return replace(own, labels=header.labels)


def _saved_answers(notes: sidecar.Sidecar) -> Overrides:
    return notes.metadata.info.answers or Overrides()


def _has_wrapped(stated_hz: float | None, named_hz: float | None) -> bool:
    """Whether a header's 32-bit field has overflowed. A name may be rounded to the megahertz."""
    if stated_hz is None or named_hz is None or named_hz < 2**32:
        return False
    return abs(named_hz % 2**32 - stated_hz) < 1e6


def _disagreement(stated: Overrides, named: Overrides, sample_rate_hz: float) -> list[str]:
    stated_hz, named_hz = stated.center_frequency_hz, named.center_frequency_hz
    if stated_hz is None or named_hz is None or abs(stated_hz - named_hz) <= sample_rate_hz / 2:
        return []
    return [
        f"The name says {format_tuning(named_hz)} and the header {format_tuning(stated_hz)}. "
        "The header's frequency is used."
    ]


def _assemble(
    path: Path, header: Header, stored: Datatype, rate_hz: float, known: Overrides
) -> Recording:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise RecordingError(f"{rate_hz:g} is not a sample rate. Give the right one with --rate.")
    if not abs(known.center_frequency_hz or 0) <= MAX_FREQUENCY_HZ:
        raise RecordingError("its frequency is absurd. Give the right one with --frequency.")
    channel, notices = known.channel or 0, header.notices
    if not 0 <= channel < header.channel_count:
        raise RecordingError(
            f"it has no channel {channel}; the last is {header.channel_count - 1}."
        )
    if header.channel_count > 1 and known.channel is None:
        notices.append(f"This is the first of {header.channel_count} channels (see --channel).")
    size = sum(extent.size for extent in header.extents)
    count, spare = divmod(size, stored.sample_bytes * header.channel_count)
    if not count:
        raise RecordingError("it holds no samples.")
    if spare:
        notices.append("The file ends part-way through a sample. The whole samples were read.")
    return Recording(
        name=path.name,
        path=path,
        header=header,
        stored=stored,
        datatype=stored,
        channel=channel,
        swap_iq=bool(known.swap_iq),
        sample_rate_hz=rate_hz,
        segments=with_delays(_segments(header.captures, count, known), rate_hz),
        labels=[
            replace(label, stop=count) if label.start < count < label.stop else label
            for label in header.labels
        ],
        notices=notices,
        hardware=header.hardware,
        dbm_offset_db=header.dbm_offset_db,
    )


def _segments(captures: list[Capture], sample_count: int, known: Overrides) -> list[Segment]:
    stated_hz, settled_hz = captures[0].center_frequency_hz, known.center_frequency_hz
    stops = [capture.start for capture in captures[1:]] + [sample_count]
    segments = []
    for capture, stop in zip(captures, stops, strict=True):
        # A frequency from elsewhere replaces the first tuning, and leaves retunes as they are.
        frequency_hz = capture.center_frequency_hz
        frequency_hz = settled_hz if frequency_hz == stated_hz else frequency_hz
        time = capture.time or (None if capture.start else known.start_time)
        if capture.start < min(stop, sample_count):
            segments.append(
                Segment(
                    capture.start,
                    min(stop, sample_count),
                    frequency_hz,
                    time,
                    capture.gain_db,
                    capture.lost_before,
                    capture.gap,
                )
            )
    return segments
