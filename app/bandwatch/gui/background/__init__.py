"""Work that is done off the GUI thread, in threads and in worker processes."""
