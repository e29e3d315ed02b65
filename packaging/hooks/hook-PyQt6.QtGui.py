"""PyInstaller's own hook, less the plugins that a desktop does not use, and so their libraries."""

from pathlib import Path

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

UNUSED = (
    *("eglfs", "evdev", "linuxfb", "minimal", "tuiotouch", "vkkhrdisplay", "vnc"),
    *("gif", "icns", "tga", "tiff", "wbmp", "webp"),
    "gtk3",  # the desktop's portal gives the same dialogs
)

hiddenimports, binaries, datas = add_qt6_dependencies(__file__)
binaries = [
    (path, folder)
    for path, folder in binaries
    if not Path(path).name.removeprefix("lib").removeprefix("q").startswith(UNUSED)
]
