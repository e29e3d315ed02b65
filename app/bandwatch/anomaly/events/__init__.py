"""From each frame's detections to events and emitters."""
