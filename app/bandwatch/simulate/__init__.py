"""Simulated waveforms and scenes: the demo site, training data and test input."""
