"""Dialogs and wiring between the window and the job layer, which does the deciding."""
