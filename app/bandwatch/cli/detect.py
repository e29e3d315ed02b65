"""Commands that train, scan, grade and report."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bandwatch.anomaly.methods import Method
from bandwatch.cli import options
from bandwatch.cli.console import check_outputs, notify, progress_bar
from bandwatch.cli.options import ModelPath, Reading, Reporting, Session
from bandwatch.errors import BandwatchError
from bandwatch.units import counted

if TYPE_CHECKING:
    from bandwatch.anomaly.evaluation import Evaluation
    from bandwatch.sources.source import Source
    from bandwatch.survey.survey import Survey

_REPORT_HELP = "Where to write the report: .html or .pdf."
Events = Annotated[
    Path | None, typer.Option(help="Where to write events: .csv, .json or .sigmf-meta.")
]
Labels = Annotated[
    Path | None,
    typer.Option(help="A CSV or .xlsx sheet of labels, used in place of the recordings' own."),
]


def demo(
    report: Annotated[Path, typer.Option(help=_REPORT_HELP)] = Path("bandwatch-demo.html"),
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Keep the model.")] = None,
    sweep: Annotated[bool, typer.Option("--sweep", help="The site from 400 to 470 MHz.")] = False,
) -> None:
    """Train, scan, evaluate and report on the simulated demo site."""
    from bandwatch import api
    from bandwatch.job.exporting import report_outputs

    check_outputs(report_outputs(report), [], output)
    with progress_bar() as progress:
        site: Callable[..., Source] = api.demo_sweeps if sweep else api.demo_site
        model = api.train([site(interference=False)], progress=progress)
        survey = api.survey(api.scan(site(), model, progress=progress))
        api.report([survey], report, progress=progress)
    if output:
        api.save_model(model, output)
    print(model.describe(), _outcome(survey), _grades(api.evaluate([survey.scan])), sep="\n")
    print(f"The report is at {report.resolve()}")


def train(
    paths: Session,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write the model.")],
    method: Annotated[
        Method, typer.Option(help="The paper's are for comparison.")
    ] = Method.DEFAULT,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    site: Annotated[str, typer.Option(help="Its name, for the list of models.")] = "",
    labels: Labels = None,
    anomaly_labels: options.AnomalyLabels = None,
    *,
    reading: Reading,
) -> None:
    """Learn what is normal. Stretches labelled as anomalies are left out."""
    from bandwatch import api

    check_outputs([], [*paths, labels], output)
    recordings = reading.session(paths, labels)
    for recording in recordings:
        notify(recording.notices, recording.name)
    with progress_bar() as progress:
        names = anomaly_labels or options.DEFAULT_LABELS
        model = api.train(
            recordings, method=method, seed=seed, anomaly_labels=names, site=site, progress=progress
        )
    api.save_model(model, output)
    notify(model.notices)
    print(model.describe())
    print(model.expectation)


def scan(
    paths: Session,
    model_path: options.OptionalModel = None,
    frames: Annotated[Path | None, typer.Option(help="Where to write each frame's scores.")] = None,
    events: Events = None,
    report: Annotated[Path | None, typer.Option(help=_REPORT_HELP)] = None,
    false_events: options.FalseEvents = None,
    identify: Annotated[
        bool, typer.Option("--identify", help="Name the modulation of up to 200 events a file.")
    ] = False,
    anomaly_labels: options.AnomalyLabels = None,
    track: options.TrackLog = None,
    *,
    limiting: options.Limiting,
    reporting: Reporting,
    reading: Reading,
) -> int:
    """Score every frame, and list the events. A bad file is reported, and the rest go on."""
    from bandwatch import api
    from bandwatch.job.exporting import report_outputs
    from bandwatch.job.scanning import scannable
    from bandwatch.recordings.session import list_session
    from bandwatch.recordings.sidecar import shown
    from bandwatch.reports.tables import check_events_name
    from bandwatch.store.run import is_run, open_run

    outputs = report_outputs(report, events) if report else [events]
    check_outputs([frames, *outputs], [*paths, model_path, limiting.path, track])
    if not (model_path or limiting.limit):
        raise typer.BadParameter("give --model, --limit or both.")
    for run in filter(is_run, paths):
        scannable(open_run(run)[0])
    model = api.load_model(model_path) if model_path else None
    with progress_bar() as progress:
        listing = list_session(paths, progress)
    members = listing.paths
    check_events_name(events, len(members))
    notify(listing.notices)
    threshold = model.threshold_for(false_events) if model and false_events else None
    overrides = reading.overrides()
    details, log = reporting.details(), api.read_position_log(track) if track else None
    failures: dict[str, BandwatchError] = {}
    surveys, namesakes = [], Counter(path.name for path in members)
    with progress_bar() as progress:
        for path in members:
            has_namesake = namesakes[path.name] > 1
            name = shown(f"{path.resolve().parent.name}/{path.name}" if has_namesake else path.name)
            try:
                recording = api.open_recording(path, overrides, progress)
                if has_namesake:
                    recording.name = name
                if log:
                    try:
                        recording.track = api.track_from(log, recording)
                    except BandwatchError as error:  # its events matter more than their place
                        recording.notices.append(str(error))
                limit = limiting.line(details.levels(recording))
                scanned = api.scan(recording, model, threshold, progress, limit=limit)
                survey = api.survey(scanned, details)
            except BandwatchError as error:
                failures[name] = error
                notify([str(error)] * (len(members) > 1), "bandwatch")
                continue
            notify([*recording.notices, *survey.scan.notices], recording.name)
            print(_outcome(survey))
            surveys.append(survey)
        if not surveys:
            raise failures.popitem()[1] if len(members) == 1 else typer.Exit(1)
        surveys[0].scan.source.notices += listing.notices  # for the report
        if identify:
            api.name_emitters(surveys, progress, repeats=True)
        if frames:
            api.write_frames([survey.scan for survey in surveys], frames)
        if report:
            notices = api.report(
                surveys,
                report,
                events,
                anomaly_labels or options.DEFAULT_LABELS,
                progress,
                list(failures),
            )
            notify(notices, report.name)
        elif events:
            api.write_events(surveys, events)
    return int(bool(failures))


def evaluate(
    paths: Session,
    model_path: ModelPath,
    labels: Labels = None,
    as_json: options.Json = False,
    slot: Annotated[
        int | None,
        typer.Option(min=1, help="Grade slots of this many samples, each by its highest frame."),
    ] = None,
    false_events: options.FalseEvents = None,
    anomaly_labels: options.AnomalyLabels = None,
    *,
    reading: Reading,
) -> None:
    """Grade a model against labelled recordings."""
    from bandwatch import api

    model = api.load_model(model_path)
    threshold = model.threshold_for(false_events) if false_events else None
    recordings = reading.session(paths, labels)
    with progress_bar() as progress:
        scans = [api.scan(recording, model, threshold, progress) for recording in recordings]
    evaluation = api.evaluate(scans, anomaly_labels or options.DEFAULT_LABELS, slot)
    for scan in scans:
        notify([*scan.source.notices, *scan.notices], scan.source.name)
    notify(evaluation.notices)
    print(json.dumps(evaluation.as_dict()) if as_json else _grades(evaluation))


def report(
    paths: Annotated[
        list[Path], typer.Argument(help="A run's folder, or recordings scanned in the window.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help=_REPORT_HELP)],
    events: Events = None,
    track: options.TrackLog = None,
    *,
    reporting: Reporting,
    reading: Reading,
) -> None:
    """Report on earlier work, with its verdicts and notes; or, with no scan, on measurements."""
    from bandwatch import api
    from bandwatch.job.exporting import report_outputs
    from bandwatch.job.opening import session_jobs

    check_outputs(report_outputs(output, events), [*paths, track])
    log = api.read_position_log(track) if track else None
    with progress_bar() as progress:
        jobs = session_jobs(paths, reading.overrides(), progress)
        for job in jobs:
            source = job.source
            source.track = api.track_from(log, source) if log else source.track
            notify([*source.notices, *(job.survey.scan.notices if job.survey else ())], source.name)
            job.notes.details = job.notes.details.updated(reporting.details())
            job.name_emitters(progress)
        unscanned = [job.source.name for job in jobs if not job.survey]
        if surveys := [job.survey for job in jobs if job.survey]:
            notices = api.report(surveys, output, events, progress=progress, unscanned=unscanned)
        elif events:
            raise BandwatchError(f"{unscanned[0]} has no saved scan. Use `scan --report` instead.")
        else:
            sources = [job.source for job in jobs]
            notices = api.report_measurements(sources, output, jobs[0].notes.details, progress)
    notify(notices, output.name)
    lacking = "has no saved scan" + ": measurements only" * (not surveys)
    for job in jobs:
        print(_outcome(job.survey) if job.survey else f"{job.source.name} {lacking}")


def _outcome(survey: Survey) -> str:
    scan = survey.scan
    missed = f"; {scan.coverage.summary}" if scan.coverage.missed_s else ""
    flagged = f"{scan.flagged.sum():,} of {counted(len(scan.frames), 'frame')} flagged; "
    is_counted = scan.model.is_learned and not scan.is_condensed
    return f"{scan.source.name}: {flagged * is_counted}{survey.tally}{missed}"


def _grades(evaluation: Evaluation) -> str:
    lines = [f"{'':22}{'AUC':7}{'95% interval':17}Detected at 1% and 0.1% false alarms"]
    for name, roc in evaluation.rocs.items():
        low, high = evaluation.intervals[name]
        detected = f"{roc.detection_at(0.01):.1%} and {roc.detection_at(0.001):.1%}"
        lines.append(f"{name:22}{roc.auc:<7.3f}{low:.3f} to {high:<8.3f}{detected}")
    sessions = [session.line for session in evaluation.sessions] * (len(evaluation.sessions) > 1)
    lines.append("Those figures go by time alone. Only events are checked against a label's band.")
    return "\n".join([*lines, evaluation.summary, *sessions])
