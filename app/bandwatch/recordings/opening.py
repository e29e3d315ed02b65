"""From a path to a recording: settle each value, and check the samples against it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bandwatch.errors import RecordingError
from bandwatch.progress import Progress, silent
from bandwatch.recordings import probe, sidecar
from bandwatch.recordings.contents import contents
from bandwatch.recordings.describing import Description, describe, locate
from bandwatch.recordings.header import Capture, Header, Overrides
from bandwatch.recordings.questions import MissingDetailError, Question
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.sweeps.log import SweepLog, open_log
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.grid import MAX_FREQUENCY_HZ
from bandwatch.sources.source import Segment, with_delays
from bandwatch.units import format_rate, format_tuning

MIN_RATE_HZ, MAX_RATE_HZ = 1.0, 1e12

_FACTS = {
    "rate": "sample_rate_hz", "frequency": "center_frequency_hz", "format": "datatype",
    "swap": "swap_iq", "channel": "channel", "time": "start_time",
}  # fmt: skip
_YOU, _SAVED, _HEADER, _NAME = "you", "your saved answer", "the header", "the name"
_NAME_ROUNDING = 0.01  # of a value
_RATE_ROUNDING = 0.05  # 2Msps may stand for 2.048


def open_source(
    path: Path | str, overrides: Overrides | None = None, progress: Progress = silent
) -> Recording | SweepLog:
    """Open a recording or a sweep log. Of a plain recording, only a little is read."""
    path = Path(path)
    name = sidecar.shown(path.name)
    try:
        found = locate(path, progress)
        source = (
            open_log(found, progress)
            if found.is_log
            else _open(describe(found), overrides or Overrides())
        )
    except MissingDetailError:
        raise
    except RecordingError as error:
        raise RecordingError(f"Cannot open {name}: {' '.join(str(error).split())}") from error
    except OSError as error:
        raise RecordingError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    source.name = name
    return source


def open_recording(
    path: Path | str, overrides: Overrides | None = None, progress: Progress = silent
) -> Recording:
    """For work that needs samples."""
    source = open_source(path, overrides, progress)
    if isinstance(source, SweepLog):
        raise RecordingError(f"{source.name} is a sweep log, and this needs samples.")
    return source


def _open(described: Description, given: Overrides) -> Recording:
    path, header, named = described.path, described.header, described.named
    stated = Overrides(
        header.sample_rate_hz,
        _stated_frequency_hz(header, named.center_frequency_hz),
        str(header.datatype) if header.datatype else None,
    )
    known, origins = _settle({_YOU: given, _SAVED: described.saved, _HEADER: stated, _NAME: named})
    if not any(extent.size for extent in header.extents):
        raise RecordingError("it holds no samples.")
    if readings := {fact: each for fact, each in named.readings.items() if fact not in origins}:
        raise MissingDetailError(Question.of_name(path, known, origins, readings))
    if not known.sample_rate_hz or not known.datatype:
        question = Question.of_missing(path, known, origins)
        raise MissingDetailError(
            replace(question, remedy=" ".join([question.remedy, *header.notices]))
        )

    stored = Datatype.parse(known.datatype)
    if header.datatype and str(header.datatype) == str(stored):
        stored = header.datatype  # which may also know a smaller full scale
    recording = _assemble(path, header, stored, known.sample_rate_hz, known)
    recording.origins, recording.unpack = origins, partial(contents, sidecar.file_of(path))
    _check_format(recording, known)
    recording.notices += _remarks(recording, described)
    probe.treat_as_real_if_so(recording)
    return recording


def _settle(voices: dict[str, Overrides]) -> tuple[Overrides, dict[str, str]]:
    """The first voice that gives a value has the say. Also gives whose each value is."""
    values, origins = {}, {}
    for origin, voice in reversed(voices.items()):
        for fact, field in _FACTS.items():
            if (value := getattr(voice, field)) is not None:
                values[field], origins[fact] = value, origin
    return Overrides(**values), origins


def _stated_frequency_hz(header: Header, named_hz: float | None) -> float | None:
    """Above 32 bits, such a header can only add the digits that the name has rounded off."""
    stated_hz = header.captures[0].center_frequency_hz
    if not (header.frequency_wraps and stated_hz and named_hz and named_hz >= 2**32):
        return stated_hz
    unwrapped_hz = stated_hz + round((named_hz - stated_hz) / 2**32) * 2**32
    return unwrapped_hz if abs(unwrapped_hz / named_hz - 1) < _NAME_ROUNDING else None


def _check_format(recording: Recording, known: Overrides) -> None:
    """The user may overrule a doubt."""
    doubt = probe.doubt_format(recording)
    if doubt is None and recording.header.doubt:
        doubt = probe.Doubt(recording.header.doubt, recording.stored)
    if doubt is None:
        return
    if doubt.is_certain or recording.origins["format"] in (_HEADER, _NAME):
        origins = {fact: each for fact, each in recording.origins.items() if fact != "format"}
        raise MissingDetailError(
            Question.of_format(recording.path, replace(known, datatype=None), origins, doubt)
        )
    recording.notices.append(f"It {doubt.cause}.")


def _remarks(recording: Recording, described: Description) -> list[str]:
    named, origins, remarks = described.named, recording.origins, []
    rate_hz, frequency_hz = recording.sample_rate_hz, recording.center_frequency_hz
    if origins.get("frequency") == _HEADER and frequency_hz and named.center_frequency_hz:
        slack_hz = max(rate_hz / 2, _NAME_ROUNDING * frequency_hz * (frequency_hz >= 2**32))
        if abs(frequency_hz - named.center_frequency_hz) > slack_hz:
            remarks.append(
                f"The name says {format_tuning(named.center_frequency_hz)} and the header "
                f"{format_tuning(frequency_hz)}. The header's frequency is used."
            )
    named_hz = named.sample_rate_hz
    if origins["rate"] == _HEADER and named_hz and abs(named_hz / rate_hz - 1) > _RATE_ROUNDING:
        remarks.append(
            f"The name says {format_rate(named_hz)} and the header {format_rate(rate_hz)}. "
            "The header's rate is used."
        )
    if named.is_range and frequency_hz is None:
        remarks.append("The name has several frequencies. Give the centre with --frequency.")
    if origins["format"] == _NAME and not recording.stored.is_complex:
        pairs = replace(recording.stored, is_complex=True)
        remarks.append(f"It is read as a real signal. If it is I and Q, add --format {pairs}.")
    return remarks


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
        mark=sidecar.label_mark(path),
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
        track=header.track,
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
