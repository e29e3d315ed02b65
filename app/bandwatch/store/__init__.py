"""The job file, in which a survey is kept, and the folder of a run."""
