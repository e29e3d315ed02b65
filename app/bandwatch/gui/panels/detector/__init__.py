"""The Detector dock."""
