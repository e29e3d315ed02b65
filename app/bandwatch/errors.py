"""Errors whose message is written for the user: one line with the cause and the remedy."""


class BandwatchError(Exception):
    """A mistake or a bad input that the user can put right."""


class RecordingError(BandwatchError):
    """A recording, or the labels for one, cannot be read."""


class ModelError(BandwatchError):
    """A model cannot be trained, loaded or used on this recording."""


class RadioError(BandwatchError):
    """A radio cannot be found, set or read."""
