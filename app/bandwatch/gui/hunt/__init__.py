"""The Hunt view."""
