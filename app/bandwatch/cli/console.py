"""The terminal. Results go to standard output; progress and notices go to standard error."""

import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bandwatch.progress import Progress, silent


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, markup, progress

    with progress.Progress(
        console=console.Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, share: bar.update(
            task, description=markup.escape(stage), completed=share
        )


def notify(notices: Iterable[str], name: str = "") -> None:
    for notice in notices:
        with suppress(OSError):
            print(f"{name}: {notice}" if name else notice, file=sys.stderr)


def show(line: str) -> None:
    """For a radio's work, which a full disk or a closed pipe behind the output must not end."""
    with suppress(OSError):
        print(line, flush=True)


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], model: Path | None = None
) -> None:
    from bandwatch.recordings import outputs as checks

    checks.check_outputs(outputs, inputs, model)


def tell(notice: str) -> None:
    notify([notice])


@contextmanager
def stopping() -> Iterator[threading.Event]:
    """An event that Ctrl-C, SIGTERM or the closing of the terminal sets."""
    stop = threading.Event()
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signals.append(signal.SIGHUP)
    handlers = [signal.signal(number, lambda *_: stop.set()) for number in signals]
    try:
        yield stop
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)
