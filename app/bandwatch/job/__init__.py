"""What a job does: open, train, scan, watch, judge and export.

Each is decided here once, without Qt. The window, the command line and the API only call it. torch
and matplotlib take seconds to import, so a function imports them only when it needs them.
"""
