"""The detector for sweeps: a frame is one sweep, seen with the few before it."""
