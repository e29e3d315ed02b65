"""The command line. Commands import what they need as they run, so that `--help` is instant."""

import atexit
import gc
import io
import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path

import typer

from bandwatch.cli import (
    compare,
    detect,
    emitters,
    identify,
    listen,
    look,
    models,
    radio,
    sweep,
    where,
    window,
)
from bandwatch.cli.options import Reading, with_groups
from bandwatch.errors import BandwatchError

app = typer.Typer(
    help="Learn what is normal at a site, and find what is not. With no command, open the window.",
    rich_markup_mode=None,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, Callable[..., int | None]] = {
    "open": window.open_window,
    "demo": detect.demo,
    "info": look.info,
    "spectrum": look.spectrum,
    "train": detect.train,
    "add-normal": models.add_normal,
    "models": models.models,
    "scan": detect.scan,
    "emitters": emitters.emitters,
    "evaluate": detect.evaluate,
    "report": detect.report,
    "compare": compare.compare,
    "find": look.find,
    "identify": identify.identify,
    "listen": listen.listen,
    "where": where.where,
    "devices": radio.devices,
    "record": radio.record,
    "sweep": sweep.sweep,
    "monitor": radio.monitor,
}
for name, command in COMMANDS.items():
    app.command(name)(with_groups(command))


def main(arguments: list[str] | None = None) -> int:
    multiprocessing.freeze_support()
    atexit.register(gc.freeze)  # a last collection of all that torch made takes 0.3 s
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be in its encoding
        sys.stdout.reconfigure(errors="replace")
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if not arguments:  # setting up the parser would take a tenth of the window's start
            return window.open_window(reading=Reading())
        return app(_with_command(arguments), "bandwatch", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} See --help.", 2)
    except BandwatchError as error:
        return _fail(str(error), 1)
    except OSError as error:
        return _fail(f"{error.filename or 'A file'}: {error.strerror or error}.", 1)


def _with_command(arguments: list[str]) -> list[str]:
    """`bandwatch FILE` opens the window, but a bare word that is no file is a mistyped command."""
    first = arguments[0]
    is_word = (
        first.replace("-", "a").isalpha() and not first.startswith("-") and not Path(first).exists()
    )
    return arguments if first in (*COMMANDS, "-h", "--help") or is_word else ["open", *arguments]


def _fail(message: str, status: int) -> int:
    print(f"bandwatch: {' '.join(message.split())}", file=sys.stderr)
    return status
