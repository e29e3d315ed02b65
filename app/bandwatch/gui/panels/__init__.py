"""The docks, with a file or a folder for each."""
