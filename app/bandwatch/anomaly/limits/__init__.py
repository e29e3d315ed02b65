"""Limit lines, and the detections that cross them. They need no model."""
