"""A job: what was found in a recording or a run, and what the technician made of it."""
