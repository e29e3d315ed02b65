"""What changed between two sources. It needs no model."""
