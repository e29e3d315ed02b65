"""Bandwatch's jobs as Python calls: the same that the command line and the window make."""

from bandwatch.analysis.channel_power import measure_channel
from bandwatch.analysis.locating.bearings import Bearing
from bandwatch.analysis.locating.chart import Chart, Trail
from bandwatch.analysis.spectrum import sample_range, spectrum
from bandwatch.analysis.trends import trends
from bandwatch.anomaly.evaluation import evaluate
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.model_file import load_model, save_model
from bandwatch.anomaly.training.allow_rules import with_allow_rule as teach
from bandwatch.dsp.resolution import Resolution, Window
from bandwatch.errors import BandwatchError
from bandwatch.job.adding import add_emitter, add_to_normal
from bandwatch.job.comparing import compare, report_comparison, stretch
from bandwatch.job.exporting import report, report_measurements
from bandwatch.job.library import list_models
from bandwatch.job.limits import limit_line
from bandwatch.job.listening import listen
from bandwatch.job.locating import SerialGps, track_from
from bandwatch.job.mapping import chart, write_map
from bandwatch.job.naming import name_emitters
from bandwatch.job.opening import open_job, reopen
from bandwatch.job.receiving import record
from bandwatch.job.scanning import scan, survey
from bandwatch.job.sweeping import sweep
from bandwatch.job.training import train
from bandwatch.job.watching import watch
from bandwatch.radio.discovery import find_radios
from bandwatch.radio.hops import SweepRequest
from bandwatch.radio.settings import RadioSettings
from bandwatch.recordings import Overrides, open_session
from bandwatch.recordings import open_source as open_recording
from bandwatch.recordings.positions.log import read_position_log
from bandwatch.reports.tables import write_changes, write_events, write_frames
from bandwatch.simulate.demo import demo_site
from bandwatch.simulate.wide_site import demo_sweeps
from bandwatch.sources.channel import Channel
from bandwatch.sources.memory import MemorySource
from bandwatch.sources.stored_spectra import MemorySpectra
from bandwatch.sources.track import Position
from bandwatch.survey.activity import Activity
from bandwatch.survey.modulation import find, identify
from bandwatch.survey.notes import Details, Verdict
from bandwatch.units import Levels

__all__ = [
    "Activity",
    "BandwatchError",
    "Bearing",
    "Channel",
    "Chart",
    "Details",
    "Levels",
    "MemorySource",
    "MemorySpectra",
    "Method",
    "Overrides",
    "Position",
    "RadioSettings",
    "Resolution",
    "SerialGps",
    "SweepRequest",
    "Trail",
    "Verdict",
    "Window",
    "add_emitter",
    "add_to_normal",
    "chart",
    "compare",
    "demo_site",
    "demo_sweeps",
    "evaluate",
    "find",
    "find_radios",
    "identify",
    "limit_line",
    "list_models",
    "listen",
    "load_model",
    "measure_channel",
    "name_emitters",
    "open_job",
    "open_recording",
    "open_session",
    "read_position_log",
    "record",
    "reopen",
    "report",
    "report_comparison",
    "report_measurements",
    "sample_range",
    "save_model",
    "scan",
    "spectrum",
    "stretch",
    "survey",
    "sweep",
    "teach",
    "track_from",
    "train",
    "trends",
    "watch",
    "write_changes",
    "write_events",
    "write_frames",
    "write_map",
]  # fmt: skip
