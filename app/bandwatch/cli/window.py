"""Opening the window."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.options import Reading
from bandwatch.errors import BandwatchError


def open_window(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="FILE_OR_FOLDER")] = None,
    *,
    reading: Reading,
) -> int:
    """Open the window; without a file, on the demo site."""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):  # Qt would abort
        raise BandwatchError("There is no display for the window. Try `bandwatch demo` or --help.")
    gc.disable()  # which the window does in any case, and its imports are a tenth quicker for
    from bandwatch.gui.application import run

    return run(paths or [], reading.overrides())
