"""IQ recordings: one reader, and a small header parser for each format."""
