"""IQ recordings: one reader, and a small header parser for each format."""

from bandwatch.recordings.header import Overrides
from bandwatch.recordings.opening import open_recording, open_source
from bandwatch.recordings.session import open_session

__all__ = ["Overrides", "open_recording", "open_session", "open_source"]
