"""The command that names a signal."""

import json
from typing import Annotated

from bandwatch.cli import options
from bandwatch.cli.console import notify, progress_bar
from bandwatch.cli.options import Reading, Samples, Seconds, Start, hertz_option
from bandwatch.errors import BandwatchError
from bandwatch.units import format_frequency, format_hz


def identify(
    file: Samples,
    at: Annotated[float | None, hertz_option("The signal. By default, the strongest.")] = None,
    bandwidth: Annotated[float | None, hertz_option("By default it is measured.")] = None,
    start: Start = 0,
    duration: Seconds = None,
    as_json: options.Json = False,
    *,
    reading: Reading,
) -> None:
    """Name a signal's modulation, with the evidence and likely sources."""
    from bandwatch.analysis.spectrum import sample_range
    from bandwatch.job.opening import open_with_levels
    from bandwatch.survey import modulation, suggesting

    if bandwidth is not None and bandwidth <= 0:
        raise BandwatchError("The bandwidth must be more than 0 Hz.")
    with progress_bar() as progress:
        source, _ = open_with_levels(file, reading.overrides(), progress)
        notify(source.notices, source.name)
        samples = sample_range(source, start, duration)
        if at is None or bandwidth is None:
            found = modulation.identify(source, samples, at_hz=at, progress=progress)
        if bandwidth:
            middle_hz = found.frequency_hz if at is None else at
            band_hz = middle_hz - bandwidth / 2, middle_hz + bandwidth / 2
            found = modulation.identify(source, samples, band_hz, progress=progress)
    is_tuned = source.segment_at(samples.start).center_frequency_hz is not None
    suggested = suggesting.suggestions(suggesting.clues_of_signal(found, is_tuned))
    if as_json:
        answer = {
            "modulation": found.modulation if found.is_named else None,
            "probability": found.confidence
            if found.is_named
            else max(found.probabilities.values()),
            "symbol_rate_hz": found.symbol_rate_hz,
            "center_hz": found.frequency_hz,
            "bandwidth_hz": found.bandwidth_hz,
            "pulse_rate_hz": found.pulse_rate_hz,
            "receiver_clipped": found.is_clipped,
            "evidence": found.evidence,
            "suggested_sources": suggested,
            "probabilities": found.probabilities,
        }
        print(json.dumps(answer))
        return
    if found.bandwidth_hz:
        place = format_frequency(found.frequency_hz, found.bandwidth_hz / 20)
        offset = "" if is_tuned else " from the centre"
        print(f"At {place}{offset}, about {format_hz(found.bandwidth_hz, digits=2)} wide")
    print("\n".join(filter(None, [found.account, *suggested])))
