"""Listening to a source: its sound, as a file or through a sound device."""
