"""Pictures and measurements of a source, at any length."""
