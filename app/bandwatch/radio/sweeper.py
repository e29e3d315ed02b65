"""A radio that sweeps. It is kept running as one at a fixed tuning is."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from bandwatch.dsp.bands import Band, width
from bandwatch.errors import RadioError
from bandwatch.radio.arguments import parse_arguments
from bandwatch.radio.driver_process import DriverProcess
from bandwatch.radio.drivers import driver_for
from bandwatch.radio.history import DEFAULT_BYTES
from bandwatch.radio.hopping import Trial
from bandwatch.radio.hops import SweepPlan, SweepRequest, checked_ranges, plan_sweep
from bandwatch.radio.settings import RadioSettings
from bandwatch.radio.supervisor import ANSWER_S, Earlier, Supervisor
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause
from bandwatch.sources.memory import MemorySource
from bandwatch.units import counted

_TRIAL_S = 30.0
_OFF_CENTRE = 1 / 8  # of the rate, which keeps a signal clear of the DC offset
_CLEAR_REACH = 0.4  # of the rate, from the centre to where the filter rolls off
_FLAT_SHARE = 0.9  # of an analogue filter's bandwidth


def parked_hz(center_hz: float, width_hz: float, sample_rate_hz: float) -> float:
    """Where to tune to hear a signal: a little off centre, as far as it leaves room for that."""
    room_hz = max(0, _CLEAR_REACH * sample_rate_hz - width_hz / 2)
    aside_hz = min(max(_OFF_CENTRE * sample_rate_hz, width_hz), room_hz)
    return float(round(center_hz - aside_hz, -3))


class Sweeper(Supervisor[SweepHistory]):
    is_sweeping = True
    plan: SweepPlan

    def __init__(
        self,
        arguments: str,
        request: SweepRequest,
        asked: RadioSettings,
        earlier: Earlier = lambda identity: (),
        history_bytes: int = DEFAULT_BYTES,
        after: Supervisor[Any] | None = None,
    ) -> None:
        """`asked` may give the rate. A rate that the radio had earlier is not taken up."""
        checked_ranges(request)
        self.request, self._driver = request, driver_for(parse_arguments(arguments)["driver"])
        super().__init__(arguments, asked, earlier, history_bytes, after)

    def capture(self, frequency_hz: float, seconds: float) -> Future[MemorySource]:
        """Stay at one tuning for a moment. The sweep that this breaks into is dropped."""

        def capture(process: DriverProcess | None) -> MemorySource:
            if process is None:
                raise RadioError("The radio is lost.")
            self.abilities.choose(RadioSettings(frequency_hz), [self.chosen])
            rate_hz = self.plan.analyser.sample_rate_hz
            count = round(seconds * rate_hz)
            block, began = process.call("park", frequency_hz, count, timeout_s=ANSWER_S + seconds)
            source = MemorySource.of(block, rate_hz, frequency_hz, name=self.history.name)
            source.segments = [
                replace(source.segments[0], start_time=began, gain_db=self.settings.gain_db)
            ]
            return source

        return self._order(capture)

    def parking(self, band_hz: Band) -> RadioSettings:
        """What a radio at a fixed tuning should be asked for, to hear that band."""
        rate_hz = self._driver.first_rate_hz or self.plan.analyser.sample_rate_hz
        rate_hz = rate_hz if width(band_hz) < rate_hz / 2 else self.plan.analyser.sample_rate_hz
        return RadioSettings(parked_hz(sum(band_hz) / 2, width(band_hz), rate_hz), rate_hz)

    def describe(self) -> str:
        grid, gain_db = self.history.grid, self.settings.gain_db
        gain = "" if gain_db is None else f", gain {gain_db:g} dB"
        return f"{grid} with {self.history.name}, in {counted(len(grid.hops), 'hop')}{gain}"

    def _choose(self, asked: RadioSettings, earlier: Sequence[RadioSettings]) -> RadioSettings:
        """AGC would put a step at every seam."""
        if asked.agc:
            raise RadioError("A sweep needs a fixed gain. Give one in place of AGC.")
        rate_hz = asked.sample_rate_hz or self._driver.sweep_rate_hz(self.abilities.sample_rates_hz)
        asked = replace(
            asked, sample_rate_hz=rate_hz, agc=False, bandwidth_hz=asked.bandwidth_hz or 0
        )
        chosen = self.abilities.choose(replace(asked, frequency_hz=None), earlier)
        plan = plan_sweep(self.request, chosen.sample_rate_hz or 1e6, self._usable_share(chosen))
        return self._reaching(plan, chosen)

    def _choose_change(self, asked: RadioSettings) -> RadioSettings:
        return self._reaching(self.plan, super()._choose_change(asked))

    def _reaching(self, plan: SweepPlan, chosen: RadioSettings) -> RadioSettings:
        """Tuned to the first hop, if the radio can reach them all with these settings."""
        try:
            for center_hz in reversed(plan.centers_hz):
                chosen = self.abilities.choose(RadioSettings(center_hz), [chosen])
        except RadioError as error:
            raise RadioError(f"Part of {plan.grid} is out of reach. {error}") from error
        return chosen

    def _usable_share(self, settings: RadioSettings) -> float:
        filtered = _FLAT_SHARE * (settings.bandwidth_hz or 0) / (settings.sample_rate_hz or 1)
        return min(self._driver.usable_share, filtered or 1)

    def _create(
        self, process: DriverProcess, name: str, rate_hz: float, datatype: Datatype
    ) -> SweepHistory:
        self.plan = plan_sweep(self.request, rate_hz, self._usable_share(self.chosen))
        self._trial: Trial = process.call("try_out", self.plan, self.settings, timeout_s=_TRIAL_S)
        return SweepHistory.create(name, self._trial.sweep_s, self.plan.grid, self._history_bytes)

    def _begin(self, process: DriverProcess, settings: RadioSettings, gap: Cause) -> None:
        arguments = self.plan, self._trial.shape, self.history, settings, gap
        process.call("sweep_to", *arguments, timeout_s=ANSWER_S)
