"""The Radio dock."""
