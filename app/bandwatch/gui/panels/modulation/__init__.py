"""The Modulation dock."""
