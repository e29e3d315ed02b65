"""Reading where a receiver was."""
