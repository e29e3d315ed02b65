"""Watching a radio: learning what is normal, logging events and saving clips."""
