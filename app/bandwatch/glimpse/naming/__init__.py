"""Naming one signal: cut it out, let the agent glimpse it, and look at it as a receiver would."""
