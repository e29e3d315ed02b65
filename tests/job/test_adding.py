"""Adding to normal: what was asked for goes, and nothing else does."""

import numpy as np
import pytest

from bandwatch import api
from bandwatch.anomaly.model_file import model_hash
from bandwatch.cli import main
from bandwatch.errors import ModelError
from bandwatch.job.library import keep_model
from bandwatch.simulate.waveforms import fsk, psk
from bandwatch.sources.labels import Label
from tests.signals import FRAME, QUIET_DBFS, core, noise, quiet_band, source_of, tone, write_sigmf

TUNED = [core(sample_start=0, frequency=100e6)]


def day(seed, *, intruder=False):
    """Bursts that the model has not heard, at -50 kHz; and perhaps others like them at +80 kHz."""
    samples, rng = quiet_band(60 * FRAME, seed), np.random.default_rng(seed)
    places = [(frame, -0.2) for frame in range(2, 50, 6)] + [(53, 0.32)] * intruder
    for frame, place in places:
        burst = psk(rng, 9000, 0.04, 4) * tone(9000, place, rng.uniform(0.04, 0.06))
        samples[frame * FRAME + rng.integers(FRAME) :][:9000] += burst
    return source_of(samples, center_hz=100e6)


def centers_khz(source, model):
    return [round((e.center_hz - 100e6) / 1e4) * 10 for e in api.scan(source, model).events]


@pytest.fixture(scope="module")
def proposal(quiet_model):
    check = [api.scan(day(2, intruder=True), quiet_model)]
    return api.add_to_normal(quiet_model, [day(1)], check=check)


def test_it_shows_what_would_go_and_changes_nothing(quiet_model, proposal):
    assert proposal.summary == "16 events would go, and 1 would stay."
    assert proposal.staying[0].center_hz == pytest.approx(100.08e6, abs=2e3)
    assert (quiet_model.profile.revision, proposal.model.profile.revision) == (1, 2)


def test_the_revision_passes_such_traffic_on_another_day_and_forgets_nothing(proposal, tmp_path):
    api.save_model(proposal.model, tmp_path / "m")
    model = api.load_model(tmp_path / "m")
    assert centers_khz(day(3, intruder=True), model) == [80]
    assert centers_khz(source_of(quiet_band(200 * FRAME, 4), center_hz=100e6), model) == []
    faint = quiet_band(30 * FRAME, 5) + tone(30 * FRAME, 0.4, 10 ** ((QUIET_DBFS - 25) / 20))
    assert centers_khz(source_of(faint, center_hz=100e6), model) == [100]


def test_only_the_stretch_is_learned_and_never_a_labelled_anomaly(quiet_model, brief):
    samples = quiet_band(60 * FRAME, 6)
    for frame, place in ((5, -0.3), (20, -0.1), (45, 0.3)):
        samples[frame * FRAME :][: 8 * FRAME] += tone(8 * FRAME, place, 0.03)
    source = source_of(samples, center_hz=100e6)
    source.labels = [Label(20 * FRAME, 28 * FRAME, "anomaly")]
    revised = api.add_to_normal(quiet_model, [source], span=(0, 40 * FRAME)).model
    assert centers_khz(source, revised) == [-20, 80]


def test_a_faint_carrier_can_be_added(quiet_model, brief):
    def faint(seed):
        carrier = tone(100 * FRAME, 0.3, 10 ** ((QUIET_DBFS - 34) / 20))
        return source_of(quiet_band(100 * FRAME, seed) + carrier, center_hz=100e6)

    proposal = api.add_to_normal(quiet_model, [faint(7)])
    assert (len(proposal.gone), centers_khz(faint(8), proposal.model)) == (1, [])


def test_more_listening_tightens_the_claim_and_the_same_recording_counts_once(
    quiet_model, tmp_path
):
    more = api.open_recording(
        write_sigmf(tmp_path / "r", quiet_band(300 * FRAME, 9), captures=TUNED)
    )
    once = api.add_to_normal(quiet_model, [more]).model
    twice = api.add_to_normal(once, [more]).model
    claims = [each.describe_threshold(each.threshold) for each in (quiet_model, once, twice)]
    assert claims == [
        "at most 6,600 false events an hour (none when tested on 1.64 s of normal signal)",
        *["at most 510 false events an hour (none when tested on 21.3 s of normal signal)"] * 2,
    ]


def test_another_site_is_not_added(quiet_model):
    elsewhere = noise(30 * FRAME, QUIET_DBFS) + tone(30 * FRAME, -0.31, 0.1)
    with pytest.raises(ModelError, match="unlike the model's site"):
        api.add_to_normal(quiet_model, [source_of(elsewhere, center_hz=100e6)])


def test_an_emitter_takes_its_repeats_with_it(quiet_model):
    scan = api.scan(day(2, intruder=True), quiet_model)
    assert api.add_emitter(scan, scan.events[:1]).summary == "8 events would go, and 1 would stay."


def test_the_command_only_looks_until_it_is_given_another_file(
    quiet_model, tmp_path, capsys, brief
):
    api.save_model(quiet_model, model := tmp_path / "m")
    meta = write_sigmf(tmp_path / "r", day(1).block.samples(), captures=TUNED)
    command = ["add-normal", str(meta), "-m", str(model), "--duration", "2"]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert "Goes: r.sigmf-meta at 0.1" in printed
    assert "Nothing was changed" in printed
    assert main([*command, "-o", str(model)]) == 1
    assert main([*command, "-o", str(tmp_path / "m2")]) == 0
    assert model_hash(api.load_model(model)) == model_hash(quiet_model)
    assert api.load_model(tmp_path / "m2").profile.revision == 2


def test_kept_models_are_listed_and_those_that_fit_a_file(
    quiet_model, demo_model, tmp_path, capsys
):
    paths = [keep_model(each) for each in (quiet_model, quiet_model, demo_model)]
    paths[0].with_name("junk.safetensors").write_text("junk")
    assert {each.path for each in api.list_models()} == set(paths)
    assert main(["models", str(write_sigmf(tmp_path / "r", noise(999), captures=TUNED))]) == 0
    rows = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    assert [row[1] for row in rows] == ["100 MHz, 250 kS/s"] * 2


def test_an_added_emitter_leaves_no_carriers_and_hides_no_pulse(quiet_model):
    samples, count = quiet_band(70 * FRAME, 10), 50 * FRAME
    keyed = fsk(np.random.default_rng(0), count, 0.02, 2, 2) * tone(count, -0.2, 0.05)
    samples[FRAME : FRAME + count] += keyed
    scan = api.scan(source_of(samples, center_hz=100e6), quiet_model)
    revised = api.add_emitter(scan, scan.events).model
    samples[60 * FRAME + 5000 :][:25] += tone(25, -0.2, 0.3)
    (pulse,) = api.scan(source_of(samples, center_hz=100e6), revised).events
    assert pulse.start == pytest.approx(60 * FRAME + 5000, abs=300)


def test_events_that_were_added_bound_the_rate_but_are_not_given_as_an_estimate(proposal):
    claim = proposal.model.describe_threshold(proposal.model.threshold)
    assert claim.startswith("at most")
    assert "Adding 89.9 min" in proposal.model.advice(proposal.model.threshold)
